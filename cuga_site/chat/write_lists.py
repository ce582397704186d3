"""What a run's card says of its writes. All of it comes from the ledger."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from django.db.models import QuerySet
from django.template.defaultfilters import pluralize

from agent.models import Run, Write
from agent.runs.ledger import scope_of
from agent.values import Json

SHOWN_WRITES = 100


@dataclass(frozen=True)
class WriteList:
    made: list[Write]
    unknown: list[Write]
    earlier: list[Write]  # made by an earlier try, and so not again

    @property
    def summary(self) -> str:
        counts = {"made": self.made, "of unknown outcome": self.unknown, "made by an earlier try": self.earlier}
        return ", ".join(f"{len(some):,} change{pluralize(len(some))} {how}" for how, some in counts.items() if some)

    @property
    def groups(self) -> list[tuple[str, list[Json]]]:
        titled = {"Sent, but it is unknown whether it took effect": self.unknown, "Made": self.made}
        titled["Made by an earlier try"] = self.earlier
        return [
            (title, [{"tool": write.tool, "arguments": write.arguments} for write in writes[:SHOWN_WRITES]])
            for title, writes in titled.items()
            if writes
        ]

    @property
    def left_out(self) -> int:
        return sum(max(len(writes) - SHOWN_WRITES, 0) for writes in (self.made, self.unknown, self.earlier))


def write_lists(runs: Sequence[Run]) -> dict[object, WriteList]:
    """By run, for those that have ended and wrote something or went on from a run that did."""
    ended, by_scope = [run for run in runs if run.status in Run.ENDED], defaultdict(list)
    for write in _sent(ended):
        by_scope[write.scope].append(write)
    lists: dict[object, WriteList] = {}
    for run in ended:
        writes = [write for write in by_scope[scope_of(run)] if _concerns(write, run)]
        made = [write for write in writes if write.state in Write.MADE]
        own, earlier = ([write for write in made if (write.run_id == run.pk) is mine] for mine in (True, False))
        if writes:
            lists[run.pk] = WriteList(own, [write for write in writes if write.state == Write.State.OPEN], earlier)
    return lists


def write_rows(run: Run) -> Iterator[list[Json]]:
    yield ["time", "tool", "arguments", "outcome"]
    for write in (write for write in _sent([run]) if _concerns(write, run)):
        yield [write.created_at.isoformat(timespec="seconds"), write.tool, write.arguments, write.get_state_display()]


def _sent(runs: Sequence[Run]) -> QuerySet[Write]:
    writes = Write.objects.filter(scope__in={scope_of(run) for run in runs}, owner__in={run.owner_id for run in runs})
    return writes.perhaps_made().defer("reply", "reads").order_by("pk")


def _concerns(write: Write, run: Run) -> bool:
    return write.run_id == run.pk or write.created_at < run.created_at
