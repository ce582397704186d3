"""One reading of a list, from its first page to its last. The second request shows which way on is the right one."""

from collections.abc import Hashable, Iterator
from dataclasses import replace

from agent.config import config
from agent.tools.paging.moves import Move, moves_from, numbered, with_position
from agent.tools.paging.page_sizes import enlarged, why_it_may_be_cut
from agent.tools.paging.pages import Ask, Page, is_blank
from agent.tools.paging.read_ahead import PAGES_AHEAD
from agent.tools.paging.source import Source
from agent.tools.tool import ToolError

REFUSED = (400, 404, 405, 416, 422)
PAST_THE_END = (404, 416)
MOST_IDLE_PAGES = 200


class Shifted(Exception):
    """A page did not bring the record that the one before it ended with."""


class Walk:
    def __init__(self, source: Source, first: Page, overlap: bool, earlier: "Walk | None" = None) -> None:
        """A walk that checks an `earlier` one ends as soon as it has confirmed it."""
        self.source, self._overlap, self._earlier = source, overlap, earlier
        self.move: Move | None = None
        self._start(first)
        if self._goes_on():
            self._find_the_way()
        while self.move and self._goes_on() and self._step(self.move):
            pass
        if self.pages[-1].flag and not (self._satisfied or self._at_total or self.confirms):
            raise source.not_whole(f"the service says that more follow ({self.pages[-1].sign}), but gives no more")

    @property
    def keys(self) -> list[Hashable]:
        return [key for keys in self._keys for key in keys]

    @property
    def doubtful(self) -> bool:
        """Whether records may have slipped from one page to another, unseen."""
        if not self.move or self.move.kind in ("last", "earlier"):
            return False
        if len(self._seen) < sum(len(set(keys)) for keys in self._keys):
            return True
        moved = self.move.kind == "given" and len(self.totals) > 1
        return (self.move.by_position or moved) and self._full_pages > 0

    @property
    def confirms(self) -> bool:
        earlier = self._earlier
        return bool(
            earlier and len(self._keys) >= earlier._full_pages and self._keys == earlier._keys[: len(self._keys)]
        )

    @property
    def _full_pages(self) -> int:
        filled = [page for page in self.pages if page.items]
        last_is_full = filled and filled[-1].looks_full and filled[-1] is not self.pages[-1]
        return len(filled) if last_is_full else len(filled) - 1

    @property
    def _count(self) -> int:
        return len(self._seen) if self.source.id_field else len(self.items)

    @property
    def _satisfied(self) -> bool:
        return bool(self.source.wanted and self._count >= self.source.wanted)

    @property
    def _at_total(self) -> bool:
        return self._count == max(self.totals, default=self.pages[0].total)

    def _start(self, first: Page) -> None:
        self.pages: list[Page] = []
        self.items: list[object] = []
        self._keys: list[list[Hashable]] = []
        self._seen: set[Hashable] = set()
        self.totals: set[int] = set()
        self._asked: set[Hashable] = set()
        self._bytes = self._idle = 0
        self._keep(first)

    def _keep(self, page: Page, skipped: int = 0, in_front: bool = False) -> None:
        keys = self.source.keys(items := page.items[skipped:])
        self._idle = self._idle + 1 if self._seen.issuperset(keys) else 0
        self.items = items + self.items if in_front else self.items + items
        self.pages.append(page)
        self._keys.append(keys)
        self._seen.update(keys)
        self.totals |= {page.total} if page.total is not None and page.items else set()
        self._asked.add(page.ask.key)
        self._bytes += page.answer.size
        self.source.check_limits(len(self.items), self._bytes, page.total if self.source.paging.has_arguments else 0)
        if len(self.pages) > (most := config().limits.paged_items // 10 + MOST_IDLE_PAGES + 1):
            raise self.source.too_much(f"the list has more than {most:,} pages, too many for limits.paged_items")
        if self._idle > MOST_IDLE_PAGES:
            raise self.source.not_whole(
                f"the service gave {MOST_IDLE_PAGES} pages in a row with no new item, and no end"
            )

    def _sign(self) -> str:
        """What shows that the list goes on."""
        page = self.pages[-1]
        if page.more:
            return page.sign
        if (total := max(self.totals, default=page.total or 0)) > self._count:
            return f"it counts {total:,} items"
        if page.more is None and (page.page_count or 0) > len(self.pages) and page.items:
            return f"it counts {page.page_count:,} pages"
        return ""

    def _goes_on(self) -> bool:
        page = self.pages[-1]
        if self._satisfied or self.confirms:
            return False
        if self._sign():
            return not (self.move and page.more is False)
        if page.more is False or page.page_count == len(self.pages) == 1:
            return False
        # A total may be that of this page alone, or the highest that the service counts to.
        return not self._at_total or (page.looks_full and (len(self.pages) == 1 or self._count % 1000 == 0))

    def _find_the_way(self) -> None:
        source, first = self.source, self.pages[0]
        failures: list[tuple[Move, str]] = []
        ended = False
        moves = list(moves_from(first, source.paging, source.id_field, self._overlap))
        while moves and source.path is not None:
            move = moves.pop(0)
            if (ask := move.ask(self.pages)) is None or not (first.items or move.kind == "given"):
                continue
            try:
                self._expect(move, ask)
                page = source.page(ask)
            except ToolError as error:
                if error.status not in REFUSED and not (move.guess and type(error) is ToolError):
                    raise
                if error.status in PAST_THE_END and move.kind == "count" and not self._sign():
                    return
                failures.append((move, str(error)))
                continue
            if move.kind == "overlap" and move.slot and not (page.items or move.guess) and self._first_is_unchanged():
                moves = [numbered(move.slot, 0)]  # it counts pages, whatever its name
            elif not self._fits(move, page):
                if self._at_total and set(source.keys(page.items)) < self._seen and page.items:
                    return  # asked for no page in particular, the service gave them all
                failures.append((move, "the service gives the same page again" if page.items else ""))
            elif move.kind == "last" and self._seen.issuperset(source.keys(page.items)):
                ended = True
            else:
                self.move = move
                if not self._take(move, page):
                    self.pages[-1] = replace(self.pages[-1], more=False)
                return
            source.ahead.forget()
        if not ended or self._sign():
            self._without_a_way(failures)

    def _first_is_unchanged(self) -> bool:
        return self.source.keys(self.source.page(self.pages[0].ask).items) == self._keys[0]

    def _fits(self, move: Move, page: Page) -> bool:
        """Whether the second page is what this way would bring, if it were the right one."""
        keys, before = self.source.keys(page.items), self._keys[0]
        known = sum(key in self._seen for key in keys)
        if keys and keys == before:
            return False
        if move.kind in ("overlap", "last"):
            return not move.guess or before[-1] in keys[:2]
        if move.kind == "earlier":
            return bool(keys) and not known
        if not keys:
            return move.kind == "count" or not move.guess
        if move.kind == "count" and move.slot and move.slot.role == "offset" and keys[0] == before[-1]:
            from_one = self.source.page(with_position(self.pages, move.slot, 1)).items
            if self.source.keys(from_one) == self.source.keys(self.source.page(self.pages[0].ask).items):
                return False  # the offset of the first record is 1
        if not self.source.id_field and not move.guess:  # rows without ids may well repeat
            return True
        return known < len(keys) and (move.kind == "given" or known <= len(before) / 2)

    def _without_a_way(self, failures: list[tuple[Move, str]]) -> None:
        source = self.source
        if (page := enlarged(source, self.pages[0], bool(self._sign()))) is not self.pages[0]:
            self._start(page)
            if not self._goes_on():
                return
        tokens = [str(fact) for fact in page.onward if not is_blank(fact.value)]
        counted = [move for move, _ in failures if move.kind == "count"]
        if self._at_total and not page.more and all(move.guess for move in counted):
            return
        if sign := self._sign() or next(iter(tokens), "") or why_it_may_be_cut(source, page, counted):
            tried = next((why for move, why in reversed(failures) if why and not move.guess), "")
            raise source.not_whole(
                f"the reply holds {self._count:,} items and there may be more ({sign}), but "
                + (f"they cannot be read: {tried}" if tried else "nothing says how to get them")
            )

    def _step(self, move: Move) -> bool:
        last = self.pages[-1]
        if (ask := move.ask(self.pages)) is None:
            if last.items and (last.more or (self._sign() and not self.totals)):
                raise self.source.not_whole(f"the service has more ({self._sign()}), but no longer says how to get it")
            return False
        if ask.key in self._asked and (self._idle or not last.more):  # some services keep one token for all pages
            if last.items and last.more:
                raise self.source.not_whole("the service's pages go round in a circle")
            return False
        try:
            self._expect(move, ask)
            page = self.source.page(ask)
        except ToolError as error:
            counted_out = (
                self._at_total or len(self.pages) == last.page_count or len(last.items) < len(self._keys[0]) - 1
            )
            past_the_end = error.status in PAST_THE_END or (error.status in REFUSED and counted_out)
            if last.more or not past_the_end or move.kind == "given":
                raise
            return False
        return self._take(move, page)

    def _take(self, move: Move, page: Page) -> bool:
        """Keep what is new on the page. False if that shows the list to be at its end."""
        keys, before = self.source.keys(page.items), self.source.keys(self.pages[-1].items)
        if move.kind == "count" and keys and keys == before:
            self._check_repeated(self.pages[-1])
            return False
        if move.kind == "overlap":
            if before[-1] not in keys or (keys == before and len(keys) > 2):
                raise Shifted
            self._keep(page, keys.index(before[-1]) + 1)
            return bool(self._keys[-1]) or len(keys) > 2
        if move.kind in ("last", "earlier"):
            new = [item for key, item in zip(keys, page.items, strict=True) if key not in self._seen]
            self._keep(replace(page, items=new), in_front=move.kind == "earlier")
            if not new and keys == before and page.looks_full:
                raise self.source.not_whole("a whole page of records share the value that the next page starts after")
            return bool(new)
        self._keep(page)
        if keys or not move.by_position or (page.flag and move.kind == "given"):
            return True
        # A page may be empty since its records were filtered out. But some services name a next page for ever.
        return (page.page_count or 0) > len(self.pages) or (bool(page.more) and self._idle < 3 and not self._at_total)

    def _check_repeated(self, page: Page) -> None:
        """Services answer for a page past the last with the last, and also for one past the last that they allow."""
        full = len(page.items) == len(self._keys[0]) and not self.totals and page.page_count is None
        if page.more or (full and page.more is None):
            sign = page.sign or "the page is full"
            raise self.source.not_whole(f"the service gives the same page again, though there may be more ({sign})")

    def _expect(self, move: Move, ask: Ask) -> None:
        """Where the total says which pages follow, they are asked for early."""
        if later := list(self._foretold(move)):
            self.source.ahead.expect([ask, *later])

    def _foretold(self, move: Move) -> Iterator[Ask]:
        first, earlier = self.pages[0], self._earlier
        step = len(first.items) - (move.kind == "overlap")
        total = earlier._full_pages * step if earlier else min(first.total or 0, self.source.wanted or first.total or 0)
        for ahead in range(1, PAGES_AHEAD + 1) if move.kind in ("overlap", "count") else ():
            if len(self.items) + ahead * step < total and (ask := move.ask([*self.pages, *[first] * ahead])):
                yield ask
