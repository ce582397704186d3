"""The stages after the code: reflect on it, check its result, and put that into words."""

import json
import re
from decimal import Decimal

from agent.runs.trace import Trace
from agent.solver.stages.structured_replies import LINE, Asker, line
from agent.values import Json, leaves, preview, shorten

VERDICT = {"verdict": {"type": "string", "enum": ["right", "wrong"]}, "problem": LINE}
FIGURE = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
DATA_DUMP = re.compile(r"""\{\s*["']\w+["']:""")  # the plain result is shown better than its JSON
# A larger result would be retold from a part of it, so it speaks for itself.
LONGEST_RETOLD = 700


def reflect(asker: Asker, trace: Trace) -> str:
    """What is wrong with the code, if anything."""
    code = shorten("\n".join(block.code for block in trace.blocks if not block.error), 20_000)
    return _problem(
        asker,
        asker.ask("reflection", VERDICT, tips="code_agent", code=code, result=preview(trace.result, LONGEST_RETOLD)),
    )


def check_result(asker: Asker, trace: Trace, wanted: str) -> str:
    """How the result falls short of the task, if it does."""
    result = preview(trace.result, LONGEST_RETOLD)
    return _problem(asker, asker.ask("result_check", VERDICT, tips="task_analyzer", result=result, wanted=wanted))


def compose_answer(asker: Asker, trace: Trace) -> str:
    """Empty where the result should be shown as it is."""
    result = json.dumps(trace.result, ensure_ascii=False)
    if trace.result in (None, [], {}) or len(result) > LONGEST_RETOLD:
        return ""
    answer = line(asker.ask("final_answer", {"answer": {"type": "string"}}, result=result).get("answer"), 2000)
    return answer if is_faithful(answer, trace.task, trace.result) and not DATA_DUMP.search(answer) else ""


def is_faithful(answer: str, task: str, result: Json) -> bool:
    """Whether an answer states no figure of its own, and something of each item of the result."""
    stated, held = _figures(answer), _figures(json.dumps(result, ensure_ascii=False))
    held |= {round(figure, places) for figure in held for places in (0, 1, 2)}
    counted = {Decimal(len(result))} if isinstance(result, list | dict) else set()

    def is_told(value: Json) -> bool:
        if isinstance(value, str):
            return value.lower() in answer.lower()
        return any(round(figure, places) in stated for figure in _figures(str(value)) for places in (0, 1, 2, 6))

    def is_covered(item: Json) -> bool:
        values = [value for _, value in leaves(item) if value is not None and not isinstance(value, bool)]
        return not values or any(map(is_told, values))

    items = result if isinstance(result, list) else [result]
    return stated <= held | counted | _figures(task) and all(map(is_covered, items))


def _figures(text: str) -> set[Decimal]:
    return {Decimal(figure.replace(",", "")[:20]) for figure in FIGURE.findall(text)}


def _problem(asker: Asker, reply: dict[str, Json]) -> str:
    if reply.get("verdict") == "wrong":
        return line(reply.get("problem")) or "The result is wrong."
    if reply.get("verdict") != "right":
        asker.execution.journal.note("A review gave no verdict, so the result is unchecked.")
    return ""
