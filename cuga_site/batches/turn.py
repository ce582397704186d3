"""One turn of a batch: run its rows side by side, as far as their order and their service allow."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextvars import copy_context
from datetime import timedelta
from functools import partial

from django.db.models import QuerySet
from django.utils import timezone

from agent.background import Queue, served_until
from agent.config import MOST_ROWS_AT_ONCE, config
from agent.fair_pool import FairPool
from agent.models import Run, Write
from agent.runs.interruptions import LeaseLost
from agent.runs.lifecycle import lease_end
from agent.runs.trace import Call
from agent.tools.connections.rate_limit import Slowdown, shared_slowdown
from cuga_site.batches.models import Batch, Row
from cuga_site.batches.ordering import Footprint, Touch, footprint_for, named_records, overlap, row_footprint
from cuga_site.batches.rows import run_row
from flows.models import FlowVersion

TURN_SECONDS, LONGEST_TURN_SECONDS = 3, 20  # while other batches wait for a thread, and while none does
MAX_FAILURES_IN_A_ROW = 10
ROWS_AT_A_TIME, LOOKAHEAD = 200, 32
SUCCESSES_A_STEP = 50  # after which a batch that was slowed down runs one more row at a time
EVERYTHING = frozenset([Touch("one at a time", writes=True)])

_threads = FairPool("row", MOST_ROWS_AT_ONCE, 7 * MOST_ROWS_AT_ONCE)


class Turn:
    def __init__(self, batch: Batch, version: FlowVersion, held: QuerySet[Batch]) -> None:
        self.batch, self.version, self.held = batch, version, held
        self.throttled: Call | None = None  # the call for which a row was put back
        self.last_error, self.began_any = "", False
        self._flow = footprint_for(batch.owner, version) | (EVERYTHING if batch.rows_at_once == 1 else frozenset())
        self._written: set[str] = set()
        self._pending, self._next = self._pending_rows(), deque[tuple[Row, Footprint]]()
        self._under_way: dict[Future[Call | None], tuple[Row, Footprint]] = {}
        self._waiting: set[object] = set()  # the runs of rows that waited for a person
        self._elsewhere = {self._held_by(row) for row in batch.rows.filter(state=Row.State.STARTED)}
        self._slowdown, self._slowed_until, self._successes = Slowdown(), 0.0, 0
        self._going, self._put_off = True, 0

    def play(self, still_approved: Callable[[], bool]) -> None:
        """Returns once no row is under way, and none may begin in this turn."""
        began = looked = time.monotonic()
        interval, outer = min(config().server.lease_seconds / 4, 1), shared_slowdown.set(self._slowdown)
        try:
            self._begin_rows()
            while self._under_way:
                for ended in wait(self._under_way, interval, FIRST_COMPLETED).done:
                    self._note(ended)
                if (now := time.monotonic()) > looked + interval:
                    looked, others_wait = now, served_until(Queue.BATCH) < timezone.now() - timedelta(seconds=1)
                    in_time = now - began < (TURN_SECONDS if others_wait else LONGEST_TURN_SECONDS)
                    self._going &= self.renew() and in_time and still_approved()
                self._begin_rows()
        finally:
            shared_slowdown.reset(outer)
            wait(self._under_way)

    def renew(self) -> bool:
        counters = {name: getattr(self.batch, name) for name in ("failures_in_a_row", "pauses_in_a_row", "pace")}
        return bool(self.held.update(due_at=lease_end(), **counters))

    def _begin_rows(self) -> None:
        """A row waits for each earlier one that may touch a record of its own. No more begin than may still fail."""
        if self._waiting and Run.objects.filter(pk__in=self._waiting, status__in=Run.BUSY).exists():
            self._going = False  # one was answered, and the next turn leaves it room
        pace, failures = self.batch.pace, self.batch.failures_in_a_row
        room = min(pace, MAX_FAILURES_IN_A_ROW - failures) if failures else pace
        earlier, passed = [footprint for _, footprint in self._under_way.values()], list[tuple[Row, Footprint]]()
        while self._going and len(self._under_way) < room and len(passed) < LOOKAHEAD:
            if not (found := self._next.popleft() if self._next else next(self._pending, None)):
                break
            row, footprint = found
            if any(overlap(footprint, other) for other in self._elsewhere):
                self._elsewhere.add(footprint)  # it waits for a later turn, and so do those behind it
                self._put_off += 1
                self._going = self._put_off < ROWS_AT_A_TIME
                continue
            if any(overlap(footprint, other) for other in earlier):
                passed.append(found)
            else:
                work = partial(copy_context().run, run_row, row, self.version, self._written)
                self._under_way[_threads.submit(self.batch.owner_id, work)], self.began_any = found, True
            earlier.append(footprint)
        self._next.extendleft(reversed(passed))

    def _note(self, ended: Future[Call | None]) -> None:
        batch, (row, _) = self.batch, self._under_way.pop(ended)
        try:
            throttled = ended.result()
        except LeaseLost:  # the batch was stopped, or another worker has it
            self._going = False
            return
        # The rows that were under way together meet one limit, which halves the pace once.
        if (throttled or self._slowdown.until > self._slowed_until) and not self.throttled:
            if time.monotonic() > self._slowed_until:
                batch.pace, self._successes = max(batch.pace // 2, 1), 0
            self._slowed_until = max(self._slowdown.until, time.monotonic())
        if throttled:
            longest = max(filter(None, (self.throttled, throttled)), key=lambda call: call.retry_after or 0)
            self.throttled, self.last_error, self._going = longest, row.error, False
        elif row.state == Row.State.SUCCEEDED:
            batch.failures_in_a_row, batch.pauses_in_a_row, self._successes = 0, 0, self._successes + 1
            if self._successes % SUCCESSES_A_STEP == 0:
                batch.pace = min(batch.pace + 1, batch.rows_at_once)
        else:
            batch.failures_in_a_row, batch.pauses_in_a_row, self.last_error = batch.failures_in_a_row + 1, 0, row.error
            if row.state == Row.State.STARTED:
                self._elsewhere.add(self._held_by(row))

    def _pending_rows(self) -> Iterator[tuple[Row, Footprint]]:
        last = 0
        while rows := list(
            self.batch.rows.filter(state=Row.State.PENDING, line__gt=last).defer("cells")[:ROWS_AT_A_TIME]
        ):
            self._written.update(
                Write.objects.filter(scope__in=[row.scope for row in rows]).values_list("scope", flat=True)
            )
            yield from ((row, self._footprint(row)) for row in rows)
            last = rows[-1].line

    def _footprint(self, row: Row) -> Footprint:
        """Copies of one row of a results file share their writes."""
        copies = [Touch("results", True, frozenset([row.inherited_scope]))] * bool(row.inherited_scope)
        return row_footprint(self._flow, row.arguments).union(copies)

    def _held_by(self, row: Row) -> Footprint:
        """A row that waits for a person holds up only those that name one of its records."""
        waits = row.run_id and Run.objects.filter(pk=row.run_id, status=Run.Status.WAITING).exists()
        if not waits:
            return self._footprint(row)
        self._waiting.add(row.run_id)
        return named_records(self._footprint(row))
