"""How much is reused and saved, and what needs an operator. Savings compare a replay with its flow's first run."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from django.db.models import Count, F, Q, QuerySet, Sum
from django.db.models.functions import TruncDate
from django.utils import timezone

from agent.models import Run
from flows.files import mirror
from flows.models import FlowVersion, SavedFlow

DAYS = 30
SHOWN = 10
RECENT_FILES = 500
NEEDS_ATTENTION = Q(enabled=True) & (~Q(drift="") | Q(failures__gte=3, failures__gt=F("replays") / 5))


@dataclass
class Day:
    day: date
    tasks: int = 0
    replays: int = 0
    seconds_saved: float = 0
    tokens_saved: int = 0

    @property
    def reuse_rate(self) -> float:
        return self.replays / self.tasks if self.tasks else 0


def recent_days() -> list[Day]:
    days = {day: Day(day) for day in (_first_day() + timedelta(number) for number in range(DAYS))}
    grouped = _finished().values("flow_version_id", "route", day=TruncDate("created_at")).order_by()
    rows = [
        row
        for row in grouped.annotate(count=Count("pk"), took=Sum("seconds"), spent=Sum("tokens"))
        if row["day"] in days
    ]
    versions = FlowVersion.objects.filter(pk__in=_finished().values("flow_version_id")).select_related("flow")
    flows = {version.pk: version.flow for version in versions.only("flow")}
    for row in rows:
        day, flow, replayed = days[row["day"]], flows.get(row["flow_version_id"]), row["route"] == Run.Route.REPLAY
        day.tasks += row["count"]
        day.replays += row["count"] * replayed
        if replayed and flow and flow.first_seconds is not None:
            day.seconds_saved += flow.first_seconds * row["count"] - row["took"]
            day.tokens_saved += (flow.first_tokens or 0) * row["count"] - row["spent"]
    return list(days.values())


def flows_needing_attention() -> list[tuple[SavedFlow, str]]:
    flows = SavedFlow.objects.select_related("file", "owner").order_by("-updated_at")
    found = {flow: why_attention(flow) for flow in flows.filter(NEEDS_ATTENTION)[:SHOWN]}
    for flow in flows[:RECENT_FILES]:
        if (state := mirror.state_of(mirror.file_of(flow))) in (mirror.State.EDITED, mirror.State.DELETED):
            found.setdefault(flow, f"Its file was {state}")
    return list(found.items())[:SHOWN]


def why_attention(flow: SavedFlow) -> str:
    """Empty unless NEEDS_ATTENTION holds."""
    failing = flow.failures >= 3 and flow.failures > flow.replays // 5
    if not flow.enabled or not (flow.drift or failing):
        return ""
    return (
        f"Set aside: {flow.drift}" if flow.drift else f"Failed {flow.failures} of {flow.failures + flow.replays} runs"
    )


def _finished() -> QuerySet[Run]:
    runs = Run.objects.filter(created_at__gte=_start(), status=Run.Status.SUCCEEDED, dry=False)
    return runs.exclude(route=Run.Route.SAVE)


def _first_day() -> date:
    return timezone.localdate() - timedelta(DAYS - 1)


def _start() -> datetime:
    return datetime.combine(_first_day(), time(), timezone.get_current_timezone())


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
