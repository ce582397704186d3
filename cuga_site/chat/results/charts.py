"""Which charts a table allows, and their points. The page draws them with Chart.js."""

import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime

from agent.values import Json, shorten
from cuga_site.chat.results.readable import readable, without_noise
from cuga_site.chat.results.tables import LABEL, SHOWN_COLUMNS, Table, number_in

MOST_POINTS = {"bar": 100, "line": 2000}
LONGEST_LABEL = 80
DAY = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)


@dataclass(frozen=True)
class Axes:
    """The columns that can stand on each axis, the likeliest first."""

    labels: list[int]
    numbers: list[int]


@dataclass(frozen=True)
class Chart:
    kind: str
    label: int
    number: int
    title: str
    points: list[tuple[str, float | None]]
    days: list[float] | None  # since 1970, for each point of a line over time
    left_out: int

    @property
    def drawn(self) -> str:
        return json.dumps({"kind": self.kind, "title": self.title, "points": self.points, "days": self.days})


def axes_of(table: Table) -> Axes | None:
    """None unless there are rows to compare, with a number and something to call it by."""
    numbers, labels = [], []
    for column, name in enumerate(table.columns[:SHOWN_COLUMNS] if len(table.records) > 1 else ()):
        values = table.values(column)
        if not values or any(isinstance(value, dict | list) for value in values):
            continue
        is_amount = all(number_in(value) is not None for value in values)
        if is_amount and not (table.is_record and column == 0) and (name == "value" or not LABEL.search(name)):
            numbers.append(column)
        repeats = len(set(values)) < len(values)
        labels.append(((column in numbers, repeats, is_amount), column))
    ranked = [column for _, column in sorted(labels) if [column] != numbers]
    return Axes(ranked, numbers) if numbers and ranked else None


def chart_of(table: Table, axes: Axes, choice: dict[str, str]) -> Chart | None:
    """A choice names its columns, since another run's table may have them elsewhere, or not at all."""
    if (kind := choice.get("kind", "")) not in MOST_POINTS:
        return None

    def column(name: str | None, among: list[int]) -> int:
        return next((each for each in among if table.columns[each] == name), among[0])

    label = column(choice.get("label"), axes.labels)
    number = column(choice.get("number"), [each for each in axes.numbers if each != label] or axes.numbers)
    records, most = table.records, MOST_POINTS[kind]
    over_time = kind == "line" and all(_day_of(value) is not None for value in table.values(label))
    if over_time:
        records = sorted((each for each in records if each[label]), key=lambda each: _day_of(each[label]) or 0)
    shown = records[:most]
    points = [(shorten(readable(each[label]), LONGEST_LABEL), _height(each[number])) for each in shown]
    days = [_day_of(each[label]) or 0 for each in shown] if over_time else None
    title = f"{table.columns[number]} by {table.columns[label]}"
    return Chart(kind, label, number, title, points, days, len(table.records) - len(shown))


def _height(value: Json) -> float | None:
    number = number_in(value)
    return None if number is None else without_noise(number)


def _day_of(value: Json) -> float | None:
    try:
        moment = datetime.fromisoformat(value) if isinstance(value, str) and DAY.match(value) else None
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / 86_400 if moment else None
