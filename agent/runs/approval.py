"""Who allowed a write. People approve calls with their real arguments, and exactly those go through."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from agent.config import config
from agent.models import Step
from agent.runs.interruptions import Declined
from agent.runs.journal import Journal
from agent.runs.trace import Call

QUESTION = "approval"


@dataclass
class Approvals:
    journal: Journal
    allowance: int = 0  # writes that "Always allow" still covers in this run
    may_remember: bool = False  # whether the question offers "Always allow"
    remember: bool = False  # whether the user chose it
    _approved: Counter[tuple[str, str]] = field(default_factory=Counter)

    def obtain(self, write: Call, writes_ahead: Callable[[], list[Call]]) -> str:
        """Return on what basis the write may be made, or stop the run to ask. `writes_ahead` starts with it."""
        if self.journal.run.approve_writes:
            return "in advance"
        if not self._approved[write.key] and self.allowance:
            self.allowance -= 1
            return "always allowed"
        if not self._approved[write.key]:
            self._take(self.journal.ask(QUESTION, lambda: self._question(writes_ahead())), write)
        self._approved[write.key] -= 1
        return "when asked"

    def _question(self, writes: list[Call]) -> dict[str, object]:
        return {
            "text": "Allow this change?" if len(writes) == 1 else f"Allow these {len(writes):,} changes?",
            "calls": [{"tool": write.tool, "arguments": write.arguments} for write in writes],
            "may_remember": self.may_remember,
        }

    def _take(self, answered: Step, write: Call) -> None:
        if not answered.output["approve"]:
            raise Declined(f"You declined {write.tool}, so it was not called and the run stopped there.")
        self._approved = Counter(Call(**call).key for call in answered.input["calls"])
        if self.may_remember and answered.output.get("always") and not self.remember:
            self.remember = True
            self.allowance = max(config().limits.always_allow_writes - self._approved.total(), 0)
