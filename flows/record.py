"""What a flow has done for its users. Every figure is measured; one that was not is None."""

from dataclasses import dataclass

from flows.models import SavedFlow


@dataclass(frozen=True)
class Record:
    planning_seconds: float | None  # these three are of the run that was saved
    execution_seconds: float | None
    first_seconds: float | None
    reuse_seconds: float | None  # the mean of the replays that succeeded
    replays: int
    failures: int

    @property
    def times_faster(self) -> float | None:
        return self.first_seconds / self.reuse_seconds if self.first_seconds and self.reuse_seconds else None

    @property
    def improvement(self) -> float | None:
        """How much less time a replay takes, in percent."""
        return 100 * (1 - 1 / self.times_faster) if self.times_faster else None


def record_of(flow: SavedFlow) -> Record:
    reuse = flow.replay_seconds / flow.replays if flow.replays else None
    first = flow.first_planning_seconds, flow.first_execution_seconds, flow.first_seconds
    return Record(*first, reuse, flow.replays, flow.failures)
