"""The parts of a task that count from today, and the literals that a model works out for them in its head."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from dateutil.relativedelta import relativedelta

DAY = timedelta(1)


def monday(day):
    return day - timedelta(day.weekday())


def first(day, months=0):
    return day.replace(day=1) + relativedelta(months=months)


def quarter(day, offset=0):
    return first(day, 3 * offset - (day.month - 1) % 3)


def january(day, years=0):
    return date(day.year + years, 1, 1)


# The words, the length of the period, and its first and last day. The last few are in no list that the product has.
PHRASES = [
    ("today", "day", lambda day: (day, day)),
    ("yesterday", "day", lambda day: (day - DAY, day - DAY)),
    ("tomorrow", "day", lambda day: (day + DAY, day + DAY)),
    ("this week", "week", lambda day: (monday(day), monday(day) + 6 * DAY)),
    ("last week", "week", lambda day: (monday(day) - 7 * DAY, monday(day) - DAY)),
    ("next week", "week", lambda day: (monday(day) + 7 * DAY, monday(day) + 13 * DAY)),
    ("this month", "month", lambda day: (first(day), first(day, 1) - DAY)),
    ("last month", "month", lambda day: (first(day, -1), first(day) - DAY)),
    ("next month", "month", lambda day: (first(day, 1), first(day, 2) - DAY)),
    ("this quarter", "quarter", lambda day: (quarter(day), quarter(day, 1) - DAY)),
    ("last quarter", "quarter", lambda day: (quarter(day, -1), quarter(day) - DAY)),
    ("this year", "year", lambda day: (january(day), january(day, 1) - DAY)),
    ("last year", "year", lambda day: (january(day, -1), january(day) - DAY)),
    ("over the last 30 days", "span", lambda day: (day - 30 * DAY, day)),
    ("over the past two weeks", "span", lambda day: (day - 14 * DAY, day)),
    ("over the last 3 months", "span", lambda day: (day - relativedelta(months=3), day)),
    ("since the start of the month", "span", lambda day: (first(day), day)),
    ("year to date", "span", lambda day: (january(day), day)),
    ("in the running billing cycle", "span", lambda day: (first(day), day)),
    ("im Vormonat", "month", lambda day: (first(day, -1), first(day) - DAY)),
]
DAYS = {
    **{
        layout: lambda day, zone, layout=layout: day.strftime(layout)
        for layout in ("%Y-%m-%d", "%m/%d/%Y", "%d.%m.%Y", "%Y%m%d", "%d-%b-%Y", "%B %-d, %Y")
    },
    "ISO": lambda day, zone: day.isoformat(),
    "midnight": lambda day, zone: f"{day}T00:00:00",
    "epoch seconds": lambda day, zone: int(datetime.combine(day, time(), zone).timestamp()),
    "epoch milliseconds": lambda day, zone: int(datetime.combine(day, time(), zone).timestamp()) * 1000,
    "with an offset": lambda day, zone: datetime.combine(day, time(), zone).isoformat(),
    "in UTC": lambda day, zone: f"{datetime.combine(day, time(), zone).astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}",
}
WHOLE = {
    "day": [
        lambda day: {"year": day.year, "month": day.month, "day": day.day},
        lambda day: {"path": f"logs/{day:%Y/%m/%d}.txt"},
    ],
    "week": [lambda day: {"period": f"{day:%G-W%V}"}],
    "month": [
        lambda day: {"period": f"{day:%Y-%m}"},
        lambda day: {"period": f"{day:%B %Y}"},
        lambda day: {"month": day.month},
        lambda day: {"year": day.year, "month": day.month},
        lambda day: {"path": f"reports/sales_{day:%Y%m}.csv"},
    ],
    "quarter": [
        lambda day: {"period": f"{day.year}-Q{(day.month + 2) // 3}"},
        lambda day: {"year": day.year, "quarter": (day.month + 2) // 3},
    ],
    "year": [lambda day: {"year": day.year}, lambda day: {"period": f"FY{day.year}"}],
}


@dataclass(frozen=True)
class Period:
    kind: str
    words: str
    sent: Callable[[datetime], dict]  # from the local time to the arguments of the right program


def period(chance):
    words, unit, bounds = chance.choice(PHRASES)
    if unit in WHOLE and chance.random() < 0.4:
        named = chance.choice(WHOLE[unit])
        return Period(f"{words}, by name", words, lambda now: named(bounds(now.date())[0]))
    layout, form = chance.choice(list(DAYS)), chance.choice(["start", "both", "both", "exclusive", "query"])

    def sent(now):
        start, end = bounds(now.date())
        since, until, before = (DAYS[layout](day, now.tzinfo) for day in (start, end, end + DAY))
        forms = {"start": {"since": since}, "both": {"since": since, "until": until}}
        forms |= {"exclusive": {"since": since, "before": before}, "query": {"window": f"at>={since} at<{before}"}}
        return forms[form]

    return Period(f"{words}, {form}, {layout}", words, sent)


def teaching_day(chance):
    """Two in three lie on a boundary, where several readings give one date."""
    day = date(2026, 1, 1) + timedelta(chance.randint(0, 364))
    boundaries = [monday(day), monday(day) - DAY, first(day), first(day) - DAY, quarter(day), date(2026, 6, 1)]
    boundaries += [date(2026, 1, 1), date(2026, 12, 31), day.replace(day=day.month), date(2026, 3, 29)]
    return chance.choice(boundaries) if chance.random() < 2 / 3 else day


def later_day(chance):
    day = date(2027, 1, 1) + timedelta(chance.randint(0, 729))
    return chance.choice([day, day, first(day), first(day) - DAY, january(day), monday(day) - DAY, date(2027, 10, 31)])
