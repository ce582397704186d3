"""One part of a run's result, as a person has chosen to see it. Only a page of its rows leaves the server."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from urllib.parse import urlencode

from django.core.paginator import Page, Paginator

from agent.models import Run
from agent.runs.result_in_words import answer_from
from agent.values import Json, storable
from cuga_site.chat.results.charts import Axes, Chart, axes_of, chart_of
from cuga_site.chat.results.readable import without_noise, without_stand_ins
from cuga_site.chat.results.tables import PAGE_ROWS, SHOWN_COLUMNS, Table, parts_of, table_of

FILTERED_FROM = 8  # rows
LONGEST_FILTER = 200


@dataclass(frozen=True)
class Part:
    run: Run
    index: int
    title: str
    value: Json
    choice: dict[str, str]  # of a chart: {kind, label, number}
    query: Mapping[str, str] = field(default_factory=dict)  # {q, in, sort, page}

    @property
    def text(self) -> str:
        return answer_from(without_noise(self.value))

    @cached_property
    def table(self) -> Table | None:
        return table_of(self.value)

    @property
    def words(self) -> str:
        return storable(self.query.get("q", ""))[:LONGEST_FILTER]

    @property
    def searched(self) -> int | None:
        return self._column(self.query.get("in", ""))

    @property
    def sorted_by(self) -> int | None:
        return self._column(self.query.get("sort", "").removeprefix("-"))

    @property
    def descending(self) -> bool:
        return self.query.get("sort", "").startswith("-")

    @cached_property
    def chosen(self) -> Table:
        """All rows that pass the filter, in their order."""
        assert self.table is not None
        found = self.table.filtered(self.words, self.searched)
        return found if self.sorted_by is None else found.sorted(self.sorted_by, self.descending)

    @cached_property
    def page(self) -> Page:
        return Paginator(self.chosen.records, PAGE_ROWS).get_page(self.query.get("page"))

    @cached_property
    def shown(self) -> Table:
        return replace(self.chosen, records=list(self.page))

    @property
    def is_record(self) -> bool:
        return bool(self.table and self.table.is_record and len(self.table.records) <= PAGE_ROWS)

    @property
    def offers_filter(self) -> bool:
        return bool(self.table and len(self.table.records) >= FILTERED_FROM and not self.is_record)

    @cached_property
    def axes(self) -> Axes | None:
        return axes_of(self.table) if self.table else None

    @cached_property
    def chart(self) -> Chart | None:
        return chart_of(self.chosen, self.axes, self.choice) if self.axes else None

    @property
    def selection(self) -> str:
        """The query that gives a download the same rows."""
        kept = {name: self.query[name] for name in ("q", "in", "sort") if self.query.get(name)}
        return f"?{urlencode(kept)}" if kept else ""

    def _column(self, given: str) -> int | None:
        count = min(len(self.table.columns), SHOWN_COLUMNS) if self.table else 0
        return next((column for column in range(count) if str(column) == given), None)


def result_parts(run: Run) -> list[Part]:
    result = without_stand_ins(run.result) if run.dry else run.result
    chained = run.route == Run.Route.REPLAY and len(run.details.get("flows", [])) > 1
    charts = run.details.get("charts", {})
    return [
        Part(run, index, title, value, charts.get(title, {}))
        for index, (title, value) in enumerate(parts_of(result, chained))
    ]
