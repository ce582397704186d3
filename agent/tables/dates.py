"""Dates and times of day in a cell, as ISO 8601."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import cache, lru_cache

from babel.dates import get_month_names

from agent.tables.cells import Cell

ORDERS = ("day-first", "month-first")
LANGUAGES = ("en", "de", "fr", "es", "it", "nl", "pt", "sv", "da")
CLOCK = r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d))?(?:\s?(?P<half>[AaPp])\.?[Mm]\.?)?"
TIME = re.compile(CLOCK)
MONTH = r"(?P<month>[^\W\d]{3,10})\.?"
YEAR_FIRST, YEAR_LAST, DAY_AND_NAME, NAME_AND_DAY = (
    re.compile(rf"{form}(?:(?:T|,? ){CLOCK})?")
    for form in (
        r"(?P<year>\d{4})(?P<gap>[-/.])(?P<month>\d\d?)(?P=gap)(?P<day>\d\d?)",
        # With a short year, 1.2.10 and 10-11-12 are more often codes.
        r"(?=\d\d\.\d\d\.|\d+/|.{4,8}\d{4})(?P<day>\d\d?)(?P<gap>[-/.] ?)(?P<month>\d\d?)(?P=gap)(?P<year>\d{4}|\d\d)",
        rf"(?:[^\W\d]+, )?(?P<day>\d\d?)\.?[- ]{MONTH}[- ](?P<year>\d{{4}}|\d\d)",
        rf"(?:[^\W\d]+, )?{MONTH} (?P<day>\d\d?),? (?P<year>\d{{4}})",
    )
)


@lru_cache(maxsize=4096)
def date_readings(text: str) -> dict[str, str]:
    """What a text means with the day first and with the month first, as far as either is possible."""
    with suppress(ValueError):
        if found := TIME.fullmatch(text):
            return dict.fromkeys(ORDERS, _clock(found))
    found = YEAR_LAST.fullmatch(text)
    if found and "." not in found["gap"]:  # nobody puts the month first between full stops
        moments = {"day-first": _moment(found, "month", "day"), "month-first": _moment(found, "day", "month")}
    elif found := found or YEAR_FIRST.fullmatch(text) or DAY_AND_NAME.fullmatch(text) or NAME_AND_DAY.fullmatch(text):
        moments = dict.fromkeys(ORDERS, _moment(found, "month", "day"))
    else:
        return {}
    return {order: moment for order, moment in moments.items() if moment}


def stored_moment(cell: Cell) -> str | None:
    """As exact as the sheet shows it: with a time only if it shows one, and seconds likewise."""
    value, colons = cell.value, cell.text.count(":")
    exactness = "seconds" if colons > 1 else "minutes"
    if isinstance(value, datetime):
        return value.isoformat(timespec=exactness) if colons and value.time() != time() else value.date().isoformat()
    if isinstance(value, timedelta):
        return cell.text
    return value.isoformat(exactness) if isinstance(value, time) else str(value) if isinstance(value, date) else None


def _moment(found: re.Match[str], month: str, day: str) -> str | None:
    try:
        year = datetime.strptime(found["year"], "%Y" if len(found["year"]) == 4 else "%y").year  # noqa: DTZ007
        number = int(found[month]) if found[month].isdecimal() else _months()[found[month].casefold()]
        the_day, clock = date(year, number, int(found[day])), _clock(found) if found["hour"] else ""
    except (ValueError, KeyError):
        return None
    return f"{the_day}T{clock}" if clock.strip("0:") else str(the_day)


def _clock(found: re.Match[str]) -> str:
    hour = int(found["hour"])
    if found["half"] and hour <= 12:
        hour = hour % 12 + 12 * (found["half"] in "Pp")
    return time(hour, int(found["minute"]), int(found["second"] or 0)).isoformat(
        "seconds" if found["second"] else "minutes"
    )


@cache
def _months() -> dict[str, int]:
    lists = (get_month_names(width, locale=language) for language in LANGUAGES for width in ("wide", "abbreviated"))
    return {name.casefold().rstrip("."): number for names in lists for number, name in names.items()}
