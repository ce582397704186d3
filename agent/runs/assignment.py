"""What the agent is given, and what it hands back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from agent.config import config
from agent.errors import Refused
from agent.llm.client import Message
from agent.runs.trace import Block, Call, Trace
from agent.sandbox.interpreter import Outcome
from agent.values import Json, storable

PREVIOUS = "previous_result"
# The stages that take guidelines. Lite mode has only the last.
STAGES = ("task_analyzer", "task_decomposition", "api_shortlist", "code_planner", "code_agent", "final_answer", "lite")
CODING_STAGES = ("lite", "code_agent")


@dataclass(frozen=True)
class Function:
    """A saved flow, as the agent sees it."""

    name: str
    signature: str  # such as "top_accounts(n: int = 1)"
    description: str
    code: str  # its definition, after those of the flows that it calls


@dataclass(frozen=True)
class Turn:
    """An earlier task of the conversation."""

    task: str
    answer: str  # or why there was none
    code: str = ""


class WorkedExample(NamedTuple):
    """Another task of the user's, and code that did it."""

    task: str
    code: str


class Feedback(NamedTuple):
    """What the model is told after a reply. Nothing, once the task is done."""

    text: str = ""
    afresh: bool = False  # it is told in place of the replies so far, and not after them


@dataclass
class Attempt:
    """How far the model has got with a task."""

    blocks: list[Block] = field(default_factory=list)
    told: list[str] = field(default_factory=list)

    @property
    def calls(self) -> list[Call]:
        return [call for block in self.blocks for call in block.calls]


class Reviewer:
    """Has a say in each turn of the loop. This one trusts the model."""

    def code(self, code: str) -> str:
        """What runs for the model's code."""
        return code

    def feedback(self, usual: Feedback, outcome: Outcome | None, attempt: Attempt) -> Feedback:
        """`outcome` is None if nothing ran."""
        return usual


@dataclass(frozen=True)
class Brief:
    task: str
    guidelines: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by stage
    functions: Sequence[Function] = ()
    history: Sequence[Turn] = ()  # oldest first
    previous: Json = None  # the conversation's last result, which code sees as PREVIOUS
    writes_done: Sequence[Call] = ()  # by a replay that broke off
    examples: Sequence[WorkedExample] = ()  # the likest last
    precedent: Trace | None = None  # a like task's solution, as one block, for the model to follow
    instruction: str = ""  # what to do with the precedent, if not to write the same for other values
    # These are set for a small model only.
    opening: Sequence[Message] = ()  # in place of the instructions
    hints: Sequence[str] = ()
    terse: bool = False
    tells_now: bool = True  # the time, and who is asking
    reviewer: Reviewer = field(default_factory=Reviewer)


@dataclass(frozen=True)
class Solution:
    trace: Trace
    answer: str = ""  # in words; empty where the result speaks for itself


def checked_task(task: str) -> str:
    task, limit = storable(task).strip(), config().limits.task_characters
    if not task:
        raise Refused("The task is empty. Say what should be done.")
    if len(task) > limit:
        raise Refused(
            f"The task has {len(task):,} characters, and the limit is {limit:,} (limits.task_characters). "
            "Upload long text as a file, and name the file in the task."
        )
    return task
