"""Who allowed a write. People approve calls with their real arguments, and exactly those go through."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import takewhile

from django.utils import timezone

from agent.config import config
from agent.models import Run, Step
from agent.runs.interruptions import Declined
from agent.runs.journal import Journal
from agent.runs.trace import Call
from agent.runs.unattended import terms_of
from agent.runs.write_meanings import Preview, meanings, optional_writes
from agent.values import Json

QUESTION = "approval"
IN_ADVANCE, ALWAYS, ASKED = "in advance", "always allowed", "when asked"
LEFT_OUT = "left_out"  # also where a run's details list such writes, and the request of a run that tries again


@dataclass
class Approvals:
    journal: Journal
    allowance: int = 0  # writes that "Always allow" still covers in this run
    may_remember: bool = False  # whether the question offers "Always allow"
    remember: bool = False  # whether the user chose it
    outdated: bool = False  # whether the run has read other data than the preview behind the last question did
    untried: dict[str, str] = field(default_factory=dict)  # parts of a flow, just entered, that no example reached
    tried: set[str] = field(default_factory=set)  # those of them after which a person has allowed a write
    _approved: Counter[tuple[str, str]] = field(default_factory=Counter)
    _left_out: dict[tuple[str, str], Call] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._leave_out(self.journal.run.request.get(LEFT_OUT, ()))
        self._in_advance = terms.max_writes if (terms := terms_of(self.journal.run)) else math.inf

    def obtain(self, write: Call, ahead: Callable[[], Preview], alike: Sequence[Call], failed: Sequence[Call]) -> str:
        """Return on what basis the write may be made, or LEFT_OUT, or stop the run to ask.

        `ahead` gives the writes that would follow, and `failed` are those that failed code has made. If the write is
        `alike` some of those, only a person decides.
        """
        if write.key in self._left_out:
            return LEFT_OUT
        if not self._approved[write.key] and not alike:
            if self.journal.run.approve_writes and self._in_advance > 0:
                self._in_advance -= 1
                return IN_ADVANCE
            if self.allowance and not self.untried:
                self.allowance -= 1
                return ALWAYS
        while not self._approved[write.key]:
            answered = self.journal.ask(QUESTION, lambda: self._question(write, ahead(), alike, failed))
            self._take(answered, write, ahead)
            if write.key in self._left_out:
                return LEFT_OUT
        self._approved[write.key] -= 1
        self.tried, self.untried = self.tried | self.untried.keys(), {}
        return ASKED

    def _question(self, first: Call, ahead: Preview, alike: Sequence[Call], failed: Sequence[Call]) -> dict[str, Json]:
        writes = self._pending(first, ahead)
        later, tools = {write.tool for write in writes[1:]}, [ahead.tools[write.tool] for write in writes]
        text = "Allow this change?" if len(writes) == 1 else f"Allow these {len(writes):,} changes?"
        if self.journal.run.approve_writes and self._in_advance <= 0:
            text = f"This run has made all the changes that its trigger allows without asking. {text}"
        return {
            "text": f"The data has changed since you were asked. {text}" if self.outdated else text,
            "calls": [write.shown for write in writes],
            "already_made": [write.shown for write in failed if write in alike or write.tool in later],
            "untried": list(self.untried.values()),
            "accounts": {tool.server: "own" if tool.per_user else "shared" for tool in tools if tool.server},
            "may_remember": self.may_remember,
            "meanings": meanings([*failed, *writes], ahead),
            "optional": optional_writes(writes, ahead),
        }

    def _pending(self, first: Call, ahead: Preview) -> list[Call]:
        return [write for write in [first, *ahead.writes] if write.key not in self._left_out]

    def _leave_out(self, shown: Iterable[Json]) -> None:
        """For the rest of the run, whatever code asks for them again. No step records that, since the answer does."""
        self._left_out |= {Call(**call).key: Call(**call) for call in shown}
        if self._left_out:
            self.journal.run.details[LEFT_OUT] = [call.shown for call in self._left_out.values()]

    def _take(self, answered: Step, write: Call, ahead: Callable[[], Preview]) -> None:
        if not answered.output["approve"]:
            raise Declined(f"You declined {write.tool}, so it was not called and the run stopped there.")
        self._approved, self.outdated = Counter(Call(**call).key for call in answered.input["calls"]), False
        self._leave_out(answered.input["calls"][index] for index in answered.output.get("leave_out", ()))

        def still_the_same() -> bool:
            return Counter(call.key for call in self._pending(write, ahead())) <= self._approved

        changed = answered.output.get("read_again") and not self.journal.decide("same writes", still_the_same)
        if changed or not self._approved[write.key]:
            self._approved, self.outdated = Counter(), True
            return
        if self.may_remember and answered.output.get("always") and not self.remember:
            self.remember = True
            self.allowance = max(config().limits.always_allow_writes - self._approved.total(), 0)


def forget_old_reads(run: Run) -> bool:
    """Have a waiting run read again what it has read since its last write, if that is old. It stays on record."""
    steps = run.steps.filter(kind__in=[Step.Kind.CODE, Step.Kind.CALL]).defer("input", "output").order_by("-number")
    owner = next(step.name for step in steps if step.kind == Step.Kind.CODE)
    since = takewhile(lambda step: step.name == owner if step.kind == Step.Kind.CODE else not step.writes, steps)
    reads = [step for step in since if step.kind == Step.Kind.CALL and step.state != Step.State.REPEATED]
    if not reads or timezone.now() - reads[-1].created_at < timedelta(minutes=config().limits.approval_minutes):
        return False
    old = run.steps.filter(kind=Step.Kind.CALL, number__gte=reads[-1].number)
    old.update(kind=Step.Kind.PREVIEW, output=None, abridged=True)
    return True
