"""What differs for a run that nobody watches: it waits out an outage, and can leave out what earlier runs wrote."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import timedelta

from django.utils import timezone

from agent.config import config
from agent.models import Run, Step, Write
from agent.runs.interruptions import Postponed
from agent.runs.journal import Journal
from agent.runs.ledger import scope_of
from agent.runs.trace import Call
from agent.runs.write_meanings import Preview
from agent.tools.tool import Tool
from agent.values import Json, canonical

TRIGGER = "trigger"  # in a run's request: its Terms
OUTAGE, SKIPPED = "outage", "skipped_repeats"  # in a run's details
SCOPE = "trigger:"
FIRST_PAUSE, LONGEST_PAUSE = 5, 1800  # seconds


@dataclass(frozen=True)
class Terms:
    id: str
    event: int
    max_writes: int  # that `approve_writes` covers
    skip_hours: float  # how far back a write counts as a repeat


def terms_of(run: Run) -> Terms | None:
    return Terms(**run.request[TRIGGER]) if TRIGGER in run.request else None


def wait_out(run: Run, reason: str, at_least: float = 0) -> None:
    """Give the run up until its next try. Returns if it has none, or has been tried for long enough."""
    outage = run.details.get(OUTAGE, {"tries": 0, "waited": 0})
    if TRIGGER not in run.request or outage["waited"] >= config().triggers.retry_hours * 3600:
        return
    seconds = max(min(FIRST_PAUSE * 2 ** outage["tries"], LONGEST_PAUSE), at_least)
    until = timezone.now() + timedelta(seconds=seconds)
    counts = {"tries": outage["tries"] + 1, "waited": outage["waited"] + seconds}
    run.details[OUTAGE] = {**counts, "reason": reason, "until": until.timestamp()}
    raise Postponed(until)


def is_postponed(run: Run) -> bool:
    return run.status == Run.Status.QUEUED and run.details.get(OUTAGE, {}).get("until", 0) > timezone.now().timestamp()


def outlasted(journal: Journal, failed: Call) -> bool:
    """Whether to make a call again, since the run has waited after its failure. Refused credentials stay refused."""
    refused = failed.status in (401, 403) and not failed.retry_after
    if TRIGGER not in journal.run.request or not failed.outage or refused:
        return False
    if step := journal.recorded(Step.Kind.DECISION, OUTAGE):
        return bool(step.output)
    try:
        wait_out(journal.run, f"{failed.tool} failed: {failed.error}", failed.retry_after or 0)
    except Postponed:
        journal.add(Step.Kind.DECISION, OUTAGE, output=True)
        raise
    return bool(journal.add(Step.Kind.DECISION, OUTAGE, output=False).output)


class Repeats:
    """The writes that the trigger's other runs have lately made, or may have made."""

    def __init__(self, journal: Journal, terms: Terms) -> None:
        self.journal, run = journal, journal.run
        since = timezone.now() - timedelta(hours=terms.skip_hours)
        writes = Write.objects.filter(owner=run.owner_id, created_at__gt=since, scope__startswith=f"{SCOPE}{terms.id}:")
        self._writes = writes.perhaps_made().exclude(scope=scope_of(run))
        self._by_tool: dict[str, dict[str, int]] = {}
        self._skipped = 0

    def earlier(self, tool: Tool, wanted: Call) -> Call | None:
        """The write that this one would repeat. A run that resumes keeps to what it did."""
        if step := self.journal.upcoming(Step.Kind.CALL):
            found = wanted if step.state == Step.State.REPEATED else None
        else:
            write = self._writes.filter(pk=pk).first() if (pk := self._find(tool, wanted)) else None
            found = replace(wanted, reply=write.reply, repeated=True) if write else None
        if found:
            self.journal.run.details[SKIPPED] = self._skipped = self._skipped + 1
        return found

    def left_out_of(self, ahead: Preview) -> Preview:
        return replace(ahead, writes=[call for call in ahead.writes if not self._find(ahead.tools[call.tool], call)])

    def _find(self, tool: Tool, call: Call) -> int | None:
        if tool.name not in self._by_tool:
            made = self._writes.filter(tool=tool.name).order_by("pk").values_list("arguments", "pk")
            self._by_tool[tool.name] = {_gist(tool, arguments): pk for arguments, pk in made}
        return self._by_tool[tool.name].get(_gist(tool, call.arguments))


def _gist(tool: Tool, arguments: Mapping[str, Json]) -> str:
    """Which record, and which of its fields. A write that names no record is known by all that it says."""
    record = tool.record_of(arguments)
    return canonical([record, sorted(arguments)] if any(value is not None for value in record.values()) else arguments)
