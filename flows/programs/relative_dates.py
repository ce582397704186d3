"""Dates that a program holds as literals although its task counts them from today."""

import re
from collections.abc import Sequence
from datetime import date, timedelta

from flows.programs.conversions import TODAY, Words, shifted

ISO_DATE = re.compile(r"(?<!\d)\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])(?!\d)")
# Words for which an agent writes tomorrow or yesterday as a bound.
BEYOND_TODAY = {
    1: re.compile(r"\b(?:future|upcoming|from now|next(?! (?:\d+ )?(?:day|week|month|year)))\b", re.IGNORECASE),
    -1: re.compile(r"\b(?:overdue|expired|past(?! (?:\d+ )?(?:day|week|month|year)))\b", re.IGNORECASE),
}
THIS_MONTH = f"{TODAY}.replace(day=1)"


def is_spelled_out(day: date, words: Words) -> bool:
    """Whether the task names this very date, year and all, so that it never moves."""
    return any(
        abs((date.fromisoformat(value) - day).days) <= 1 and str(day.year) in words.task[slice(*span)]
        for span, value in words.read("date")
    ) or (str(day.year) in words.task and (day.day == 1 or (day + timedelta(1)).day == 1))


def days_from_today(days: Sequence[date], tasks: Sequence[Words]) -> str | None:
    """Code for the dates, if each lies the same number of days from its today and its task says so."""
    offsets = {(day - words.today).days for day, words in zip(days, tasks, strict=True)}
    if len(offsets) == 1 and all(_counts_days(day, words) for day, words in zip(days, tasks, strict=True)):
        return shifted(TODAY, offsets.pop())
    return None


def calendar_bound(days: Sequence[date], tasks: Sequence[Words]) -> str | None:
    """Code for the dates, if they begin or end the week, month or year that their tasks speak of."""
    per_task = [_bounds(words) for words in tasks]
    fitting = (code for code in per_task[0] if [bounds.get(code) for bounds in per_task] == list(days))
    return next(fitting, None)


def current_period(value: object, words: Words) -> str | None:
    """Code for a literal year or month that the task calls "this year" or "this month"."""
    if not re.search(r"\b(?:this|current) (?:year|month)\b|\b[ym]td\b", words.task, re.IGNORECASE):
        return None
    today = words.today
    periods = {today.year: f"{TODAY}.year", str(today.year): f"str({TODAY}.year)"}
    periods |= {today.strftime(layout): f"{TODAY}.strftime({layout!r})" for layout in ("%Y-%m", "%Y-%m-", "%Y-")}
    return periods.get(value) if isinstance(value, int | str) else None


def _counts_days(day: date, words: Words) -> bool:
    offset = (day - words.today).days
    near = {span: value for span, value in words.read("date") if abs((date.fromisoformat(value) - day).days) <= 1}
    if any(_moves_with_today(span, value, words) for span, value in near.items()):
        return True
    if day.isoformat() in near.values() or (near and offset):
        return False
    if offset in BEYOND_TODAY and not near and BEYOND_TODAY[offset].search(words.task):
        return True
    counts = [value for _, value in words.read("number")] + [1]
    lengths = {"day": 1, "week": 7, "fortnight": 14, "month": 30}
    spans = [count * length for unit, length in lengths.items() if _mentions(unit, words) for count in counts]
    return offset == 0 or any(abs(offset) in (span, span - 1) for span in spans if span > 1 and not _by_calendar(words))


def _by_calendar(words: Words) -> bool:
    return bool(re.search(r"(?<!the )\b(?:this|last|next) (?:week|month)\b", words.task, re.IGNORECASE))


def _mentions(unit: str, words: Words) -> bool:
    return bool(re.search(rf"\b{unit}s?\b", words.task, re.IGNORECASE))


def _moves_with_today(span: tuple[int, int], value: str, words: Words) -> bool:
    def read_later(days: int) -> bool:
        moved = (date.fromisoformat(value) + timedelta(days)).isoformat()
        return (span, moved) in Words(words.task, words.today + timedelta(days)).read("date")

    return read_later(1) and read_later(45)


def _bounds(words: Words) -> dict[str, date]:
    today, starts = words.today, {}
    if _mentions("week", words):
        monday = today - timedelta(today.weekday())
        code = shifted(TODAY, f"-{TODAY}.weekday()")
        return {shifted(code, days): monday + timedelta(days) for days in (0, 4, 6, 7, -1, -3, -7, 11, 13, 14)}
    if _mentions("month", words):
        first = today.replace(day=1)
        starts[THIS_MONTH] = first
        for days in (-1, 31, 62):
            starts[f"{shifted(THIS_MONTH, days)}.replace(day=1)"] = (first + timedelta(days)).replace(day=1)
    if _mentions("year", words):
        for years in (0, -1, 1):
            year = f"{TODAY}.year{f' {years:+}' if years else ''}"
            starts[f"{TODAY}.replace(year={year}, month=1, day=1)"] = date(today.year + years, 1, 1)
    return starts | {shifted(code, -1): start - timedelta(1) for code, start in starts.items()}
