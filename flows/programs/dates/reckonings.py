"""The ways in which a day is reckoned from today, and which of them a task's words allow.

Words only ever narrow the choice. Where they settle nothing, every way that fits is kept, and the user is asked.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

from agent.sandbox.prelude.helpers import add_months, period_start
from flows.programs.conversions import TODAY, Words, shifted

LOWER, UPPER = "lower", "upper"
MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
DAYS_IN = {"day": 1, "week": 7, "fortnight": 14, "month": 30, "quarter": 90, "year": 365}
OFFSETS = {"this": 0, "current": 0, "last": -1, "past": -1, "previous": -1, "prior": -1, "next": 1, "coming": 1}
PERIOD = re.compile(
    rf"\b(?P<article>the )?(?:(?P<which>{'|'.join(OFFSETS)}) )?(?:calendar )?(?P<unit>week|month|quarter|year)\b"
    r"|\b(?P<short>[wmqy])td\b",
    re.IGNORECASE,
)
PRESENT = re.compile(
    r"\b(?:now|overdue|expired|future|upcoming|past|next)\b(?! (?:\S+ )?(?:day|week|month|year))", re.I
)
UNIT = re.compile(rf"\b({'|'.join(DAYS_IN)})(s)?\b", re.IGNORECASE)
SUNDAY = 6


@dataclass(frozen=True)
class Reckoning:
    """So many days from today, from the same day of another month, or from the start of a period."""

    days: int = 0
    unit: str = ""
    offset: int = 0  # in units; without one, in months
    first_weekday: int | None = None  # where it is not that of the settings
    side: str = field(default="", compare=False)  # the bound of a range that it makes sense as; empty for either

    def on(self, words: Words) -> date:
        if not self.unit:
            return add_months(words.today, self.offset) + timedelta(self.days)
        first = words.first_weekday if self.first_weekday is None else self.first_weekday
        return period_start(self.unit, self.offset, words.today, first) + timedelta(self.days)

    @property
    def code(self) -> str:
        if not self.unit:
            return shifted(f"add_months({TODAY}, {self.offset})" if self.offset else TODAY, self.days)
        ends = self.days == -1
        given = [repr(self.unit), *([str(self.offset - ends)] if self.offset - ends else [])]
        given += [f"first_weekday={self.first_weekday}"] * (self.first_weekday is not None)
        return shifted(f"period_{'end' if ends else 'start'}({', '.join(given)})", self.days + ends)


@dataclass(frozen=True)
class Count:
    """One way to count so many units from today. The slack is for a bound that takes today in, or the last day out."""

    unit: str
    sign: int
    slack: int
    in_days: bool  # a month is 30 days
    by_calendar: bool  # up to the start of that unit

    def reckoning(self, count: int) -> Reckoning:
        if self.by_calendar:
            return Reckoning(0, self.unit, self.sign * count + self.slack)
        if self.unit in MONTHS_IN and not self.in_days:
            return Reckoning(self.slack, offset=self.sign * count * MONTHS_IN[self.unit])
        return Reckoning(self.sign * count * DAYS_IN[self.unit] + self.slack)

    def code(self, count: str) -> str:
        def times(factor: int) -> str:
            return f"{'-' * (self.sign < 0)}{count}{f' * {factor}' * (factor > 1)}"

        if self.by_calendar:
            return f"period_start({self.unit!r}, {times(1)}{f' {self.slack:+}' * bool(self.slack)})"
        if self.unit in MONTHS_IN and not self.in_days:
            return shifted(f"add_months({TODAY}, {times(MONTHS_IN[self.unit])})", self.slack)
        return shifted(TODAY, times(DAYS_IN[self.unit]) + f" {self.sign * self.slack:+}" * bool(self.slack))


def named_periods(words: Words) -> list[tuple[str, int]]:
    """Each period that the task counts from today, as its unit and its offset."""
    units = {unit[0]: unit for unit in ("week", *MONTHS_IN)}
    return [
        (units[(found["unit"] or found["short"])[0].lower()], OFFSETS.get((found["which"] or "").lower(), 0))
        for found in words.matches(PERIOD)
        if found["which"] or found["short"]
    ]


def named_by(words: Words, unit: str) -> list[list[Reckoning]]:
    """What the words allow for a literal that names one `unit` of time, in tiers: the first that fits counts."""
    periods, days = named_periods(words), [Reckoning(day) for day in named_days(words)]
    counts = [(way, count) for count, length in _counts(words) for way in ways_to_count(length)]
    counted, exact = ([way.reckoning(count) for way, count in counts if slack or not way.slack] for slack in (1, 0))
    if unit != "day":  # of "last month", the year too is that of last month
        starts = [Reckoning(0, *period) for period in periods]
        ends = [Reckoning(-(length != unit), length, offset + 1) for length, offset in periods]
        return [starts + days, [each for each in exact if not each.unit and (each.offset or unit == "week")], ends]
    found = words.matches(PERIOD)
    loose = [
        (each["unit"].lower(), offset) for each in found if not each["which"] and each["unit"] for offset in (0, -1, 1)
    ]
    edges = [edge for period in [*periods, *loose] for edge in edges_of(*period)]
    if any(offset == 0 for _, offset in [*periods, *loose]):
        edges += [Reckoning(0, side=UPPER), Reckoning(1, side=UPPER)]
    # "Last month" is a month of the calendar where it can be. "The last month" may as well end today.
    rolls = not periods or any(each["article"] or (each["which"] or "").lower() == "past" for each in found)
    whole = [way.reckoning(count) for way, count in counts if not way.slack and not way.in_days]
    return [
        [*days, *edges, *(whole if rolls else ())],
        whole,
        exact,
        [Reckoning(0), *[Reckoning(1, side=UPPER)] * (not days)] * bool(periods or counts or days),
        [*(replace(day, days=day.days + slack) for day in days for slack in (-1, 1)), *counted],
        [Reckoning(day) for day in (0, 1, -1) if words.matches(PRESENT)],
        [Reckoning(day, *period) for period in periods if period[0] == "week" for day in range(1, 6)],
    ]


def edges_of(unit: str, offset: int) -> list[Reckoning]:
    """Its first and its last day, and the days outside them, which an exclusive bound takes."""
    bounds = [(0, offset, LOWER), (-1, offset, LOWER), (-1, offset + 1, UPPER), (0, offset + 1, UPPER)]
    edges = [Reckoning(days, unit, start, side=side) for days, start, side in bounds]
    if unit == "week":  # the day before a week's start may also be the start of a week that starts on Sunday
        edges += [replace(edge, first_weekday=SUNDAY) for edge in edges if not edge.days]
    return edges


def unnamed(words: Words, unit: str, day: date | None, fields: Collection[str]) -> list[Reckoning]:
    """Every plain way to reckon a period or a `day`, for a task whose words settle nothing.

    A year that stands beside other `fields` of a date may be the year of last month, or of yesterday.
    """
    if unit != "day":
        finer = [each for each in DAYS_IN if each in fields and DAYS_IN[each] < DAYS_IN[unit]]
        ways = [Reckoning(step) if each == "day" else Reckoning(0, each, step) for each in finer for step in (-1, 1)]
        return [*(Reckoning(0, unit, offset) for offset in sorted(range(-4, 5), key=abs)), *ways]
    starts = [Reckoning(0, length, offset) for length in ("week", *MONTHS_IN) for offset in (0, -1, 1)]
    edges = [*starts, *(Reckoning(-1, start.unit, start.offset + 1, side=UPPER) for start in starts)]
    return [Reckoning((day - words.today).days if day else 0), *edges]


def named_days(words: Words) -> Iterator[int]:
    """Of the days such as "tomorrow", which keep their distance from today."""
    for span, value in words.read("date"):
        moved = (
            (words.on(words.today + timedelta(days)), date.fromisoformat(value) + timedelta(days)) for days in (1, 45)
        )
        if all((span, day.isoformat()) in later.read("date") for later, day in moved):
            yield (date.fromisoformat(value) - words.today).days


def units_in(words: Words) -> list[str]:
    return list(dict.fromkeys(found[1].lower() for found in words.matches(UNIT)))


def _counts(words: Words) -> Iterator[tuple[int, str]]:
    for found in words.matches(UNIT):
        before = [value for (_, end), value in words.read("number") if 0 <= found.start() - end <= 1]
        counts = before or ([] if found[2] else [1])
        yield from ((count, found[1].lower()) for count in counts if isinstance(count, int) and 0 < count < 1000)


def ways_to_count(unit: str) -> list[Count]:
    forms = [(False, False), (False, True), (True, False)] if unit in MONTHS_IN else [(False, False)]
    forms += [(False, True)] * (unit == "week")
    return [Count(unit, sign, slack, *form) for slack in (0, -1, 1) for form in forms for sign in (-1, 1)]
