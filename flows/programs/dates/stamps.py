"""Tie a date or a period in a literal to the clock, or to a date that the task gives."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from agent.date_layouts import Layout, Stamp, stamps_at
from agent.sandbox.prelude.helpers import format_date, period_start
from flows.programs.conversions import DATES, VALUE, Conversion, Words, shifted
from flows.programs.dates.places import Place
from flows.programs.dates.reckonings import (
    DAYS_IN,
    MONTHS_IN,
    Count,
    Reckoning,
    named_by,
    named_days,
    named_periods,
    units_in,
    unnamed,
    ways_to_count,
)
from flows.programs.slots import Slots

ISO = "%Y-%m-%d"
GIVEN_DAY = f"{DATES}.date.fromisoformat({VALUE})"
NUMBERED = (Layout("%q", "quarter", None), Layout("%-V", "week", None))  # what else a bare number may be


@dataclass(frozen=True)
class Tied:
    pieces: list[str]  # the text that it stands for in each example
    code: str = ""  # empty where it stays as it is
    guessed: bool = False  # no words of the task say how it is reckoned


def tie_stamp(rests: Sequence[str], place: Place, slots: Slots) -> Tied | None:
    """For the date with which each text starts. Nothing if they start with none, or nothing explains it."""
    stamps = leading_stamps(rests)
    if not stamps:
        return None
    texts, varies = [stamp.text for stamp in stamps], len({stamp.text for stamp in stamps}) > 1
    layouts = list({each.pattern: each for stamp in stamps for each in stamp.layouts}.values())
    if is_bare := not any(each.day or re.search("%[ABaboqV]", each.pattern) for each in layouts):
        layouts = _of_bare_number(texts[0], layouts, place, slots.tasks[0])
    if not layouts or (place.needs_year and not any(each.day for each in layouts)):
        return None
    if not varies and (slots.says(texts[0]) or _is_spelled_out(stamps[0], slots)):
        return Tied(texts)
    if tied := _chosen(texts, layouts, place, slots, doubtful=is_bare and not _is_named(layouts, place)):
        return tied
    is_far = any(each.day for each in layouts) and not stamps[0].is_near(slots.tasks[0].today)
    if is_far or texts[0] in place.described:
        return None if varies else Tied(texts)
    if is_bare and not _is_named(layouts, place):
        return None
    return _guessed(texts, layouts, place, slots)


def leading_stamps(rests: Sequence[str]) -> list[Stamp]:
    """The longest stamps that have one shape in all the texts."""

    def shapes(stamp: Stamp) -> set[str]:
        return {each.pattern.replace("%-", "%") for each in stamp.layouts}

    for first in stamps_at(rests[0][:60]):
        others = (next((one for one in stamps_at(rest[:60]) if shapes(one) & shapes(first)), None) for rest in rests)
        if len(row := list(filter(None, others))) == len(rests):
            return [first, *row[1:]]
    return []


def written(day: str, pattern: str) -> str:
    """Code for the day that the code `day` gives, in a layout."""
    if pattern == ISO:
        return VALUE if day == GIVEN_DAY else f"{day}.isoformat()"
    return f"format_date({day}, {pattern!r})" if re.search("%[qo]", pattern) else f"{day}.strftime({pattern!r})"


def given_dates(pattern: str, shifts: Sequence[int]) -> list[Conversion]:
    return [_of_given(shifted(GIVEN_DAY, days), pattern, lambda day, _, n=days: day + timedelta(n)) for days in shifts]


def counted_dates(pattern: str, words: Words) -> list[Conversion]:
    def conversion(way: Count) -> Conversion:
        def apply(count: int, words: Words) -> str:
            return format_date(way.reckoning(count).on(words), pattern)

        return Conversion("number", written(way.code(VALUE), pattern), apply, direct=not way.slack and not way.in_days)

    return [conversion(way) for unit in units_in(words) or DAYS_IN for way in ways_to_count(unit)]


def _chosen(texts: list[str], layouts: list[Layout], place: Place, slots: Slots, doubtful: bool = False) -> Tied | None:
    """By the words of the task: those that reckon from today, or those that give a date or a count."""
    fork = (*texts, place.side)
    if codes := _reckoned(texts, layouts, place, slots):
        return Tied(texts, slots.pick(fork, codes + [""] * doubtful), guessed=doubtful)
    for conversions in () if doubtful else _conversions(texts, layouts, slots.tasks[0]):
        if sources := slots.own(texts, conversions, place.name):
            return Tied(texts, slots.code(slots.pick(fork, sources), place.name))
    return None


def _reckoned(texts: list[str], layouts: list[Layout], place: Place, slots: Slots) -> list[str]:
    tiers = {unit: [named_by(words, unit) for words in slots.tasks] for unit in {each.unit for each in layouts}}
    for depth in range(max(len(own[0]) for own in tiers.values())):
        allowed = [
            (way, layout)
            for layout in layouts
            for tier in tiers[layout.unit][0][depth : depth + 1]
            for way in tier
            if all(any(way in other for other in own) for own in tiers[layout.unit][1:])
        ]
        if fitting := _fitting(allowed, texts, place, slots):
            # The period that a task names has to be used, so its only date is not just today's.
            named = [(way, layout) for way, layout in fitting if way.unit and named_periods(slots.tasks[0])]
            alone = named and not place.others and not list(named_days(slots.tasks[0]))
            kept = [each for each in fitting if each in named or each[0].offset or each[0].days not in (0, 1)]
            return _codes(kept if alone else fitting)
    return []


def _guessed(texts: list[str], layouts: list[Layout], place: Place, slots: Slots) -> Tied | None:
    words = slots.tasks[0]
    ways = [(way, each) for each in layouts for way in unnamed(words, each.unit, each.day, place.fields)]
    ways = [(way, each) for way, each in ways if each.day or abs(way.offset) + abs(way.days) <= (each.unit != "day")]
    fitting = _fitting(ways, texts, place, slots)
    # 04/01 is not the fourth of January if the first of April is an edge.
    striking = {each.pattern for way, each in fitting if way.unit or abs(way.days) <= 1}
    fitting = [(way, each) for way, each in fitting if each.pattern in striking or not striking]
    is_today = any(not way.unit and abs(way.days) <= 1 and each.day for way, each in fitting)
    may_stay = len(set(texts)) == 1 and not is_today
    if not fitting:
        return Tied(texts) if may_stay else None
    return Tied(texts, slots.pick((*texts, place.side), _codes(fitting) + [""] * may_stay), guessed=not is_today)


def _fitting(
    ways: list[tuple[Reckoning, Layout]], texts: list[str], place: Place, slots: Slots
) -> list[tuple[Reckoning, Layout]]:
    fitting = [
        (way, layout)
        for way, layout in ways
        if all(
            format_date(way.on(words), layout.pattern) == text for words, text in zip(slots.tasks, texts, strict=True)
        )
    ]
    return [each for each in fitting if not (place.side and each[0].side) or each[0].side == place.side] or fitting


def _codes(ways: list[tuple[Reckoning, Layout]]) -> list[str]:
    return list(dict.fromkeys(written(way.code, layout.pattern) for way, layout in ways))


def _conversions(texts: list[str], layouts: list[Layout], words: Words) -> Iterator[list[Conversion]]:
    """In tiers: a date with words of its own is never worked out from another."""
    patterns = [each.pattern for each in layouts]
    days = [each.pattern for each in layouts if each.unit == "day"]
    units = [unit for unit in units_in(words) if unit in ("week", *MONTHS_IN)]
    edges = [_edge_of_given(unit, ends, pattern) for unit in units for ends in (False, True) for pattern in days]
    yield [*(each for pattern in patterns for each in given_dates(pattern, [0])), *edges]
    # One date that all examples share could be counted from any number by chance.
    counted = [each for pattern in patterns for each in counted_dates(pattern, words)] if len(set(texts)) > 1 else []
    yield [each for each in counted if each.direct]
    yield [*(each for pattern in days for each in given_dates(pattern, [1, -1])), *counted]


def _of_given(code: str, pattern: str, apply: Callable[..., date]) -> Conversion:
    return Conversion(
        "date",
        written(code, pattern),
        lambda value, words: format_date(apply(date.fromisoformat(value), words), pattern),
    )


def _edge_of_given(unit: str, ends: bool, pattern: str) -> Conversion:
    code = f"period_{'end' if ends else 'start'}({unit!r}, 0, {GIVEN_DAY})"
    return _of_given(
        code, pattern, lambda day, words: period_start(unit, ends, day, words.first_weekday) - timedelta(ends)
    )


def _of_bare_number(text: str, layouts: list[Layout], place: Place, words: Words) -> list[Layout]:
    """6 is June where the code calls it a month, or where nothing else in the code could be the task's month."""
    layouts = [*layouts, *NUMBERED] if text.isdigit() else layouts
    if not place.selects:
        return []
    if named := [each for each in layouts if _is_named([each], place)]:
        return named
    units = {unit for unit, _ in named_periods(words)} | ({"day", "month"} if list(named_days(words)) else set())
    return [] if place.others else [each for each in layouts if each.unit in units]


def _is_named(layouts: list[Layout], place: Place) -> bool:
    return any(each.unit in place.name.split("_") for each in layouts)


def _is_spelled_out(stamp: Stamp, slots: Slots) -> bool:
    """Whether the tasks name this very date or period, year and all, so that it never moves."""
    for layout in stamp.layouts:
        day, near = layout.day, [date.fromisoformat(value) for _, value in slots.tasks[0].read("date")]
        if day and (slots.says(str(day.year)) or (day.month == day.day == 1 and slots.says(str(day.year - 1)))):
            is_edge = layout.unit != "day" or 1 in (day.day, (day + timedelta(1)).day)
            if is_edge or any(abs((other - day).days) <= 1 for other in near):
                return True
    return False
