"""The stages before the code: analyze, decompose, choose functions, plan, and have the plan approved."""

from collections.abc import Sequence
from dataclasses import dataclass

from agent.runs.interruptions import Declined
from agent.solver.stages.structured_replies import LINE, Asker, line, lines, list_of

MAX_SUBTASKS, MAX_FUNCTIONS, MAX_STEPS = 6, 10, 10


@dataclass(frozen=True)
class Analysis:
    needs_functions: bool
    wanted: str  # what the result should be


def analyze(asker: Asker) -> Analysis:
    reply = asker.ask("task_analyzer", {"wanted": LINE, "needs_functions": {"type": "boolean"}})
    return Analysis(reply.get("needs_functions") is not False, line(reply.get("wanted")))


def decompose(asker: Asker) -> list[str]:
    return lines(asker.ask("task_decomposition", {"parts": list_of(LINE, MAX_SUBTASKS)}).get("parts"), MAX_SUBTASKS)


def choose_functions(asker: Asker, notes: Sequence[str]) -> list[str]:
    names = [tool.name for tool in asker.briefing.tools] + [flow.name for flow in asker.briefing.brief.functions]
    reply = asker.ask("api_shortlist", {"functions": list_of({"type": "string", "enum": names}, MAX_FUNCTIONS)}, notes)
    return [name for name in lines(reply.get("functions"), MAX_FUNCTIONS) if name in names]


def reason(asker: Asker, notes: Sequence[str]) -> str:
    return line(asker.ask("reasoning", {"thoughts": LINE}, notes, tips="code_planner").get("thoughts"))


def plan(asker: Asker, notes: Sequence[str], tips: str = "") -> list[str]:
    return lines(
        asker.ask("code_planner", {"steps": list_of(LINE, MAX_STEPS)}, notes, tips).get("steps"), 2 * MAX_STEPS
    )


def approved_plan(asker: Asker, notes: Sequence[str], tips: str = "") -> list[str]:
    """Plan until the user approves. Returns the plan and their amendments, as notes for the code."""
    amendments: list[str] = []
    while True:
        steps = plan(asker, [*notes, *amendments], tips) or [asker.briefing.brief.task, *amendments]
        question = {"text": "Go ahead with this plan?", "plan": numbered(steps)}
        answer = asker.execution.journal.ask("plan", question.copy).output
        if not answer["approve"]:
            raise Declined("You rejected the plan, so nothing was run.")
        if not answer["text"]:
            return [f"The user approved this plan:\n{numbered(steps)}", *amendments]
        amendments.append(f"The user insists: {answer['text']}")


def numbered(steps: Sequence[str]) -> str:
    return "\n".join(f"{number}. {step}" for number, step in enumerate(steps, 1))
