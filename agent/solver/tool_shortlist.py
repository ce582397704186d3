"""Above a threshold the model sees only the tools that suit its task, and can search the rest with find_tools."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from agent.config import config
from agent.llm import embeddings
from agent.models import Step
from agent.runs.assignment import Brief
from agent.runs.execution import Execution
from agent.tools.signatures import signatures
from agent.tools.tool import CallContext, Parameter, Tool
from agent.values import Json
from agent.words import stems

FIND_TOOLS = "find_tools"
SHORTLISTED, FOUND = 12, 6
MEANING_WEIGHT = 1.5
_vectors: dict[tuple[str, str], embeddings.Vectors] = {}


def shortlist(execution: Execution, brief: Brief) -> list[Tool]:
    """The tools to show. Code may call the others all the same."""
    toolbox, threshold = execution.toolbox, config().advanced_features.shortlisting_tool_threshold
    tools = [tool for tool in toolbox.tools.values() if tool.name != FIND_TOOLS]
    served = [tool for tool in tools if tool.server]
    # A server may have come or gone while the run waited.
    if len(tools) <= threshold and not execution.journal.upcoming(Step.Kind.DECISION, "shortlist"):
        return tools

    def choose() -> list[str]:
        used = [call.tool for call in (*brief.writes_done, *(brief.precedent.calls if brief.precedent else ()))]
        query = " ".join([*(turn.task for turn in brief.history[-1:]), brief.task])
        best = ranked(query, served)[: min(SHORTLISTED, threshold)]
        return list(dict.fromkeys([*used, *(tool.name for tool in best)]))

    names, finder = execution.journal.decide("shortlist", choose), _finder(served)
    execution.toolbox = replace(toolbox, tools={**toolbox.tools, FIND_TOOLS: finder})
    chosen = [toolbox.tools[name] for name in names if name in toolbox.tools and toolbox.tools[name].server]
    return [*(tool for tool in tools if not tool.server), finder, *chosen]


def ranked(query: str, tools: Sequence[Tool]) -> list[Tool]:
    """Best first: by the rare words that a tool shares with the query, and by meaning once that model is loaded."""
    if not tools:
        return []
    wanted = stems(query)
    named = [stems(tool.name) for tool in tools]
    described = [name | stems(tool.description[:300]) for name, tool in zip(named, tools, strict=True)]
    rarity = {stem: math.log(1 + len(tools) / n) for stem, n in Counter(s for d in described for s in d).items()}
    by_words = [
        sum(rarity[stem] * (2 if stem in name else 1) for stem in wanted & words) / math.sqrt(2 + len(name - wanted))
        for name, words in zip(named, described, strict=True)
    ]
    best = max(by_words) or 1
    scores = [
        words / best + MEANING_WEIGHT * meaning for words, meaning in zip(by_words, _meaning(query, tools), strict=True)
    ]
    return [tools[index] for index in sorted(range(len(tools)), key=lambda index: -scores[index])]


def _meaning(query: str, tools: Sequence[Tool]) -> list[float]:
    model = embeddings.model_name()
    keys = [(model, f"{tool.name.replace('_', ' ')}: {tool.description[:100]}") for tool in tools]
    new = [key for key in keys if key not in _vectors]
    try:
        asked, *vectors = embeddings.embed([query, *(text for _, text in new)], wait=0)
    except embeddings.EmbeddingsUnavailable:
        return [0.0] * len(tools)
    _vectors.update(zip(new, vectors, strict=True))
    return [float(_vectors[key] @ asked) for key in keys]


def _finder(tools: Sequence[Tool]) -> Tool:
    def find(arguments: dict[str, Json], _: CallContext) -> str:
        query = str(arguments["query"])
        named = [tool for tool in tools if tool.name in re.findall(r"\w+", query)]
        return "\n".join(signatures(named or ranked(query, tools)[:FOUND]))

    text = {"type": "string"}
    return Tool(
        FIND_TOOLS,
        f"Describes others of the {len(tools):,} functions. Give their names, or words to search by. Print the reply.",
        (Parameter("query", text, required=True),),
        text,
        False,
        find,
    )
