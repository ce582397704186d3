"""Find the guidelines for a task, within a deadline. Whatever goes wrong, the task goes on without them."""

import logging
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache
from typing import NotRequired, TypedDict, TypeVar

from django.contrib.auth.models import User
from django.db import close_old_connections

from agent.config import config
from agent.words import stems
from memory.backend_protocol import Hit
from memory.backends.choice import backend
from memory.namespaces import recalled_for
from memory.recall.rivals import without_rivals

log = logging.getLogger(__name__)

MOST_IN_A_PROMPT = 4
CHARACTERS_PER_TOKEN = 3  # on the safe side, since guidelines hold code
NAMES_ITS_TOOL, NAMES_ONLY_OTHERS = 0.1, -0.2  # added to the similarity
BEHIND_THE_BEST = 0.2  # a learned guideline that far behind is about something else, and would distract

Found = TypeVar("Found")

_threads = ThreadPoolExecutor(8, thread_name_prefix="recall")


class Recalled(TypedDict):
    id: int
    content: str
    stage: str
    in_place_of: NotRequired[str]


def memory_applies() -> bool:
    return config().memory_enabled and (config().advanced_features.lite_mode or not config().evolve.lite_mode_only)


def recall(user: User, task: str, tools: Collection[str]) -> list[Recalled]:
    """What each stage that will run is to be told."""

    def search(seconds: float) -> list[Recalled]:
        hits = backend().search(task, recalled_for(user), seconds)
        chosen = {stage: within_budget(relevant(hits, task, stage, tools)) for stage in _running_stages()}
        return [_recalled(hit, stage) for stage, told in chosen.items() for hit in told]

    return in_time(search, config().memory.recall_seconds)


def in_time(search: Callable[[float], list[Found]], seconds: float) -> list[Found]:
    """`search` is given the seconds that are left."""
    deadline = time.monotonic() + seconds

    def work() -> list[Found]:
        close_old_connections()
        return search(max(0.0, deadline - time.monotonic()))

    searching = _threads.submit(work)
    try:
        return searching.result(seconds)
    except TimeoutError:
        searching.cancel()
        log.warning("Memory did not answer within memory.recall_seconds, so the task goes on without it")
    except Exception as error:
        log.warning("Memory failed, so the task goes on without it: %s", error)
    return []


def relevant(
    hits: Iterable[Hit], task: str, stage: str = "", tools: Collection[str] | None = None, most: int = 12
) -> list[Hit]:
    """The best, and those for any task. Without a stage or tools, those are not asked about."""
    words, hits = stems(task), list(hits)
    names_some = any(hit.tools for hit in hits) and _names_one(words, tools or ())

    def adjusted(hit: Hit) -> Hit:
        """A task about novels reads much like one about poems, but may need nothing of that tool."""
        astray = names_some and hit.learned and hit.tools
        change = NAMES_ITS_TOOL if _names_one(words, hit.tools) else NAMES_ONLY_OTHERS if astray else 0
        return replace(hit, score=min(1.0, hit.score + change))

    fitting = [
        adjusted(hit)
        for hit in hits
        if _is_for(hit, stage) and (tools is None or not hit.tools or any(tool in tools for tool in hit.tools))
    ]
    close = [hit for hit in fitting if hit.for_any_task or hit.score >= config().memory.relevance_floor]
    close.sort(key=lambda hit: (not hit.pinned, -round(hit.score, 2), -hit.support))
    first: dict[str, Hit] = {}  # two namespaces may say the same
    for hit in close:
        first.setdefault(hit.content, hit)
    return without_rivals([hit for place, hit in enumerate(first.values()) if place < most or hit.for_any_task])


def within_budget(hits: Sequence[Hit]) -> list[Hit]:
    best = max((hit.score for hit in hits), default=0)
    chosen, room = list[Hit](), config().memory.recall_tokens * CHARACTERS_PER_TOKEN
    for hit in hits:
        near = hit.pinned or not hit.learned or hit.score >= best - BEHIND_THE_BEST
        if near and len(hit.content) <= room and (hit.for_any_task or len(chosen) < MOST_IN_A_PROMPT):
            chosen.append(hit)
            room -= len(hit.content)
    return chosen


def by_stage(recalled: Iterable[Recalled]) -> dict[str, list[str]]:
    told: dict[str, list[str]] = {}
    for each in recalled:
        told.setdefault(each["stage"], []).append(each["content"])
    return told


def once_each(recalled: Iterable[Recalled]) -> list[Recalled]:
    first: dict[int, Recalled] = {}
    for each in recalled:
        first.setdefault(each["id"], each)
    return list(first.values())


def _recalled(hit: Hit, stage: str) -> Recalled:
    recalled = Recalled(id=hit.id, content=hit.content, stage=stage)
    if hit.in_place_of:
        recalled["in_place_of"] = hit.in_place_of
    return recalled


def _running_stages() -> list[str]:
    if config().advanced_features.lite_mode:
        return ["lite"]
    answering = ["final_answer"] if config().features.cuga_mode in ("balanced", "accurate") else []
    return ["code_agent", "code_planner", "api_shortlist", "task_decomposition", "task_analyzer", *answering]


def _is_for(hit: Hit, stage: str) -> bool:
    """The lite loop does the work of every stage but the last."""
    return not stage or hit.stage in ("", stage) or (stage == "lite" and hit.stage != "final_answer")


def _names_one(words: set[str], tools: Iterable[str]) -> bool:
    return any(words & _subject(tool) for tool in tools)


@lru_cache(maxsize=8192)
def _subject(tool: str) -> set[str]:
    return stems(tool.partition("_")[2])
