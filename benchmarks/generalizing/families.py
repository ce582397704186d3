"""Seeded families of tasks. Each knows the right program for any of its tasks on any day, with literals only."""

import re
from dataclasses import dataclass
from datetime import datetime, time
from random import Random
from zoneinfo import ZoneInfo

from benchmarks.generalizing import periods, values

ZONES = ["UTC", "Europe/Berlin", "America/New_York", "Asia/Kolkata", "Pacific/Auckland"]
VERBS = ["record", "file", "log", "prepare", "register", "arrange"]
THINGS = ["booking", "delivery", "transfer", "inspection", "request", "shipment"]
# What the program does with its arguments, and the words that say so.
SHAPES = {
    "one write": ("{verb} the {thing}", "result = desk_change({arguments})['ok']"),
    "one read": ("count each {thing}", "result = len(desk_rows({arguments}))"),
    "a write for each row": (
        "{verb} each open {thing}",
        "rows = [row for row in desk_rows() if row.get('state', 'open') == 'open']\n"
        "for row in rows:\n    desk_change(row_id=row['id'], {arguments})\nresult = len(rows)",
    ),
    "variables first": ("{verb} a new {thing}", "{assignments}\nresult = desk_change({variables})['ok']"),
}
REPLAYS = 4


@dataclass(frozen=True)
class Case:
    task: str
    now: datetime
    rows: list[dict]


class Family:
    def __init__(self, seed):
        chance = Random(seed)
        self.seed, self.shape, zone = seed, chance.choice(list(SHAPES)), ZoneInfo(chance.choice(ZONES))
        pair = chance.choice([values.two_numbers, values.two_numbers, values.two_texts, values.two_dates])
        single = chance.choice([values.one_value, values.one_value, values.quoted_value])
        self.parts = [make(chance) for make in chance.choice([[pair], [single], [single], [pair, single]])]
        self.period = periods.period(chance) if chance.random() < 0.55 else None
        opening = SHAPES[self.shape][0].format(verb=chance.choice(VERBS), thing=chance.choice(THINGS))
        ending = [self.period.words] if self.period else []
        self._wording = [opening, *(part.words for part in self.parts), *ending]

        def case(typed, day, count):
            words = [part.words.format(*own) for part, own in zip(self.parts, typed, strict=True)]
            now = datetime.combine(day, time(chance.choice([0, 9, 14, 23]), chance.randint(5, 55)), zone)
            rows = [{"id": 700 + row, "state": "closed" if row % 3 == 2 else "open"} for row in range(count)]
            return Case(" ".join([opening, *words, *ending]), now, rows)

        day, count = periods.teaching_day(chance), chance.choice([0, 1, 5])
        self.taught = [case([part.taught(chance, index) for part in self.parts], day, count) for index in (0, 1)]
        self.replays = [
            case([part.other(chance) for part in self.parts], periods.later_day(chance), chance.choice([0, 1, 4]))
            for _ in range(REPLAYS)
        ]
        self.kinds = [self.shape, f"{count} rows", *(part.kind for part in self.parts)]
        self.kinds += [self.period.kind, f"taught on {day:%a %d %b} in {zone}"] if self.period else []

    def arguments(self, task, now):
        """What the right program sends for a task."""
        typed = iter(re.fullmatch(re.sub(r"\\\{\d\\\}", "(.+?)", re.escape(" ".join(self._wording))), task).groups())
        sent = [part.sent(*(next(typed) for _ in range(part.words.count("{")))) for part in self.parts]
        return {
            name: value for own in [*sent, self.period.sent(now) if self.period else {}] for name, value in own.items()
        }

    def program(self, task, now):
        given = self.arguments(task, now)
        return SHAPES[self.shape][1].format(
            arguments=", ".join(f"{name}={value!r}" for name, value in given.items()),
            assignments="\n".join(f"{name} = {value!r}" for name, value in given.items()),
            variables=", ".join(f"{name}={name}" for name in given),
        )
