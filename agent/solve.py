"""Solve a task with the model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from agent.config import config
from agent.execution import Execution
from agent.llm import Prompt
from agent.prompting import code_in, render
from agent.sandbox import Program
from agent.stops import RunError
from agent.trace import Block, Call, Trace
from agent.values import Json, preview, shorten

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


def solve(execution: Execution, brief: Brief) -> Solution:
    system = render("agent", "lite", tools=execution.toolbox.tools.values())
    messages = [{"role": "system", "content": system}]
    messages.append({"role": "user", "content": render("agent", "task", brief=brief)})
    library, state = "\n\n".join(function.code for function in brief.functions), None
    blocks: list[Block] = []
    for _ in range(config().limits.turns):
        reply = execution.ask_model("lite", Prompt(messages))
        if not (code := code_in(reply.text)):
            raise RunError(f"The model wrote no code: {shorten(reply.text, 200)}")
        program = Program(code, execution.run.moment, library, state=state, keep_state=True)
        block, outcome = execution.run_block("agent", program)
        blocks.append(block)
        if outcome.finished:
            return Solution(Trace(brief.task, tuple(blocks), outcome.result, execution.run.moment))
        state = outcome.state or state
        feedback = block.error or preview(block.output)
        messages += [{"role": "assistant", "content": reply.text}, {"role": "user", "content": feedback}]
    raise RunError("The model did not finish.")
