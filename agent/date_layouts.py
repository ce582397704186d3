"""Find the dates and periods that a literal holds, in whatever layout: each of its fields is tried in each role."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import lru_cache
from itertools import product

NEAR_DAYS = 800  # a date further from today is a bound such as 1970-01-01, or a fact such as a birthday
MONTHS = [date(2000, month, 1).strftime("%B") for month in range(1, 13)]
WEEKDAYS = [date(2024, 1, day).strftime("%A") for day in range(1, 8)]
NAMES = "|".join(f"{name}|{name[:3]}" for name in [*MONTHS, *WEEKDAYS])
FIELD = re.compile(rf"\d\d?(?:st|nd|rd|th)\b|[QW]\d\d?(?!\d)|\d+|(?:{NAMES})(?![a-z])")
START = re.compile(rf"(?<!\d)(?<!\d[.:])(?<![+-]0)\d|(?<![A-Za-z])(?:[QW]\d|{NAMES})")
SEPARATOR = re.compile(r"[.,]? (?:of )?|[-/._]|")
EPOCH = re.compile(r"\d{10}(?:\d{3})?(?!\d)")
MAX_FIELDS = 4
ROLES = {"Y": "year", "G": "year", "y": "year", "q": "quarter", "V": "week", "A": "weekday", "a": "weekday"}
ROLES |= {"m": "month", "B": "month", "b": "month", "d": "day", "o": "day"}
# The sets of fields that make a period, and its length. Without a year, the same text may be anything else.
UNITS = {"day month year": "day", "month year": "month", "quarter year": "quarter", "week year": "week", "year": "year"}
UNITS |= {"day month": "day", "month": "month", "quarter": "quarter", "week": "week", "day": "day", "weekday": "day"}


@dataclass(frozen=True)
class Layout:
    pattern: str  # for strftime, with %q for the quarter and %o for the day as "1st"
    unit: str  # the length of the period that it names
    day: date | None  # in that period; None without a year


@dataclass(frozen=True)
class Stamp:
    """A stretch of text that can be read as a date or a period."""

    start: int
    text: str
    layouts: tuple[Layout, ...]

    def is_near(self, today: date) -> bool:
        return any(each.day and abs((each.day - today).days) <= NEAR_DAYS for each in self.layouts)


def stamps_in(text: str) -> Iterator[Stamp]:
    position = 0
    while found := START.search(text, position):
        stamp = next(iter(stamps_at(text[found.start() : found.start() + 60])), None)
        position = found.start() + (len(stamp.text) if stamp else 1)
        if stamp:
            yield Stamp(found.start(), stamp.text, stamp.layouts)


@lru_cache(maxsize=1024)
def stamps_at(text: str) -> tuple[Stamp, ...]:
    """Those with which a text starts, the longest first."""
    if epoch := EPOCH.match(text):
        return (Stamp(0, epoch[0], (Layout("%s", "day", instant_of(epoch[0]).date()),)),)
    found, position = list[Stamp](), 0
    fields, gaps = list[list[tuple[str, dict[str, int]]]](), [""]
    while len(fields) < MAX_FIELDS and (field := FIELD.match(text, position)):
        fields.append(list(_meanings(field[0])))
        if layouts := tuple(_layouts(fields, gaps)):
            found.insert(0, Stamp(0, text[: field.end()], layouts))
        gap = SEPARATOR.match(text, field.end())
        gaps.append(gap[0] if gap else "")
        position = field.end() + len(gaps[-1])
    return tuple(found)


def instant_of(epoch: str) -> datetime:
    return datetime.fromtimestamp(int(epoch[:10]), UTC)


def _meanings(field: str) -> Iterator[tuple[str, dict[str, int]]]:
    """The directives that could have written a field, with the values that they stand for."""
    if field.isalpha():
        for names, role, directives in ((MONTHS, "month", ("%B", "%b")), (WEEKDAYS, "weekday", ("%A", "%a"))):
            for number, name in enumerate(names, 1):
                forms = zip(directives, (name, name[:3]), strict=True)
                yield from ((directive, {role: number}) for directive, form in forms if form == field)
    elif field[0] in "QW":
        yield ("Q%q", {"quarter": int(field[1:])}) if field[0] == "Q" else ("W%V", {"week": int(field[1:])})
    elif not field.isdigit():
        yield "%o", {"day": int(field[:-2])}
    elif len(field) <= 2:
        flags = ["-"] if len(field) == 1 else [""] if field[0] == "0" else ["", "-"]
        yield from ((f"%{flag}{letter}", {ROLES[letter]: int(field)}) for flag in flags for letter in "md")
        yield from [("%y", {"year": 2000 + int(field)})] * (len(field) == 2)
    elif len(field) in (4, 6, 8, 14):
        values = {"year": int(field[:4]), "month": int(field[4:6] or 0), "day": int(field[6:8] or 0)}
        count = min(len(field) // 2 - 1, 3)
        yield "%Y%m%d"[: 2 * count] + field[8:], dict(list(values.items())[:count])


def _layouts(fields: list[list[tuple[str, dict[str, int]]]], gaps: list[str]) -> Iterator[Layout]:
    seen = set()
    for row in product(*fields):
        values = {role: value for _, held in row for role, value in held.items()}
        pattern = "".join(gap + directive for gap, (directive, _) in zip(gaps, row, strict=False))
        roles = " ".join(sorted(values.keys() - {"weekday"} if "day" in values else values))
        if len(values) < sum(len(held) for _, held in row) or roles not in UNITS or not _is_usual(pattern, gaps):
            continue
        try:
            day = _day(values)
        except ValueError:
            continue
        # 12/25 does not show whether 5 would be 05. It is taken to be so, except in prose such as "May 25".
        if (order := pattern.replace("%-", "%")) not in seen:
            seen.add(order)
            named = re.search(r"%[Bb]\.? %d|%d %B", pattern) and not any(held.get("day", 10) < 10 for _, held in row)
            pattern = pattern.replace("%d", "%-d") if named else pattern
            yield Layout(pattern.replace("%Y", "%G") if "week" in values else pattern, UNITS[roles], day)


def _is_usual(pattern: str, gaps: list[str]) -> bool:
    letters = "".join(re.findall(r"%-?(\w)", pattern))
    if re.search("%[md]", pattern) and "%-" in pattern and not re.search("[Bb]", letters):
        return False
    if "y" in letters:
        return len(letters) == 3 and letters[-1] == "y" and gaps[1] == gaps[2] != " "
    return not re.search(r"Y[do]|[dm]Y.", letters) and not (" " in pattern and set(letters) <= set("Ymd"))


def _day(values: dict[str, int]) -> date | None:
    year = values.get("year", 2020)  # has a leap day, and 53 weeks
    if "week" in values:
        day = date.fromisocalendar(year, values["week"], 1)
    else:
        day = date(year, values.get("month", 3 * values.get("quarter", 1) - 2), values.get("day", 1))
    return day if "year" in values else None
