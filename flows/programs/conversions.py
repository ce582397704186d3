"""The ways in which words of a task become a literal of a program."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from urllib.parse import unquote

from agent.clock import Moment
from agent.sandbox.prelude.helpers import escaped
from agent.values import Json
from flows.language.values.readings import readings

VALUE = "_value_"  # stands for the argument in a conversion's code
DATES = "_dates_"  # stands for the datetime module, whose usual names a program may have taken
TODAY = f"{DATES}.date.today()"
ISO_DATE = re.compile(r"(?<!\d)\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])(?!\d)")

Span = tuple[int, int]


@dataclass(frozen=True)
class Conversion:
    kind: str  # of the reading that it takes; "text" takes any words
    code: str
    apply: Callable[[Json, "Words"], Json]
    direct: bool = True  # it gives the value that the words say, and not one that is worked out from it
    undo: Callable[[str], str] = str  # for a text, whatever keeps its words from being found in the task


@dataclass(frozen=True)
class Words:
    """A task, as a source of values."""

    task: str
    moment: Moment
    first_weekday: int = 0

    @cached_property
    def today(self) -> date:
        return self.moment.today

    def on(self, day: date) -> "Words":
        return replace(self, moment=self.moment.on(day))

    def matches(self, pattern: re.Pattern[str]) -> list[re.Match[str]]:
        """Outside quotations, whose words are passed on and not meant."""
        quoted = [span for span, _ in self.read("quoted")]
        return [found for found in pattern.finditer(self.task) if not any(a < found.start() < b for a, b in quoted)]

    @cached_property
    def _by_kind(self) -> dict[str, list[tuple[Span, Json]]]:
        found: dict[str, list[tuple[Span, Json]]] = {}
        for reading in readings(self.task, self.today):
            found.setdefault(reading.kind, []).append(((reading.start, reading.end), reading.value))
        return found

    def read(self, kind: str) -> list[tuple[Span, Json]]:
        return self._by_kind.get(kind, [])

    def find(self, text: str) -> list[tuple[Span, str]]:
        """Where a text stands, in any case and with any separator, and how it is typed there."""
        if not text.strip() or len(text) > len(self.task):
            return []
        loose = r"[\s_-]+".join(map(re.escape, re.split(r"[\s_-]+", text)))
        return [(found.span(), found[0]) for found in re.finditer(rf"(?<!\w){loose}(?!\w)", self.task, re.IGNORECASE)]

    def sources(self, conversion: Conversion, wanted: Json) -> list[tuple[Span, Json]]:
        """The stretches of the task that a conversion turns into the wanted value, each with its argument."""
        offered: Sequence[tuple[Span, Json]]
        if conversion.kind == "text":
            offered = self.find(conversion.undo(wanted)) if isinstance(wanted, str) else []
        elif conversion.kind == "list" and isinstance(wanted, list) and len(wanted) == 1:
            single = self.find(wanted[0]) if isinstance(wanted[0], str) else self.read("number")
            offered = [(span, [value]) for span, value in single]
        else:
            offered = self.read(conversion.kind)
        return [(span, value) for span, value in offered if same(self.convert(conversion, value), wanted)]

    def convert(self, conversion: Conversion, argument: Json) -> Json:
        try:
            return conversion.apply(argument, self)
        except (ArithmeticError, AttributeError, TypeError, ValueError):
            return None


def same(left: Json, right: Json) -> bool:
    return left is not None and left == right and isinstance(left, bool) == isinstance(right, bool)


def shifted(day: str, days: str | int) -> str:
    """Code for the date `days` after the date that the code `day` gives."""
    text = str(days)
    sign, amount = ("-", text[1:]) if text.startswith("-") else ("+", text)
    return f"({day} {sign} {DATES}.timedelta(days={amount}))" if days else day


def _plain(kind: str, code: str, apply: Callable[[Json], Json]) -> Conversion:
    return Conversion(kind, code, lambda value, _: apply(value))


def _identity(kind: str) -> Conversion:
    return _plain(kind, VALUE, lambda value: value)


def _scaled(kind: str, factor: int) -> Conversion:
    return _plain(kind, f"round({VALUE} * {factor})", lambda value: round(value * factor))


def _divided(kind: str, divisor: int) -> Conversion:
    return _plain(kind, f"{VALUE} / {divisor}", lambda value: value / divisor)


def _as_text(conversion: Conversion) -> Conversion:
    return replace(conversion, code=f"str({conversion.code})", apply=lambda *given: str(conversion.apply(*given)))


def _for_each(conversion: Conversion) -> Conversion:
    code = f"[{conversion.code.replace(VALUE, 'item')} for item in {VALUE}]"
    return Conversion("list", code, lambda items, words: [conversion.apply(item, words) for item in items])


def _derived(kind: str, code: str, apply: Callable[[Json], Json]) -> Conversion:
    return replace(_plain(kind, code, apply), direct=False)


def _escaping(code: str, apply: Callable[[str], str], undo: Callable[[str], str]) -> Conversion:
    return replace(_plain("text", code, apply), undo=undo)


def _titled(text: str) -> str:
    return text.title() if text.islower() or text.isupper() else text


CASES = [
    _identity("text"),
    _plain("text", f"{VALUE}.lower()", str.lower),
    _plain("text", f"({VALUE}.title() if {VALUE}.islower() or {VALUE}.isupper() else {VALUE})", _titled),
    _plain("text", f"{VALUE}.title()", str.title),
    _plain("text", f"{VALUE}.capitalize()", str.capitalize),
    _plain("text", f"{VALUE}.upper()", str.upper),
    _plain("text", f"{VALUE}.lower().replace(' ', '_')", lambda text: text.lower().replace(" ", "_")),
    _plain("text", f"{VALUE}.upper().replace(' ', '_')", lambda text: text.upper().replace(" ", "_")),
    _plain("text", f"{VALUE}.lower().replace(' ', '-')", lambda text: text.lower().replace(" ", "-")),
]
NUMBERS = [
    _identity("duration"),
    _identity("percent"),
    _identity("number"),
    _identity("ordinal"),
    _plain("ordinal", f"{VALUE} - 1", lambda value: value - 1),
    _plain("number", f"-{VALUE}", lambda value: -value),
    _divided("percent", 100),
    _plain("percent", f"1 + {VALUE} / 100", lambda value: 1 + value / 100),
    _plain("percent", f"1 - {VALUE} / 100", lambda value: 1 - value / 100),
    _divided("duration", 60),
    _scaled("duration", 60),
    *(_scaled("number", factor) for factor in (100, 7, 24, 60, 1000)),
    _derived("number", f"{VALUE} - 1", lambda value: value - 1),
    _derived("number", f"{VALUE} + 1", lambda value: value + 1),
    _plain("time", f"int({VALUE}[:2])", lambda value: int(value[:2])),
]
ESCAPES = [
    _escaping(f"escaped({VALUE}, 'sql')", lambda text: escaped(text, "sql"), lambda text: text.replace("''", "'")),
    _escaping(f"escaped({VALUE}, 'json')", lambda text: escaped(text, "json"), lambda text: text.replace('\\"', '"')),
    _escaping(f"escaped({VALUE}, 'url')", lambda text: escaped(text, "url"), unquote),
]
# Digits that the program holds as text stay text, since a leading zero may matter.
TEXTS = [
    _identity("time"),
    *CASES,
    *ESCAPES,
    *(_as_text(conversion) for conversion in NUMBERS[:3]),
]
PARTS = [
    _derived("text", f"{VALUE}.split()[0]", lambda text: text.split()[0]),
    _derived("text", f"{VALUE}.split()[-1]", lambda text: text.split()[-1]),
    _derived("text", f"{VALUE}.split('@')[-1]", lambda text: text.split("@")[-1]),
]
LISTS = [_identity("list"), *map(_for_each, CASES[1:])]


def conversions_to(value: Json) -> list[Conversion]:
    if isinstance(value, bool) or value is None:
        return []
    return TEXTS if isinstance(value, str) else LISTS if isinstance(value, list) else NUMBERS
