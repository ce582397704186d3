"""Read a paged list to its end. A list that cannot be read whole is an error, never a shorter list."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from agent.config import config
from agent.tools.connections.http import Reply, Request, origin
from agent.tools.openapi.paging_detection import Page, Paging, bare, page_of
from agent.tools.openapi.read_ahead import PAGES_AHEAD, ReadAhead
from agent.tools.tool import ToolError
from agent.values import Json

UNDECLARED_SIZE = 100
PATIENCE = 10  # all the pages of a list may take this many times limits.tool_seconds
Arguments = dict[str, Json]


class Reader:
    def __init__(
        self,
        paging: Paging,
        build: Callable[[Arguments], Request],
        ahead: ReadAhead,
        filters: list[str],
    ) -> None:
        self.paging, self.build, self.filters = paging, build, filters
        self.send, self.expect = ahead.send, ahead.expect

    def read(self, arguments: Arguments) -> Json:
        position, size = self.paging.position, self.paging.size
        wanted = arguments.get(size.argument) if size else None
        one_page = bool(position and arguments.get(position.argument) is not None)
        one_page = one_page or not (wanted is None or (type(wanted) is int and wanted > 0))
        if one_page:
            value, reply = self.send(self.build(arguments))
        else:
            arguments, value, reply = self._first(arguments, wanted)
        page = page_of(value, reply, self.paging)
        if page is None:
            return [] if value is None and self.paging.returns else value
        return page.items if one_page else self._gathered(self._pages(arguments, page, reply, wanted), wanted)

    def _first(self, arguments: Arguments, wanted: int | None) -> tuple[Arguments, Json, Reply]:
        position, size = self.paging.position, self.paging.size
        if position and position.required:
            start = {"cursor": "", "offset": 0, "page": 1}[self.paging.kind]
            start = position.schema.get("default", position.schema.get("minimum", start))
            arguments = {**arguments, position.argument: start}
        if size is None:
            return arguments, *self.send(self.build(arguments))
        declared = size.schema.get("maximum") or max(map(int, size.schema.get("enum", ())), default=0)
        default = size.schema.get("default")
        largest = int(declared or wanted or max(UNDECLARED_SIZE, default if type(default) is int else 0))
        sized = {**arguments, size.argument: min(largest, wanted or largest)}
        try:
            return sized, *self.send(self.build(sized))
        except ToolError as error:
            if declared or error.status not in (400, 422):
                raise
        plain = {**arguments, size.argument: (default or 10) if size.required else None}  # our guess was too large
        return plain, *self.send(self.build(plain))

    def _gathered(self, pages: Iterator[Page], wanted: int | None) -> list[Json]:
        items: list[Json] = []
        cap, total = config().limits.paged_items, None
        for page in pages:
            items += page.items
            total = page.total
            expected = max(len(items), total or 0)
            if min(expected, wanted or expected) > cap:
                raise self._too_long(cap)
            if wanted and len(items) >= wanted:
                return items[:wanted]
            if total is not None and len(items) == total and not page.more:
                return items
        if total is not None and len(items) < total:
            raise ToolError(f"the service counts {total:,} items but gave {len(items):,}. {self._advice()}")
        return items

    def _pages(self, arguments: Arguments, page: Page, reply: Reply, wanted: int | None) -> Iterator[Page]:
        """Each page in turn. Where the total says which pages follow, those are asked for early."""
        full, seen, count, visited = len(page.items), 0, 0, set()
        first_number, sure = self._first_number(page)
        yield page
        while page.more or (page.more is None and page.items and self._may_go_on(page, full, seen)):
            seen, count = seen + len(page.items), count + 1
            if count > config().limits.paged_items // 10 + 100:
                raise self._too_long(seen)
            request = self._next(arguments, page, reply, seen, first_number + count)
            if request.key in visited:
                raise ToolError(f"the service's pages go round in a circle. {self._advice()}")
            visited.add(request.key)
            if sure:
                later = enumerate(self._later_starts(page, full, seen, wanted), first_number + count + 1)
                self.expect(self._next(arguments, page, reply, start, number) for number, start in later)
            if (fetched := self._fetch(request, page)) is None:
                return
            following, reply = fetched
            if following.items == page.items and page.items:
                if not sure and count == 1:  # the first page was number 1, not 0
                    seen -= len(page.items)
                    continue
                size = arguments.get(self.paging.size.argument) if self.paging.size else None
                if page.more or len(page.items) == size:
                    raise ToolError(f"the service gives the same page again and again. {self._advice()}")
                return
            yield (page := following)

    def _later_starts(self, page: Page, full: int, seen: int, wanted: int | None) -> range:
        """Where the pages after the next one start, as far as the total foretells them."""
        if self.paging.kind not in ("offset", "page") or page.link or not (page.total and full):
            return range(0)
        return range(seen + full, min(page.total, wanted or page.total), full)[:PAGES_AHEAD]

    def _may_go_on(self, page: Page, full: int, seen: int) -> bool:
        if page.total is not None and page.total > seen + len(page.items):
            return True
        # A short first page proves nothing, since services cap the size without saying so.
        by_last_id = self.paging.position and bare(self.paging.position.name) == "startingafter"
        return len(page.items) >= full and bool(self.paging.kind in ("offset", "page") or by_last_id)

    def _first_number(self, page: Page) -> tuple[int, bool]:
        """The number of the first page, and whether that is known. If not, 0 is assumed, which skips nothing."""
        if self.paging.kind != "page" or self.paging.position is None:
            return 0, True
        position = self.paging.position
        said = 1 if "1-based" in str(position.schema.get("description")) or position.required else None
        numbers = (page.number, position.schema.get("default"), position.schema.get("minimum") or None, said)
        known = next((int(number) for number in numbers if str(number).isdecimal() and number is not None), None)
        return known or 0, known is not None

    def _next(self, arguments: Arguments, page: Page, reply: Reply, seen: int, number: int) -> Request:
        kind, position = self.paging.kind, self.paging.position
        link = reply.url.join(page.link) if page.link else None
        if position:
            onward = link.params.get(position.name) if link else None
            if kind == "cursor":
                by_id = bare(position.name) == "startingafter" and page.items and isinstance(page.items[-1], dict)
                onward = onward or page.cursor or (page.items[-1].get("id") if by_id else None)
            else:
                onward = onward or (seen + int(position.schema.get("minimum", 0)) if kind == "offset" else number)
            if onward:
                return self.build({**arguments, position.argument: onward})
        if link is None:
            raise ToolError(f"the service has more items, but does not say how to get them. {self._advice()}")
        first = self.build(arguments)
        return replace(first, url=link) if origin(link) == origin(first.url) else Request("GET", link)

    def _fetch(self, request: Request, before: Page) -> tuple[Page, Reply] | None:
        try:
            value, reply = self.send(request)
        except ToolError as error:
            if error.status not in (404, 416) or before.more:
                raise
            return None  # how some services answer for the page after the last
        page = page_of([] if value is None else value, reply, self.paging)
        if page is None:
            raise ToolError("a later page of the list was not a list")
        return page, reply

    def _too_long(self, cap: int) -> ToolError:
        return ToolError(f"the list has more than {cap:,} items (limits.paged_items). {self._advice()}")

    def _advice(self) -> str:
        ways = [f"filter or sort with {', '.join(self.filters[:12])}"] if self.filters else []
        ways += [f"pass {self.paging.size.argument}=N for the first N"] if self.paging.size else []
        return f"Ask for less: {', or '.join(ways) or 'use a narrower tool'}"
