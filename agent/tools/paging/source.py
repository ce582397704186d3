"""Where the pages of one call come from, and how to say that they do not make a whole list."""

import json
from collections.abc import Hashable
from dataclasses import dataclass

from agent.config import config
from agent.tools.paging import names
from agent.tools.paging.names import bare, nouns_in
from agent.tools.paging.pages import Ask, Page, incomplete, page_of
from agent.tools.paging.plan import Paging
from agent.tools.paging.read_ahead import ReadAhead
from agent.tools.paging.wrappers import Path, at, is_about_the_page
from agent.tools.tool import ToolError
from agent.values import Json, preview


class NotWhole(ToolError):
    pass


@dataclass
class Source:
    paging: Paging
    ahead: ReadAhead
    first: Page
    path: Path | None
    wanted: int | None  # the caller asked for the first so many

    def __post_init__(self) -> None:
        self.id_field = _id_field(self.first.items, self.paging.nouns | nouns_in(*(self.path or ())))

    def page(self, ask: Ask) -> Page:
        answer, first = self.ahead.send(ask), self.first.answer.value
        value, path = answer.value, self.path or ()
        if not isinstance(at(value, path), list):  # services leave an empty list out
            alike = isinstance(value, dict) and all(key in first or _of_any_page(key) for key in value)
            if at(value, path) or not (value is None or alike):
                raise self.not_whole(f"a later page of the list was not a list, but {preview(value, 200)}")
        return self.checked(page_of(ask, answer, path, self.paging))

    def checked(self, page: Page) -> Page:
        if fact := incomplete(page):
            raise self.too_much(f"the service says that its reply is incomplete ({fact})")
        return page

    def keys(self, items: list[Json]) -> list[Hashable]:
        """What tells each record from the others: its id, or else all of it."""
        ids = (item.get(self.id_field) if isinstance(item, dict) and self.id_field else None for item in items)
        return [
            ("id", own) if isinstance(own, str | int) else json.dumps(item, sort_keys=True)
            for own, item in zip(ids, items, strict=True)
        ]

    def check_limits(self, items: int, size: int, total: int | None) -> None:
        limits, expected = config().limits, max(items, total or 0)
        if min(expected, self.wanted or expected) > limits.paged_items:
            raise self.too_much(f"the list has more than {limits.paged_items:,} items (limits.paged_items)")
        if size > limits.reply_mb * 2**20:
            raise self.too_much(f"the list is larger than {limits.reply_mb} MB (limits.reply_mb) after {items:,} items")

    def too_much(self, why: str) -> NotWhole:
        return NotWhole(f"{why}. {ask_for_less(self.paging)}")

    def not_whole(self, why: str) -> NotWhole:
        remedy = "An operator can declare this tool's paging on its server's page or under api_overrides"
        return NotWhole(f"{why}. {ask_for_less(self.paging)}. {remedy}")


def ask_for_less(paging: Paging) -> str:
    ways = [f"filter or sort with {', '.join(paging.filters[:12])}"] if paging.filters else []
    ways += [f"pass {paging.size.name}=N for the first N"] if paging.size else []
    return f"Ask for less: {', or '.join(ways) or 'narrow the request'}"


def _of_any_page(key: str) -> bool:
    return is_about_the_page(key) and not names.ASIDE.fullmatch(bare(key))


def _id_field(items: list[Json], nouns: frozenset[str]) -> str:
    if not (items and all(isinstance(item, dict) for item in items)):
        return ""
    for name in (*names.ID, *sorted(f"{noun}id" for noun in nouns)):
        for key in (key for key in items[0] if key.replace("_", "").lower() == name):
            ids = [item.get(key) for item in items]
            if all(isinstance(own, str | int) for own in ids) and len(set(ids)) == len(ids):
                return str(key)
    return ""
