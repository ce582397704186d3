"""What the agent is given, and what it hands back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from agent.config import config
from agent.errors import Refused
from agent.runs.trace import Call, Trace
from agent.values import Json, storable

PREVIOUS = "previous_result"
# The stages that take guidelines. Lite mode has only the last.
STAGES = ("task_analyzer", "task_decomposition", "api_shortlist", "code_planner", "code_agent", "final_answer", "lite")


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
    answer: str
    result: Json


@dataclass(frozen=True)
class Brief:
    task: str
    guidelines: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by stage
    functions: Sequence[Function] = ()
    history: Sequence[Turn] = ()  # oldest first; code sees the last result as PREVIOUS
    writes_done: Sequence[Call] = ()  # by a replay that broke off
    precedent: Trace | None = None  # a like task's solution, as one block, for the model to follow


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
