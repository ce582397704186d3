"""Ask for pages of other sizes: large ones to need few requests, and small ones to see how a service ends a list."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from agent.config import config
from agent.tools.paging.moves import Move
from agent.tools.paging.pages import Ask, Page, is_blank
from agent.tools.paging.plan import POSITIONS, Slot
from agent.tools.paging.source import Source
from agent.tools.paging.wrappers import at, with_value
from agent.tools.tool import ToolError
from agent.values import Json

UNDECLARED_SIZE = 100
SMALLEST_SILENT_CAP = 50


def sized(arguments: dict[str, Json], size: Slot, count: int) -> dict[str, Json]:
    return dict(with_value(arguments, size.path, str(count) if size.schema.get("type") == "string" else count))


def enlarged(source: Source, page: Page, has_more: bool) -> Page:
    """Where no argument leads to a second page, a larger first one may hold it all."""
    size = source.paging.size
    if not size or source.path is None or source.wanted:
        return page
    if not source.paging.hidden and at(page.ask.arguments, size.path) is not None:  # the caller's own
        return page
    default = size.schema["default"] if type(size.schema.get("default")) is int else 0
    unsure = len(page.items) > 1 and not source.paging.having(*POSITIONS) and len(page.items) >= default
    if not (has_more or unsure or len(page.items) == page.size):
        return page
    for count in _sizes(size, len(page.items)):
        larger = _resized(source, page, count) or _resized(source, page, len(page.items) + 1)
        if not larger or not set(source.keys(page.items)) <= set(source.keys(larger.items)):
            return page  # such as the size of a shoe
        source.check_limits(len(larger.items), larger.answer.size, larger.total)
        if len(larger.items) < count:
            return larger
        page = larger
    return page


def why_it_may_be_cut(source: Source, page: Page, failed: Sequence[Move]) -> str:
    """Asked of a page that gives no sign of more. `failed` are the ways of counting that brought no second one."""
    paging, count = source.paging, len(page.items)
    capped = page.looks_full and (failed or count >= SMALLEST_SILENT_CAP) and paging.has_arguments
    if not count or paging.announced or not (count == page.size or capped):
        return ""
    if paging.size and count > 2 and (small := _resized(source, page, count // 2)):
        linked = any(small.leads_here(fact) and not page.fact(fact.place) for fact in small.facts)
        if (
            small.more
            or linked
            or any(not is_blank(fact.value) for fact in small.onward)
            or (small.total or 0) > count // 2
        ):
            return ""  # the service does say so when there is more
        if len(small.items) == count and count not in (page.size, at(page.ask.arguments, paging.size.path)):
            return "" if count < SMALLEST_SILENT_CAP else "the page is as full as pages usually are"
        for move in failed:  # it may answer for a page past the last with the last
            second = (ask := move.ask([small])) and _tried(source, ask)
            if second and source.keys(second.items)[:1] == source.keys(page.items)[count // 2 :][:1]:
                return ""
    return "the page is full"


def _sizes(size: Slot, count: int) -> Iterator[int]:
    most = config().limits.paged_items + 1
    steps = [min(size.largest, most)] if size.largest else sorted({UNDECLARED_SIZE, 1000, 10_000, most})
    return (step for step in steps if count < step <= most)


def _resized(source: Source, page: Page, count: int) -> Page | None:
    size = source.paging.size
    return _tried(source, replace(page.ask, arguments=sized(page.ask.arguments, size, count))) if size else None


def _tried(source: Source, ask: Ask) -> Page | None:
    try:
        return source.page(ask)
    except ToolError as error:
        if type(error) is not ToolError:
            raise
        return None
