"""Tie each literal that differs between the examples to the words that it came from."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import islice, pairwise, product

from agent.values import Json
from flows.programs.conversions import (
    CASES,
    ISO_DATES,
    NUMBERS,
    TEXTS,
    VALUE,
    Conversion,
    Span,
    Words,
    conversions_to,
    same,
)
from flows.programs.relative_dates import ISO_DATE, calendar_bound, days_from_today, is_spelled_out
from flows.programs.syntax import expression

MAX_WORDS = 12  # of a value inside a longer text
MAX_ALIGNMENTS = 2000


@dataclass(frozen=True)
class Slot:
    """A future parameter."""

    kind: str
    arguments: tuple[Json, ...]  # one for each example
    spans: tuple[tuple[Span, ...], ...] = field(compare=False)  # where each could stand; nowhere for a default
    default: Json = None


@dataclass
class Ties:
    tasks: Sequence[Words]
    slots: list[Slot] = field(default_factory=list)

    def placeholder(self, slot: Slot) -> str:
        """The name that stands for a slot in code until parameters are named."""
        if slot not in self.slots:
            self.slots.append(slot)
        return f"_slot_{self.slots.index(slot)}_"

    def tie(self, values: Sequence[Json], preferred: Sequence[Conversion] = ()) -> str | None:
        """Code that gives each example its value. Slots that exist are used before new ones are made."""
        if all(isinstance(value, str) for value in values):
            if any(ISO_DATE.search(value) for value in values):
                code = self._text(values, reuse=False)
                return code if code or len(set(values)) == 1 else self._whole(values, CASES, reuse=False)
            conversions = [*preferred, *TEXTS]
            return (
                self._whole(values, conversions, reuse=True)
                or self._text(values, reuse=True)
                or self._whole(values, conversions, reuse=False)
                or self._text(values, reuse=False)
            )
        conversions = conversions_to(values[0])
        found = self._whole(values, conversions, reuse=True) or self._whole(values, conversions, reuse=False)
        return found or self._with_default(values)

    def _whole(self, values: Sequence[Json], conversions: Sequence[Conversion], reuse: bool) -> str | None:
        for conversion in conversions:
            if slot := self._slot_for(conversion, values, reuse):
                return conversion.code.replace(VALUE, self.placeholder(slot))
        return None

    def _slot_for(self, conversion: Conversion, values: Sequence[Json], reuse: bool) -> Slot | None:
        for slot in self.slots:
            converted = (
                words.convert(conversion, given) for words, given in zip(self.tasks, slot.arguments, strict=True)
            )
            if slot.kind == conversion.kind and all(map(same, converted, values)):
                return slot
        if reuse:
            return None
        sources = [words.sources(conversion, value) for words, value in zip(self.tasks, values, strict=True)]
        if not all(sources):
            return None
        slot = _slot_of(conversion.kind, sources, values)
        return slot if self._has_room(slot) else None

    def _with_default(self, values: Sequence[Json]) -> str | None:
        """A number that some tasks leave unsaid, as in "top account"."""
        if conversions_to(values[0]) is not NUMBERS:
            return None
        for conversion in (each for each in NUMBERS if each.code == VALUE):
            sources = [words.sources(conversion, value) for words, value in zip(self.tasks, values, strict=True)]
            implied = {value for value, found in zip(values, sources, strict=True) if not found}
            if len(implied) == 1 and self._has_room(slot := _slot_of(conversion.kind, sources, values, *implied)):
                return self.placeholder(slot)
        return None

    def _has_room(self, slot: Slot) -> bool:
        """Whether every slot can have words of its own in every task."""
        for places in zip(*(each.spans for each in [*self.slots, slot]), strict=True):
            alignments = islice(product(*filter(None, places)), MAX_ALIGNMENTS)
            if not any(_disjoint(alignment) for alignment in alignments):
                return False
        return True

    def _text(self, values: Sequence[str], reuse: bool) -> str | None:
        """Read texts as fixed parts around values, such as "Update on <name>" or "<date> <time>:00"."""
        known = len(self.slots)
        parts: list[ast.expr] = []
        rests, before = list(values), " "
        while any(rests):
            starts_word = not (before.isalnum() and before.isdigit() == rests[0][:1].isdigit())
            if starts_word and (found := self._value_at_start(rests, reuse)):
                code, pieces = found
                parts.append(ast.FormattedValue(expression(code), -1, None))
            elif all(rest[:1] == rests[0][:1] for rest in rests):
                pieces = [rests[0][0]] * len(rests)
                parts.append(ast.Constant(pieces[0]))
            else:
                del self.slots[known:]
                return None
            rests, before = [rest[len(piece) :] for rest, piece in zip(rests, pieces, strict=True)], pieces[0][-1]
        if len(parts) == 1 and isinstance(parts[0], ast.FormattedValue):
            return ast.unparse(parts[0].value)
        return (
            ast.unparse(ast.JoinedStr(parts)) if any(isinstance(part, ast.FormattedValue) for part in parts) else None
        )

    def _value_at_start(self, rests: list[str], reuse: bool) -> tuple[str, list[str]] | None:
        days = [found[0] for rest in rests if (found := ISO_DATE.match(rest))]
        if len(days) == len(rests):
            code = self._dates(days)
            return (code, days) if code else None
        for pieces in self._leading_pieces(rests):
            if len(set(pieces)) > 1 and (code := self._whole(pieces, TEXTS, reuse)):
                return code, pieces
        return None

    def _leading_pieces(self, rests: list[str]) -> Iterator[list[str]]:
        """What the next value might be in each text: a time, or words that run up to a common continuation."""
        if all(re.match(r"\d\d:\d\d", rest) for rest in rests):
            yield [rest[:5] for rest in rests]
        if len({re.split(r"\W", rest, maxsplit=1)[0] for rest in rests}) == 1:
            first = re.split(r"\W", rests[0], maxsplit=1)[0]
            if not any(str(slot.arguments[0]).lower().startswith(first.lower() or " ") for slot in self.slots):
                return
        ends = [[found.end() for found in islice(re.finditer(r"\w+", rest), MAX_WORDS)] for rest in rests]
        for end in ends[0]:
            following = rests[0][end : end + 4]
            for size in (4, 1):
                cuts = [
                    next((at for at in own if rest[at : at + size] == following[:size]), None)
                    for rest, own in zip(rests[1:], ends[1:], strict=True)
                ]
                if None not in cuts:
                    yield [rest[:cut] for rest, cut in zip(rests, [end, *cuts], strict=True)]

    def _dates(self, values: list[str]) -> str | None:
        try:
            days = [date.fromisoformat(value) for value in values]
        except ValueError:
            return None
        if len(set(days)) == 1 and all(is_spelled_out(days[0], words) for words in self.tasks):
            return None
        if code := self._whole(values, ISO_DATES, reuse=True):
            return code
        if code := days_from_today(days, self.tasks):
            return f"{code}.isoformat()"
        # One date shared by all examples could be counted from any number by chance.
        conversions = [each for each in ISO_DATES if each.kind == "date" or len(set(days)) > 1]
        if code := self._whole(values, conversions, reuse=False):
            return code
        return f"{code}.isoformat()" if (code := calendar_bound(days, self.tasks)) else None


def _slot_of(kind: str, sources: list[list[tuple[Span, Json]]], values: Sequence[Json], default: Json = None) -> Slot:
    arguments = [found[0][1] if found else value for found, value in zip(sources, values, strict=True)]
    return Slot(kind, tuple(arguments), tuple(tuple(span for span, _ in found) for found in sources), default)


def _disjoint(spans: Sequence[Span]) -> bool:
    return all(left[1] <= right[0] for left, right in pairwise(sorted(spans)))
