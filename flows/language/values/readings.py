"""Every way in which a stretch of text can be read as a value."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from itertools import product

import pytimeparse2

from agent.values import Json
from flows.language.values.dates import dates, times
from flows.language.values.numbers import Found, Number, numbers, ordinals, plain
from flows.language.words import quotations

UNIT = re.compile(r"( and a half)?[ -]?([a-z]+)( and a half)?", re.I | re.A)
WEEK = 7 * 24 * 60  # in minutes; the longest unit that always has the same length
SPOKEN_DURATIONS = {
    "an hour and a half": 90,
    "three quarters of an hour": 45,
    "(?:a )?quarter(?: of an)?[ -]hour": 15,
    "half(?: an)?[ -]hour": 30,
    "(?<!half )(?<!of )an hour(?! and a half)": 60,
}
PERCENT = re.compile(r" ?%| per ?cent\b", re.I)
SEPARATOR = re.compile(r",? (?:and|&) |(?<!\d)[,;] ?|[,;] |,(?!\d{3}\b)", re.I)
ITEM_WORDS = 4
LIST_ITEMS = 100


@dataclass(frozen=True)
class Reading:
    start: int
    end: int
    kind: str  # number, percent, ordinal, date, time, duration, quoted or list
    value: Json
    senses: str = field(default="", compare=False)  # of an ambiguous form, such as "direction: future current"


def readings(text: str, today: date) -> list[Reading]:
    """Readings may overlap. Of those that an ambiguous form yields, the likeliest comes first."""
    quoted = [Reading(start, end, "quoted", text[start + 1 : end - 1]) for start, end in quotations(text)]
    return sorted([*scalars(text, today), *quoted, *_lists(text)], key=lambda reading: (reading.start, -reading.end))


def scalars(text: str, today: date) -> Iterator[Reading]:
    amounts = list(numbers(text))
    for start, end, amount in amounts:
        yield Reading(start, end, "number", amount)
        if percent := PERCENT.match(text, end):
            yield Reading(start, percent.end(), "percent", amount)
    yield from (Reading(start, end, "ordinal", value) for start, end, value in ordinals(text))
    yield from (Reading(start, end, "date", *dated) for start, end, *dated in dates(text, today, amounts))
    yield from (Reading(start, end, "time", *timed) for start, end, *timed in times(text, amounts))
    yield from (Reading(start, end, "duration", value) for start, end, value in _durations(text, amounts))


def items(text: str) -> list[str]:
    """The items of a text that is a list from end to end. A quoted item keeps its quotes and is never split."""
    edges = [0, *(edge for separator in _separators(text) for edge in separator), len(text)]
    return [text[start:end].strip() for start, end in zip(edges[::2], edges[1::2], strict=True)]


def unquoted(text: str) -> str:
    return text[1:-1] if quotations(text) == [(0, len(text))] else text


def whole_number(text: str) -> Number | None:
    """The number that a text is from end to end."""
    return next((value for start, end, value in numbers(text) if (start, end) == (0, len(text))), None)


@lru_cache(maxsize=4096)
def minutes_in(unit: str) -> int:
    """0 for a word that is no unit of time."""
    seconds = pytimeparse2.parse(f"1 {unit}") if unit.isalpha() else None
    return int(seconds // 60) if seconds and seconds <= 60 * WEEK else 0


def _durations(text: str, amounts: list[Found]) -> Iterator[Found]:
    for phrase, minutes in SPOKEN_DURATIONS.items():
        yield from ((*found.span(), minutes) for found in re.finditer(rf"\b{phrase}\b", text, re.I))
    hours: Found | None = None
    for start, end, amount in amounts:
        if not (unit := UNIT.match(text, end)) or not (size := minutes_in(unit[2])):
            continue
        length = plain(round((amount + 0.5 * bool(unit[1] or unit[3])) * size, 6))
        yield start, unit.end(), length
        if hours and size == 1 and text[hours[1] : start] in (" ", " and ", ", "):
            yield hours[0], unit.end(), hours[2] + length
        hours = (start, unit.end(), length) if size == 60 else None


def _separators(text: str) -> list[tuple[int, int]]:
    quoted = {position for start, end in quotations(text) for position in range(start, end)}
    return [found.span() for found in SEPARATOR.finditer(text) if found.start() not in quoted]


def _lists(text: str) -> Iterator[Reading]:
    """Only the separators are certain, so each plausible first and last item gives a reading."""
    separators = _separators(text)[:LIST_ITEMS]
    edges = [0, *(edge for separator in separators for edge in separator), len(text)]
    parts = list(zip(edges[::2], edges[1::2], strict=True))
    short = [_is_item(text[start:end]) for start, end in parts]
    closes = [False, *(text[start:end].strip(",; ") != "" for start, end in separators)]
    for first in range(len(parts) - 1):
        if first > 2 and all(short[first - 3 : first + 1]) and not any(closes[first - 2 : first + 1]):
            continue  # deep inside a list
        for last in range(first + 1, len(parts)):
            ends_here = closes[last] or not short[last] or last == len(parts) - 1
            if ends_here or closes[last + 1]:
                middle = [text[start:end].strip() for start, end in parts[first + 1 : last]]
                yield from _bounded_lists(text, parts[first], middle, parts[last])
            if ends_here:
                break


def _bounded_lists(text: str, first: tuple[int, int], middle: list[str], last: tuple[int, int]) -> Iterator[Reading]:
    starts = [start for start, _ in _chunks(text, *first)[-ITEM_WORDS:]]
    ends = [end for _, end in _chunks(text, *last)[:ITEM_WORDS]]
    for start, end in product(starts, ends):
        values = [unquoted(item) for item in (text[start : first[1]].strip(), *middle, text[last[0] : end].strip())]
        yield Reading(start, end, "list", values)
        if None not in (amounts := [whole_number(value) for value in values]):
            yield Reading(start, end, "list", amounts)


def _chunks(text: str, start: int, end: int) -> list[tuple[int, int]]:
    """The words of a stretch without their closing punctuation, a quotation counting as one."""
    part = text[start:end]
    for opening, closing in quotations(part):
        part = part[:opening] + "x" * (closing - opening) + part[closing:]
    return [(start + word.start(), start + word.end()) for word in re.finditer(r"[^\s.?!:](?:\S*[^\s.?!:])?", part)]


def _is_item(text: str) -> bool:
    return 0 < len(_chunks(text, 0, len(text))) <= ITEM_WORDS
