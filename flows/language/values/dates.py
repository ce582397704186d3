"""Dates and times of day. An ambiguous form yields each value with the senses in which it holds."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from dateutil.parser import parse, parserinfo
from dateutil.relativedelta import relativedelta
from text_to_num import alpha2digit

from flows.language.values.numbers import Found

Dated = tuple[int, int, str, str]  # start, end, value, and senses such as "direction: future current"

MONTH = "|".join(name for names in parserinfo.MONTHS for name in reversed(names))
WEEKDAY = "|".join(name for names in parserinfo.WEEKDAYS for name in reversed(names)) + "|tues|thurs?"
OFFSETS = {"day before yesterday": -2, "yesterday": -1, "today": 0, "tonight": 0, "tomorrow": 1}
OFFSETS["day after tomorrow"] = 2

# These only find the words that may be a date. The library reads them, and refuses what is none.
_DAY, _YEAR = r"(?:\d\d?|(?:\d\d?|(?:[a-z]+ty[ -])?[a-z]+)(?:st|nd|rd|th))\b(?!:\d)", r"(,? [1-9]\d{3}\b)?"
NAMED = (rf"(?i)\b(?:{MONTH})\.? (?:the )?{_DAY}{_YEAR}", rf"(?i)\b{_DAY} (?:of )?(?:{MONTH})\b{_YEAR}")
YEAR_FIRST = re.compile(r"(?<![\w/-])(\d{4})([-/])(\d\d?)\2(\d\d?)(?!\d)")
YEAR_LAST = re.compile(r"(?<![\w/.-])(\d\d?)([-/.])(\d\d?)\2(?:\d{4}|(?<=/)\d\d)\b")
RELATIVE = re.compile(rf"\b(?a:{'|'.join(OFFSETS)})\b", re.I)
DAY_OF_WEEK = re.compile(rf"\b(?a:(?:(next|last|this|coming|previous) )?({WEEKDAY}))\b", re.I)
SHIFT = re.compile(r"[ -](day|week|month|year)s?\b( ago| from (?:now|today))?", re.I | re.A)
CLOCK = re.compile(r"(?::([0-5]\d))?(?: ?([ap])(?:m\b|\.m\b\.?)| o['’]clock)?(?!\w|[:.]\d)", re.I | re.A)
NOON = re.compile(r"\b(?:noon|midday|(midnight))\b", re.I)


def dates(text: str, today: date, amounts: list[Found]) -> Iterator[Dated]:
    for found in (found for form in NAMED for found in re.finditer(form, text)):
        written = alpha2digit(re.sub(r"(?i)\bthe ", "", found[0]), "en", 0)
        yield from _read(found, written) if found[1] else _in_any_year(found, written, today)
    for found in YEAR_FIRST.finditer(text):
        yield from _read(found, found[0]) if int(found[3]) <= 12 else ()
    for found in YEAR_LAST.finditer(text):
        first, second = int(found[1]), int(found[3])
        yield from _read(found, found[0], "order: month-first" * (first != second)) if first <= 12 else ()
        yield from _read(found, found[0], "order: day-first", dayfirst=True) if first != second <= 12 else ()
    for found in RELATIVE.finditer(text):
        yield *found.span(), str(today + timedelta(OFFSETS[found[0].lower()])), ""
    for found in DAY_OF_WEEK.finditer(text):
        for days, senses in _days_to(parserinfo().weekday(found[2][:3]) or 0, (found[1] or "").lower(), today):
            yield *found.span(), str(today + timedelta(days)), senses
    for start, end, amount in [*amounts, *((*found.span(), 1) for found in re.finditer(r"(?i)\ba\b", text))]:
        shift, ahead = SHIFT.match(text, end), re.search(r"(?i)\bin \Z", text[max(start - 4, 0) : start])
        if shift and (shift[2] or ahead) and amount in range(1001):
            step = relativedelta(**{f"{shift[1].lower()}s": int(amount)})  # type: ignore[arg-type]
            day = today - step if (shift[2] or "").lower() == " ago" else today + step
            yield start if shift[2] else start - 3, shift.end(), str(day), ""


def times(text: str, amounts: list[Found]) -> Iterator[Dated]:
    yield from ((*found.span(), "00:00" if found[1] else "12:00", "") for found in NOON.finditer(text))
    for start, end, hour in amounts:
        bare = re.fullmatch(r"\d\d?|[a-zA-Z]+", text[start:end]) and text[start - 1 : start] != ":"
        if not (bare and isinstance(hour, int) and hour < 24 and (found := CLOCK.match(text, end))):
            continue
        if found[2]:
            hours = [(hour % 12 + 12 * (found[2].lower() == "p"), "")] if 1 <= hour <= 12 else []
        elif not 0 < hour < 12 or text[start] == "0":
            hours = [(hour, "")]
        elif hour >= 7:
            hours = [(hour, "clock: working written"), (hour + 12, "clock: evening")]
        else:
            hours = [(hour + 12, "clock: working" + " evening" * (hour >= 5)), (hour, "clock: written")]
        yield from ((start, found.end(), f"{value:02}:{found[1] or '00'}", senses) for value, senses in hours)


def _read(found: re.Match[str], written: str, senses: str = "", dayfirst: bool = False) -> Iterator[Dated]:
    with suppress(ValueError):  # two defaults show whether the text itself gives every part
        defaults = (datetime.combine(date(2000 + at, at, at), time()) for at in (1, 3))
        if len(days := {parse(written, default=default, dayfirst=dayfirst).date() for default in defaults}) == 1:
            yield *found.span(), str(days.pop()), senses


def _in_any_year(found: re.Match[str], written: str, today: date) -> Iterator[Dated]:
    for start, end, day, _ in _read(found, f"{written}, {today.year}"):
        near, far, year = ("future", "past", today.year - 1) if day > str(today) else ("past", "future", today.year + 1)
        yield start, end, day, f"direction: current {near}" * (day != str(today))
        yield from _read(found, f"{written}, {year}", f"direction: {far}") if day != str(today) else ()


def _days_to(weekday: int, qualifier: str, today: date) -> list[tuple[int, str]]:
    within = weekday - today.weekday()
    ahead, back = within % 7 or 7, -(-within % 7 or 7)
    if not qualifier:
        same_day = [(0, "direction: future past")] if within == 0 else []
        return [(ahead, "direction: future"), (back, "direction: past"), *same_day]
    days = {"this": (within % 7, within), "next": (ahead, within + 7), "coming": (ahead, ahead)}
    nearest, by_week = days.get(qualifier, (back, within - 7))
    if nearest == by_week:
        return [(nearest, "")]
    return [(nearest, f"{qualifier}: nearest"), (by_week, f"{qualifier}: by-week")]
