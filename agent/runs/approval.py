"""Who allowed a write. People approve calls with their real arguments, and exactly those go through."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from agent.config import config
from agent.models import Step
from agent.runs.interruptions import Declined
from agent.runs.journal import Diverged, Journal
from agent.runs.trace import Call

QUESTION = "approval"
IN_ADVANCE, ALWAYS, ASKED = "in advance", "always allowed", "when asked"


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

    def obtain(
        self, write: Call, ahead: Callable[[], list[Call]], alike: Sequence[Call], failed: Sequence[Call]
    ) -> str:
        """Return on what basis the write may be made, or stop the run to ask.

        `ahead` gives the writes that would follow, and `failed` are those that failed code has made. If the write is
        `alike` some of those, only a person decides.
        """
        if not self._approved[write.key]:
            if self.journal.run.approve_writes and not alike:
                return IN_ADVANCE
            if self.allowance and not alike and not self.untried:
                self.allowance -= 1
                return ALWAYS
            self._take(self.journal.ask(QUESTION, lambda: self._question([write, *ahead()], alike, failed)), write)
        self._approved[write.key] -= 1
        self.tried, self.untried = self.tried | self.untried.keys(), {}
        return ASKED

    def _question(self, writes: list[Call], alike: Sequence[Call], failed: Sequence[Call]) -> dict[str, object]:
        later = {write.tool for write in writes[1:]}
        text = "Allow this change?" if len(writes) == 1 else f"Allow these {len(writes):,} changes?"
        return {
            "text": f"The data has changed since you were asked. {text}" if self.outdated else text,
            "calls": [write.shown for write in writes],
            "already_made": [write.shown for write in failed if write in alike or write.tool in later],
            "untried": list(self.untried.values()),
            "may_remember": self.may_remember,
        }

    def _take(self, answered: Step, write: Call) -> None:
        if not answered.output["approve"]:
            raise Declined(f"You declined {write.tool}, so it was not called and the run stopped there.")
        self._approved, self.outdated = Counter(Call(**call).key for call in answered.input["calls"]), False
        if not self._approved[write.key]:
            raise Diverged(answered)
        if self.may_remember and answered.output.get("always") and not self.remember:
            self.remember = True
            self.allowance = max(config().limits.always_allow_writes - self._approved.total(), 0)
