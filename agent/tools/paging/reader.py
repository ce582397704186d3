"""Read a list to its end. A list that cannot be read whole is an error, never a shorter list."""

import json
from collections.abc import Callable
from contextlib import closing
from itertools import takewhile

from agent.config import config
from agent.tools.paging import names
from agent.tools.paging.moves import first_number
from agent.tools.paging.page_sizes import UNDECLARED_SIZE, sized
from agent.tools.paging.pages import Answer, Ask, Page, incomplete, page_of
from agent.tools.paging.plan import POSITIONS, Paging
from agent.tools.paging.read_ahead import ReadAhead
from agent.tools.paging.source import NotWhole, Source, ask_for_less
from agent.tools.paging.walk import Shifted, Walk
from agent.tools.paging.wrappers import (
    Path,
    at,
    find_list,
    holds_only,
    is_about_the_page,
    is_record,
    merged,
    with_value,
)
from agent.tools.tool import CallContext, OutcomeUnknown, ToolError, ToolUnavailable
from agent.values import Json, canonical

PATIENCE = 10  # all the pages of a list may take this many times limits.tool_seconds
REREADINGS = 3
Arguments = dict[str, Json]
Fetch = Callable[[Ask, CallContext], Answer]


def read_whole(paging: Paging, arguments: Arguments, fetch: Fetch, context: CallContext, at_once: bool) -> Json:
    """The reply, with all of its list. `at_once` allows several requests at a time."""
    seconds = PATIENCE * config().limits.tool_seconds
    context = context.within(seconds)
    wanted, one_page = _asked_for(paging, arguments)
    with closing(ReadAhead(lambda ask: fetch(ask, context), at_once)) as ahead:
        ask, answer = (Ask(arguments), ahead.send(Ask(arguments))) if one_page else _first(paging, arguments, ahead)
        path = _path(paging, answer.value)
        first = page_of(ask, answer, path, paging)
        if wanted and not _is_surely_a_size(paging) and len(first.items) != wanted:
            wanted = None
        source = Source(paging, ahead, first, path, wanted)
        source.checked(first)
        try:
            pages, items = ([first], first.items) if one_page else _gathered(source, arguments)
        except ToolUnavailable:
            if context.seconds_left > 0:
                raise
            late = f"the list's pages did not all come in time ({seconds:g} s, {PATIENCE} times limits.tool_seconds)"
            raise source.too_much(late) from None
    items = items[:wanted] if len(pages) > 1 or (paging.hidden and not one_page) else items
    as_text = context.shape == "text" and answer.text
    if path is None:
        return as_text or answer.value
    whole = answer.value if items == first.items else merged([page.answer.value for page in pages], path, items)
    if as_text:
        return as_text if whole is answer.value else json.dumps(whole, ensure_ascii=False)
    if context.shape == "list" and not is_record(whole):
        return items
    return items if context.shape != "record" and _is_plain(paging, first, path) else whole


def check_whole(paging: Paging, arguments: Arguments, answer: Answer, likely_read: bool) -> None:
    """A search that counts as a write is sent once, so its first page must not pass for the list."""
    wanted, one_page = _asked_for(paging, arguments)
    page = page_of(Ask(arguments), answer, _path(paging, answer.value), paging)
    if one_page or (wanted and len(page.items) >= wanted) or not page.items:
        return
    sign = page.sign if page.flag else str(incomplete(page) or "")
    if not sign and page.flag is None and (likely_read or paging.having(*POSITIONS)):
        full = page.looks_full and page.more is None and page.total is None and paging.has_arguments
        more = (page.total or 0) > len(page.items) or (page.page_count or 0) > 1 or (full and not paging.announced)
        token = next((str(fact) for fact in page.onward if fact.value), "")
        sign = page.sign or ("by its counts" if more else token if page.total is None else "")
    if sign:
        raise OutcomeUnknown(
            f"its reply holds {len(page.items):,} items and there may be more ({sign}). Only a read is paged, so an "
            f"operator has to mark this tool as one if it changes nothing. {ask_for_less(paging)}"
        )


def _asked_for(paging: Paging, arguments: Arguments) -> tuple[int | None, bool]:
    """How many items the caller wants, and whether the caller does the paging."""
    wanted = at(arguments, paging.size.path) if paging.size else None
    wanted = int(wanted) if isinstance(wanted, str) and wanted.isdecimal() else wanted
    placed = any(at(arguments, slot.path) is not None for slot in paging.having(*POSITIONS))
    usable = type(wanted) is int and wanted > 0
    return wanted if usable else None, placed or not (wanted is None or usable)


def _is_surely_a_size(paging: Paging) -> bool:
    """By itself, `size` or `count` may as well be a filter."""
    named = paging.size and names.SIZE.fullmatch(names.bare(paging.size.path[-1]))
    return bool(named or paging.having(*POSITIONS) or paging.declared.size)


