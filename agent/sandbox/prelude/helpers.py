"""Functions for dates and for escaping that all code has. The host imports them too, so that both reckon alike."""

import datetime as _dt
import json as _json

_FIRST_WEEKDAY = 0  # the host fills it in


def add_months(day: _dt.date, months: int) -> _dt.date:
    """The same day of another month, or that month's last if it is shorter."""
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    last = _dt.date(year + (month + 1) // 12, (month + 1) % 12 + 1, 1) - _dt.timedelta(days=1)
    return day.replace(year=year, month=month + 1, day=min(day.day, last.day))


def period_start(unit: str, offset: int = 0, day: _dt.date | None = None, first_weekday: int | None = None) -> _dt.date:
    """The first day of the week, month, quarter or year that lies `offset` of them after the one that holds `day`."""
    day = day or _dt.date.today()  # noqa: DTZ011  (the sandbox has the user's time zone)
    day = _dt.date(day.year, day.month, day.day)
    if unit == "week":
        first = _FIRST_WEEKDAY if first_weekday is None else first_weekday
        return day + _dt.timedelta(days=7 * offset - (day.weekday() - first) % 7)
    months = {"month": 1, "quarter": 3, "year": 12}.get(unit)
    if months is None:
        raise ValueError("the unit has to be 'week', 'month', 'quarter' or 'year'")
    return add_months(day.replace(day=1), months * offset - (day.month - 1) % months)


def period_end(unit: str, offset: int = 0, day: _dt.date | None = None, first_weekday: int | None = None) -> _dt.date:
    return period_start(unit, offset + 1, day, first_weekday) - _dt.timedelta(days=1)


def format_date(day: _dt.date, layout: str) -> str:
    """Like strftime, with %q for the quarter and %o for the day as "1st"."""
    ending = "th" if 10 < day.day < 14 else {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10, "th")
    return day.strftime(layout.replace("%q", str((day.month + 2) // 3)).replace("%o", str(day.day) + ending))


def escaped(value: object, language: str) -> str:
    """A value as it has to be written between the quotes of "sql", "odata", "json" or "xml", or in a "url"."""
    text = str(value)
    if language in ("sql", "odata"):
        return text.replace("'", "''")
    if language == "json":
        return _json.dumps(text, ensure_ascii=False)[1:-1]
    if language == "xml":
        return "".join("&#" + str(ord(mark)) + ";" if mark in "&<>\"'" else mark for mark in text)
    if language == "url":
        return "".join(_percent_encoded(mark) for mark in text)
    raise ValueError("the language has to be 'sql', 'odata', 'json', 'xml' or 'url'")


def _percent_encoded(mark: str) -> str:
    if ord(mark) < 128 and (mark.isalnum() or mark in "-._~@"):
        return mark
    digits = mark.encode().hex().upper()
    return "".join("%" + digits[at : at + 2] for at in range(0, len(digits), 2))
