"""Dates and times of day. An ambiguous form yields each value with the senses in which it holds."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta

from flows.language.values.numbers import RANK, SMALL, Found, rank

Dated = tuple[int, int, str, str]  # start, end, value, and senses such as "direction: future current"

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    "|nov(?:ember)?|dec(?:ember)?"
)
WEEKDAY = "(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tues?|wed|thu(?:rs?)?|fri|sat|sun"
OFFSETS = {"day before yesterday": -2, "yesterday": -1, "today": 0, "tonight": 0, "tomorrow": 1}
OFFSETS["day after tomorrow"] = 2

_DAY, _YEAR = rf"(?P<day>{RANK}|\d\d?)\b(?!:\d)", r"(?:,? (?P<year>\d{4})\b)?"
NAMED = (
    re.compile(rf"\b(?P<month>{MONTH})\.? (?:the )?{_DAY}{_YEAR}", re.I),
    re.compile(rf"\b{_DAY} (?:of )?(?P<month>{MONTH})\b{_YEAR}", re.I),
)
YEAR_FIRST = re.compile(r"(?<![\w/-])(\d{4})([-/])(\d\d?)\2(\d\d?)(?!\d)")
YEAR_LAST = re.compile(r"(?<![\w/.-])(\d\d?)([-/.])(\d\d?)\2(\d{4}|(?<=/)\d\d)\b")
RELATIVE = re.compile(rf"\b(?:{'|'.join(OFFSETS)})\b", re.I | re.A)
DAY_OF_WEEK = re.compile(rf"\b(?:(next|last|this|coming|previous) )?({WEEKDAY})\b", re.I | re.A)
SHIFT = re.compile(r"[ -](day|week|month|year)s?\b( ago| from (?:now|today))?", re.I | re.A)
CLOCK = re.compile(
    rf"(?<![\w:.])(?P<hour>\d\d?|{'|'.join(list(SMALL)[1:13])})(?::(?P<minute>[0-5]\d))?"
    r"(?: ?(?P<half>[ap])(?:m\b|\.m\b\.?)| o['’]clock)?(?!\w|[:.]\d)",
    re.I | re.A,
)
NOON = re.compile(r"\b(?:noon|midday|(midnight))\b", re.I)


def dates(text: str, today: date, amounts: list[Found]) -> Iterator[Dated]:
    for found in (found for form in NAMED for found in form.finditer(text)):
        month, day = MONTHS.index(found["month"].casefold()[:3]) + 1, rank(found["day"])
        if found["year"]:
            yield from _valid(found, int(found["year"]), month, day)
        else:
            yield from _in_any_year(found, month, day, today)
    for found in YEAR_FIRST.finditer(text):
        yield from _valid(found, int(found[1]), int(found[3]), int(found[4]))
    for found in YEAR_LAST.finditer(text):
        first, second, year = int(found[1]), int(found[3]), int(found[4]) + (2000 if len(found[4]) == 2 else 0)
        ambiguous = first != second and max(first, second) <= 12
        yield from _valid(found, year, first, second, "" if first == second else "order: month-first")
        if ambiguous or first > 12:
            yield from _valid(found, year, second, first, "order: day-first")
    for found in RELATIVE.finditer(text):
        yield *found.span(), str(today + timedelta(OFFSETS[found[0].lower()])), ""
    for found in DAY_OF_WEEK.finditer(text):
        for days, senses in _days_to(WEEKDAYS.index(found[2].lower()[:3]), (found[1] or "").lower(), today):
            yield *found.span(), str(today + timedelta(days)), senses
    yield from _shifted(text, today, amounts)


def times(text: str) -> Iterator[Dated]:
    for found in NOON.finditer(text):
        yield *found.span(), "00:00" if found[1] else "12:00", ""
    for found in CLOCK.finditer(text):
        written = found["hour"].lower()
        hour, minute = int(SMALL.get(written, written)), found["minute"] or "00"
        if found["half"]:
            hours = [(hour % 12 + 12 * (found["half"].lower() == "p"), "")] if 1 <= hour <= 12 else []
        elif hour >= 12 or written.startswith("0"):
            hours = [(hour, "")] if hour < 24 else []
        elif hour >= 7:
            hours = [(hour, "clock: working written"), (hour + 12, "clock: evening")]
        else:
            hours = [(hour + 12, "clock: working" + " evening" * (hour >= 5)), (hour, "clock: written")]
        yield from ((*found.span(), f"{value:02}:{minute}", senses) for value, senses in hours)


def _valid(found: re.Match[str], year: int, month: int, day: int, senses: str = "") -> Iterator[Dated]:
    with suppress(ValueError):
        yield *found.span(), str(date(year, month, day)), senses


def _in_any_year(found: re.Match[str], month: int, day: int, today: date) -> Iterator[Dated]:
    ahead = (month, day) > (today.month, today.day)
    if (month, day) == (today.month, today.day):
        yield from _valid(found, today.year, month, day)
        return
    yield from _valid(found, today.year, month, day, f"direction: current {'future' if ahead else 'past'}")
    yield from _valid(
        found, today.year + (-1 if ahead else 1), month, day, f"direction: {'past' if ahead else 'future'}"
    )


def _days_to(weekday: int, qualifier: str, today: date) -> list[tuple[int, str]]:
    within = weekday - today.weekday()
    ahead, back = within % 7 or 7, -(-within % 7 or 7)
    if qualifier == "coming":
        return [(ahead, "")]
    if not qualifier:
        same_day = [(0, "direction: future past")] if within == 0 else []
        return [(ahead, "direction: future"), (back, "direction: past"), *same_day]
    nearest, by_week = {"this": (within % 7, within), "next": (ahead, within + 7)}.get(qualifier, (back, within - 7))
    if nearest == by_week:
        return [(nearest, "")]
    return [(nearest, f"{qualifier}: nearest"), (by_week, f"{qualifier}: by-week")]


def _shifted(text: str, today: date, amounts: list[Found]) -> Iterator[Dated]:
    articles = [(*found.span(), 1) for found in re.finditer(r"\ba\b", text, re.I)]
    for start, end, amount in [*amounts, *articles]:
        found = SHIFT.match(text, end)
        if not found or not isinstance(amount, int) or not 0 <= amount <= 1000:
            continue
        if not found[2]:
            if not re.search(r"\bin \Z", text[max(start - 4, 0) : start], re.I):
                continue
            start -= 3
        count, unit = -amount if (found[2] or "").lower() == " ago" else amount, found[1].lower()
        days, months = {"day": (1, 0), "week": (7, 0), "month": (0, 1), "year": (0, 12)}[unit]
        yield start, found.end(), str(today + relativedelta(days=days * count, months=months * count)), ""