def _first(paging: Paging, arguments: Arguments, ahead: ReadAhead) -> tuple[Ask, Answer]:
    *hopeful, plain = _first_asks(paging, arguments)
    for ask in hopeful:
        try:
            answer = ahead.send(ask)
        except ToolError as error:
            if type(error) is not ToolError or error.status not in (400, 422, None):
                raise
        else:
            if _path(paging, answer.value) is not None:  # or the size may have cut something else short
                return ask, answer
    return plain, ahead.send(plain)


def _first_asks(paging: Paging, arguments: Arguments) -> list[Ask]:
    """Each is a fallback for the one before it, whose size or first page number was a guess."""
    tries, size = [arguments], paging.size
    if not paging.hidden:
        return [Ask(arguments)]
    for slot in (slot for slot in paging.having(*POSITIONS) if slot.required):
        known = slot.schema.get("default", "") if slot.role == "cursor" else first_number(slot)
        starts = [known] if known is not None else [0, 1]
        tries = [with_value(given, slot.path, start) for given in tries for start in starts]
    if size:
        wanted, default = _asked_for(paging, arguments)[0], size.schema.get("default")
        default = default if type(default) is int else 0
        best = min(wanted or size.largest, size.largest) or wanted or max(UNDECLARED_SIZE, default)
        modest = [sized(t, size, default or 10) if size.required else _without(t, size.path) for t in tries]
        guessed = not size.largest or paging.plain is None
        tries = [sized(given, size, min(best, config().limits.paged_items + 1)) for given in tries] + modest * guessed
    return [Ask(given) for given in tries]


def _without(arguments: Arguments, path: Path) -> Arguments:
    inner = {key: value for key, value in (at(arguments, path[:-1]) or {}).items() if key != path[-1]}
    return dict(with_value(arguments, path[:-1], inner)) if at(arguments, path[:-1]) else arguments


def _path(paging: Paging, value: Json) -> Path | None:
    described, found = paging.path, find_list(value, paging.nouns)
    if described is not None and isinstance(at(value, described), list):
        return described if paging.plain or paging.declared.items or found is None else found
    if paging.declared.items and found is not None and not at(value, described or ()) and at(value, found):
        raise NotWhole(f"its paging is declared with items: {paging.declared.items}, but the reply has no such list")
    nothing = value is None or (isinstance(value, dict) and all(map(is_about_the_page, value)))
    if found is None and nothing and described is not None:
        return described  # services leave an empty list out
    return found


def _is_plain(paging: Paging, first: Page, path: Path) -> bool:
    if paging.plain is not None:
        return paging.plain
    leads_on = any(names.NEXT.fullmatch(fact.name) and not fact.in_header for fact in first.facts)
    return bool(paging.having(*POSITIONS) or leads_on) and holds_only(first.answer.value, path, paging.nouns)


def _gathered(source: Source, arguments: Arguments) -> tuple[list[Page], list[Json]]:
    def once_more(earlier: Walk | None = None) -> Walk:
        source.ahead.forget()
        return Walk(source, source.page(source.first.ask), False, earlier)

    try:
        walk = Walk(source, source.first, overlap=True)
    except Shifted:
        walk = once_more()
    for _ in range(REREADINGS):
        if not walk.doubtful:
            items = walk.items
        elif (again := once_more(walk)).confirms:
            items = _without_copies(source, walk)
        elif (joined := _with_arrivals(source, walk, again)) is not None:
            items = joined
        else:
            walk = again
            continue
        if not (shortfall := _shortfall(source, walk, len(items), arguments)):
            return walk.pages, items
        if (again := once_more()).keys == walk.keys:
            raise source.not_whole(shortfall)
        walk = again
    raise source.too_much("the list kept changing while its pages were read, so records may have been skipped")


def _without_copies(source: Source, walk: Walk) -> list[Json]:
    """The list stands still, so equal rows are really there. Only a record with an id cannot be there twice."""
    return list({canonical(item): item for item in walk.items}.values()) if source.id_field else walk.items


def _with_arrivals(source: Source, walk: Walk, again: Walk) -> list[Json] | None:
    """The records, if the second reading found new ones only at either end. None if the first one skipped some."""
    records, later = (dict(zip(source.keys(each.items), each.items, strict=True)) for each in (walk, again))
    head = list(takewhile(lambda key: key not in records, later))
    tail = list(takewhile(lambda key: key not in records, reversed(later)))[::-1]
    if not source.id_field or len(later.keys() - records.keys()) != len(head) + len(tail):
        return None
    return [later.get(key, records.get(key)) for key in (*head, *records, *tail)]


def _shortfall(source: Source, walk: Walk, count: int, arguments: Arguments) -> str:
    # A total also counts the records before the one that the caller starts after.
    resumed = any(at(arguments, slot.path) is not None for slot in source.paging.having("after", "before", "token"))
    total = min(walk.totals, default=0)
    short = count < min(total, source.wanted or total) and not resumed
    return f"the service counts {total:,} items but gave {count:,}" if short else ""
