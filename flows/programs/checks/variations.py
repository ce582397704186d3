"""An example's task with other values, which share no coincidence with each other or with the examples."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import count

from agent.values import Json, leaves
from flows.language.argument_spans import place
from flows.language.parameters import Example, Parameter
from flows.language.values.readers import options, readers_for
from flows.programs.conversions import Span
from flows.programs.slots import overlap

MADE_UP = ("quillon", "varnick", "tesmer", "obrath", "lindwy", "korvat", "zelmar", "huxby")
DIGITS, LETTERS = re.compile(r"\d[\d,]*(?<!,)(?:st|nd|rd|th)?"), re.compile(r"[^\W\d_]+")

Changes = dict[Span, str]  # words of a task, and those that take their place


@dataclass(frozen=True)
class Taught:
    """A function's parameters, and where they stand in one of its examples."""

    example: Example
    parameters: Sequence[Parameter]
    examples: Sequence[Example]
    spans: dict[str, list[Span]]

    @classmethod
    def of(cls, parameters: Sequence[Parameter], examples: Sequence[Example], index: int | None = None) -> "Taught":
        """Without an index, of the first example that says the most values."""
        placings = place(parameters, examples)
        index = max(range(len(examples)), key=lambda at: len(placings[at])) if index is None else index
        spans = {each.name: [span for span, name in placings[index] if name == each.name] for each in parameters}
        return cls(examples[index], parameters, examples, spans)

    def with_changes(self, changes: Changes) -> Example:
        """A parameter whose words do not change keeps its value."""
        task, arguments = self.example.task, dict(self.example.arguments)
        for (start, end), text in sorted(changes.items(), reverse=True):
            task = task[:start] + text + task[end:]
        for parameter in self.parameters:
            for span in (span for span in self.spans[parameter.name] if span in changes):
                arguments[parameter.name] = self._read(parameter, span, changes[span], arguments[parameter.name])
        return replace(self.example, task=task, arguments=arguments)

    def fresh(self, known: Mapping[str, Json], besides: Changes | None = None) -> Changes:
        """Other words for each parameter. `known` has the values that its tools have, which come first."""
        changes, numbers = dict(besides or {}), set(_numbers([each.task for each in self.examples]))
        for index, parameter in enumerate(self.parameters):
            spans = self.spans[parameter.name]
            if not spans or any(overlap(span, other) for span in spans for other in changes):
                continue
            said = " ".join([*(each.task for each in self.examples), *changes.values()]).casefold()
            unused = [
                str(each)
                for each in known.get(parameter.name, {}).get("values", ())
                if str(each).casefold() not in said
            ]
            for text in self._other_words(parameter, spans[0], unused, numbers, index + len(besides or ())):
                if self._read(parameter, spans[0], text, None) not in (None, self.example.arguments[parameter.name]):
                    changes |= dict.fromkeys(spans, text)
                    numbers |= set(_numbers([text]))
                    break
        return changes

    def crossed(self) -> Changes:
        """Every other parameter with the words of another example, since those are known to find something."""
        others = [
            Taught.of(self.parameters, self.examples, at)
            for at, each in enumerate(self.examples)
            if each is not self.example
        ]
        return {
            span: others[0].example.task[slice(*others[0].spans[parameter.name][0])]
            for parameter in self.parameters[::2]
            for span in self.spans[parameter.name]
            if others and others[0].spans[parameter.name]
        }

    def _other_words(
        self, parameter: Parameter, span: Span, unused: list[str], numbers: set[int], salt: int
    ) -> Iterator[str]:
        text, value, reader = (
            self.example.task[slice(*span)],
            self.example.arguments[parameter.name],
            self._reader(parameter, span),
        )
        if parameter.choices:
            yield from map(str, parameter.choices)
        elif reader == "date":
            yield (date.fromisoformat(value) + timedelta(38 + 23 * salt)).isoformat()
        elif reader == "time":
            yield from (f"{13 + (salt + hours) % 5}:35" for hours in (0, 1))
        else:
            yield from unused[:1]
            taught = [self.example.task[slice(*span)], *(str(each.arguments[parameter.name]) for each in self.examples)]
            if digits := DIGITS.search(text):
                number = _unrelated(max(_numbers(taught[:1] if reader != "number" else taught), default=0), numbers)
                written = (
                    _ordinal(number)
                    if digits[0][-1].isalpha()
                    else str(number).zfill(len(digits[0]) * (digits[0][0] == "0"))
                )
                yield text[: digits.start()] + written + text[digits.end() :]
            elif not isinstance(value, str | list):
                number = _unrelated(max(_numbers(taught), default=0), numbers)
                yield from (str(number), _ordinal(number), f"{number} minutes", f"{number}%")
            yield _made_up(text, salt)

    def _reader(self, parameter: Parameter, span: Span) -> str:
        text, value = self.example.task[slice(*span)], self.example.arguments[parameter.name]
        readers = readers_for(parameter)
        fitting = (
            each
            for each in readers
            if value in (found for found, _ in options(each, text, parameter, self.example.today))
        )
        return next(fitting, "text" if parameter.type == "str" else readers[0])

    def _read(self, parameter: Parameter, span: Span, text: str, otherwise: Json) -> Json:
        found = options(self._reader(parameter, span), text, parameter, self.example.today)
        return found[0][0] if found else otherwise


def renamed_in(value: Json, old: Json, new: Json) -> Json:
    """A reply in which a text has taken the place of another, so that code which looks the new one up finds it."""
    pairs = [(a, b) for (_, a), (_, b) in zip(leaves(old), leaves(new), strict=False) if isinstance(a, str) and a != b]
    if isinstance(value, dict) and pairs:
        return {key: renamed_in(item, old, new) for key, item in value.items()}
    if isinstance(value, list) and pairs:
        return [renamed_in(item, old, new) for item in value]
    return next((b for a, b in pairs if isinstance(value, str) and value.casefold() == a.casefold()), value)


def _numbers(texts: Sequence[str]) -> list[int]:
    return [int(re.sub(r"\D", "", found)[:18]) for text in texts for found in DIGITS.findall(text)]


def _unrelated(largest: int, numbers: set[int]) -> int:
    """A little above the taught values, and neither beside another number nor a multiple of one."""
    return next(
        n for n in count(largest + 5) if all(abs(n - other) > 1 and (other < 2 or n % other) for other in numbers)
    )


def _ordinal(number: int) -> str:
    return f"{number}{'th' if 10 < number % 100 < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"


def _made_up(text: str, salt: int) -> str:
    """Of an address or a file's name, only the first word changes."""
    words = (MADE_UP[(2 * salt + index) % len(MADE_UP)] for index in count())

    def like(found: re.Match[str]) -> str:
        return (
            next(words).upper()
            if found[0].isupper() and len(found[0]) > 1
            else next(words).title()
            if found[0][0].isupper()
            else next(words)
        )

    return LETTERS.sub(like, text, count=2 if re.fullmatch(r"[\w ]+", text) and " and " not in text else 1)
