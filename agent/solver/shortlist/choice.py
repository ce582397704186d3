"""Above a threshold the model sees the tools that suit its task, as many as fit, and can look up the rest."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from agent.assist.small_model import needs_help
from agent.config import config
from agent.llm.client import CHARACTERS_A_TOKEN
from agent.llm.endpoint import context_tokens, uses_local_model
from agent.models import Run, Step
from agent.runs.assignment import Brief
from agent.runs.execution import Execution
from agent.solver.shortlist.search import scores
from agent.solver.shortlist.suppliers import Suppliers
from agent.tools.signatures import signatures
from agent.tools.tool import CallContext, Parameter, Tool
from agent.values import Json
from agent.words import stems

FIND_TOOLS = "find_tools"
MOST_TOKENS = 13_500  # for the signatures and the index together. More would cost each task, and show little more
IN_FULL = 22  # the best tools, whose arguments are explained too
FOUND, SUPPLIED, RUNS_RECALLED = 8, 25, 100
# A search gives its best tool the score 1.
SUPPLIER_SHARE, NAMED_LIST, USED_BEFORE, USED_FOR_THE_LIKE = 0.9, 0.2, 0.1, 0.5


def shortlist(execution: Execution, brief: Brief) -> list[Tool]:
    """The tools to show, the likeliest first. Code may call the others all the same."""
    toolbox, threshold = execution.toolbox, config().advanced_features.shortlisting_tool_threshold
    tools = [tool for tool in toolbox.tools.values() if tool.name != FIND_TOOLS]
    served = [tool for tool in tools if tool.server]
    # A server may have come or gone while the run waited.
    if len(tools) <= threshold and not execution.journal.upcoming(Step.Kind.DECISION, "shortlist"):
        return tools
    always = [*(tool for tool in tools if not tool.server), finder := _finder(served)]

    def choose() -> list[str]:
        return [tool.name for tool in _fitting(always, _ranked(execution.run, brief, served), needs_help())]

    names = execution.journal.decide("shortlist", choose)
    execution.toolbox = replace(toolbox, tools={**toolbox.tools, FIND_TOOLS: finder})
    return [*always, *(toolbox.tools[name] for name in names if name in toolbox.tools and toolbox.tools[name].server)]


def in_full(shown: Sequence[Tool]) -> int | None:
    """How many of the shown tools have their arguments explained: all, unless they are a shortlist."""
    return next((at + 1 + IN_FULL for at, tool in enumerate(shown) if tool.name == FIND_TOOLS), None)


def room_for_tools() -> int:
    """In characters. The local model reads a few dozen tokens a second, so it gets less than would fit."""
    return min(context_tokens() // (6 if uses_local_model() else 3), MOST_TOKENS) * CHARACTERS_A_TOKEN


def _ranked(run: Run, brief: Brief, tools: Sequence[Tool]) -> list[Tool]:
    found, suppliers = scores(brief.task, tools), Suppliers(tools)
    if brief.history:  # a follow-up may not name its subject
        earlier = scores(" ".join(turn.task for turn in brief.history[-3:]), tools)
        found = {name: max(score, earlier[name] * SUPPLIER_SHARE) for name, score in found.items()}
    for name in {tool.name for tool in suppliers.named_in(brief.task)}:
        found[name] += NAMED_LIST
    for name, weight in _used_before(run, brief).items():
        found[name] = found.get(name, 0) + weight
    for tool in sorted(tools, key=lambda tool: -found[tool.name])[:SUPPLIED]:
        for supplier in suppliers.of(tool):
            found[supplier.name] = max(found[supplier.name], found[tool.name] * SUPPLIER_SHARE)
    return sorted(tools, key=lambda tool: -found[tool.name])


def _used_before(run: Run, brief: Brief) -> dict[str, float]:
    """What a tool gains from the code that the model is shown, and from the user's own runs and replays."""
    weights, wanted = defaultdict[str, float](float), stems(brief.task)
    recent = Run.objects.filter(owner=run.owner_id, status=Run.Status.SUCCEEDED).values_list("pk", "task")
    tasks = dict(recent[:RUNS_RECALLED])
    calls = Step.objects.filter(run__in=tasks, kind=Step.Kind.CALL, error="").order_by().values_list("run", "name")
    for run_id, name in calls.distinct():
        words = stems(tasks[run_id])
        weights[name] = max(
            weights[name], USED_BEFORE + USED_FOR_THE_LIKE * len(words & wanted) / (len(words | wanted) or 1)
        )
    for code in [*(each.code for each in brief.functions), *(turn.code for turn in brief.history[-3:])]:
        weights |= dict.fromkeys(re.findall(r"(\w+)\(", code), USED_FOR_THE_LIKE)
    needed = [*brief.writes_done, *(brief.precedent.calls if brief.precedent else ())]
    return weights | {call.tool: 2.0 for call in needed}


def _fitting(always: list[Tool], ranked: list[Tool], terse: bool) -> list[Tool]:
    room = room_for_tools()
    room -= 0 if terse else min(sum(len(tool.name) + 1 for tool in ranked), room // 4)  # for the index

    def size(count: int) -> int:
        return sum(len(line) + 1 for line in signatures([*always, *ranked[:count]], terse, in_full(always)))

    return ranked[: max(bisect_right(range(1, min(len(ranked), room // 100) + 1), room, key=size), 3)]


def _finder(tools: Sequence[Tool]) -> Tool:
    def find(arguments: dict[str, Json], _: CallContext) -> str:
        query = str(arguments["query"])
        if not (chosen := [tool for tool in tools if tool.name in re.findall(r"\w+", query)]):
            found = scores(query, tools)
            chosen = sorted(tools, key=lambda tool: -found[tool.name])[:FOUND]
        return "\n".join(signatures(chosen))

    text = {"type": "string"}
    about = "Describes any functions in full. Give their names, or words to search by. Print the reply."
    return Tool(FIND_TOOLS, about, (Parameter("query", text, required=True),), text, False, find)
