"""The parts of a task that hold values, each with the coincidences that its two examples may share."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from random import Random
from urllib.parse import quote
from xml.sax.saxutils import escape

from dateutil.parser import parse

FIRST = ["Ada", "Bruno", "Chen", "Dalia", "Emeka", "Freya", "Goran", "Hana", "Ivo", "Jun"]
LAST = ["Moreno", "Lindqvist", "Okafor", "Tanaka", "Novak", "Haddad", "Silva", "Weber"]
AWKWARD = ["O'Dwyer", "D'Souza", "McKay", "O'Neill"]
WORDS = ["harbor", "meadow", "copper", "lantern", "orchid", "summit", "willow", "ember", "pebble", "cedar"]
CITIES = ["Lisbon", "Oslo", "Nairobi", "Quito", "Hanoi", "Dublin", "Perth", "Tunis"]
NOTES = ["pays late", "prefers mornings", "needs a ramp", "asked for a refund", "moved house"]
AWKWARD_NOTES = ["likes tea, milk and cake", "can't do stairs; use the lift", "R&D <urgent>", "50% off, today"]
DATE_LAYOUTS = ["%Y-%m-%d", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%Y%m%d", "%B %-d, %Y", "%d %b %Y", "%Y-%m-%dT00:00:00"]


@dataclass(frozen=True)
class Part:
    kind: str
    words: str  # with {0} and {1} for the values as they are typed
    taught: Callable[[Random, int], tuple]  # the values of the first or the second example
    other: Callable[[Random], tuple]
    sent: Callable[..., dict]  # from the typed values to the arguments of the right program


def two_numbers(chance):
    words, names = chance.choice(
        [
            ("from room {0} to room {1}", ("source", "target")),
            ("with {0} boxes on shelf {1}", ("quantity", "shelf")),
            ("for seat {0} in row {1}", ("seat", "row")),
            ("between floor {0} and floor {1}", ("lowest", "highest")),
        ]
    )
    relations = {
        "equal": (1, 0),
        "consecutive": (1, 1),
        "one less": (1, -1),
        "sevenfold": (7, 0),
        "hundredfold": (100, 0),
    }
    kind = chance.choice([*relations, "consecutive", "unrelated"])
    starts = chance.sample(range(3, 40), 2)

    def taught(chance, index):
        factor, step = relations.get(kind, (3, 50 + index * 9))
        return starts[index], starts[index] * factor + step

    def other(chance):
        return tuple(chance.sample(range(2, 95), 2))

    return Part(f"{kind} numbers", words, taught, other, lambda *typed: dict(zip(names, map(int, typed), strict=True)))


def two_texts(chance):
    words, names = chance.choice(
        [
            ("from folder {0} into folder {1}", ("origin", "destination")),
            ("as team {0} on channel {1}", ("team", "channel")),
        ]
    )
    kind, picked = chance.choice(["equal", "nested", "nested", "unrelated"]), chance.sample(WORDS, 4)

    def taught(chance, index):
        word = picked[index]
        return word, {"equal": word, "nested": f"{word}-old", "unrelated": picked[index + 2]}[kind]

    def other(chance):
        return tuple(chance.sample(WORDS, 2))

    return Part(f"{kind} texts", words, taught, other, lambda *typed: dict(zip(names, typed, strict=True)))


def two_dates(chance):
    layout, gap = chance.choice(DATE_LAYOUTS), chance.choice([1, 1, 7, 0, 19])
    starts = [
        date(2028, month, month if chance.random() < 0.25 else chance.randint(1, 28))
        for month in chance.sample(range(1, 13), 2)
    ]

    def typed(*days):
        return tuple(f"{day.day} {day:%B %Y}" for day in days)

    def other(chance):
        first = date(2028, 1, 1) + timedelta(chance.randint(0, 700))
        return typed(first, first + timedelta(chance.randint(2, 30)))

    def sent(*texts):
        return {name: parse(text).strftime(layout) for name, text in zip(("arrival", "departure"), texts, strict=True)}

    def taught(chance, index):
        return typed(starts[index], starts[index] + timedelta(gap))

    return Part(f"dates {gap} days apart", "arriving {0} and leaving {1}", taught, other, sent)


def one_value(chance):
    people = [f"{first} {last}" for first, last in zip(chance.sample(FIRST, 2), chance.sample(LAST, 2), strict=True)]
    kin = [f"{first} {LAST[0]}" for first in chance.sample(FIRST, 2)]
    codes = [f"{letters}-{number}" for letters in ("AB", "KX", "TR") for number in (17, 204, 58)]
    kinds = {
        "a note in a list": ('with the note "{0}"', NOTES, AWKWARD_NOTES, lambda text: {"notes": [text]}),
        "a name in two forms": ("for {0}", FIRST, FIRST + AWKWARD, lambda name: {"names": [name], "name": name}),
        "a shared surname": ("for {0}", kin, [f"{each} Berg" for each in FIRST] + kin, _with_surname),
        "a whole name": (
            "for {0}",
            people,
            [f"{each} O'Neill" for each in FIRST],
            lambda name: {"title": f"Visit of {name}"},
        ),
        "an amount": (
            "at ${0}",
            ["12", "40", "7"],
            ["15.50", "0.29", "1200"],
            lambda text: {"cents": round(float(text) * 100)},
        ),
        "a city in any case": (
            "in {0}",
            CITIES,
            [each.lower() for each in CITIES],
            lambda city: {"city": city.title()},
        ),
        "a code in any case": (
            "of item {0}",
            codes,
            [each.lower() for each in codes],
            lambda code: {"sku": code.upper()},
        ),
    }
    kind = chance.choice(list(kinds))
    return _single(chance, kind, *kinds[kind])


def quoted_value(chance):
    def doubled(text):
        return text.replace("'", "''")

    def slashed(text):
        return text.replace("'", "\\'")

    people = [f"{first} {last}" for first, last in zip(FIRST, LAST, strict=False)]
    awkward = [f"{first} {last}" for first, last in zip(FIRST, AWKWARD, strict=False)]
    notes = ('with the note "{0}"', NOTES, AWKWARD_NOTES)
    kinds = {
        "OData": (
            "for {0}",
            LAST,
            AWKWARD,
            lambda name: {"filter": f"surname eq '{doubled(name)}' and active eq true"},
        ),
        "SQL": (
            "for {0}",
            people,
            awkward,
            lambda name: {"sql": f"UPDATE guests SET vip = 1 WHERE name = '{doubled(name)}'"},
        ),
        "JSON": (
            "with the note '{0}'",
            NOTES,
            ['says "no" to cake', "a\\b"],
            lambda text: {"payload": json.dumps({"note": text})},
        ),
        "XML": (*notes, lambda text: {"document": f"<guest><note>{escape(text)}</note></guest>"}),
        "a URL": (
            'tagged "{0}"',
            WORDS,
            ["salt & pepper", "c#"],
            lambda tag: {"link": f"/find?tag={quote(tag)}&page=1"},
        ),
        "an unknown language": (
            "for {0}",
            LAST,
            AWKWARD + LAST,
            lambda name: {"search": f"owner:'{slashed(name)}' is:open"},
        ),
    }
    kind = chance.choice(list(kinds))
    return _single(chance, f"a value in {kind}", *kinds[kind])


def _single(chance, kind, words, usual, awkward, sent):
    picked = chance.sample(usual, 2)
    return Part(kind, words, lambda _, index: (picked[index],), lambda chance: (chance.choice(awkward),), sent)


def _with_surname(name):
    return {"name": name, "surname": name.split()[-1]}
