"""What a task's words suggest without a model."""

import re
from collections.abc import Iterable

from agent.tools.tool import Tool
from agent.words import stems

FILE_NAME = re.compile(r"(?<![\w@./-])[\w./-]+\.(?:txt|csv|tsv|json|xlsx|md)\b", re.I)


OPENERS = re.compile(
    r"\?\s*$|^\W*(what|who|why|how|when|where|which|is|are|can|could|do|does|explain|define|describe|tell me|hi|hello"
    r"|hey|good (morning|afternoon|evening)|thanks?|help|translate|write)\b",
    re.I,
)


ABOUT_MEANING = re.compile(
    r"\b(what( is|'s) an? (?!list|total|count|sum)|what does .* (mean|stand for)|define\b|what can you do|who are you"
    r"|what (tools|functions) |how (do|can|should) (i|you)\b|difference between an? )",
    re.I,
)


ABOUT_OWN_DATA = re.compile(r"\b(our|my|we)\b", re.I)


ASKS_FOR_FIGURES = re.compile(r"\b(how (many|much)|top|total|latest|newest|biggest|largest|average|count)\b", re.I)


REFERS_BACK = re.compile(
    r"^\W*(now|and|only|just|then|also|what about|how about|same)\b"
    r"|\b(those|these|them|that one|the (same|previous|above)|instead|again|(that|the) (list|result))\b",
    re.I,
)


def needs_data(task: str, tools: Iterable[Tool]) -> bool:
    """Whether the task names a file, or something that a service holds."""
    if FILE_NAME.search(task):
        return True
    subjects = {stem for tool in tools if tool.server for stem in stems(tool.name)}
    if not subjects or ABOUT_MEANING.search(task):
        return False
    return bool(subjects & stems(task) or ABOUT_OWN_DATA.search(task))


def is_plain_question(task: str, tools: Iterable[Tool]) -> bool:
    """Whether words alone may answer it."""
    services = [tool for tool in tools if tool.server]
    figures = services and ASKS_FOR_FIGURES.search(task)
    return bool(OPENERS.search(task)) and not figures and not needs_data(task, services)


def is_follow_up(task: str, tools: Iterable[Tool]) -> bool:
    """False only for a task that plainly stands on its own."""
    if REFERS_BACK.search(task) or re.match(r"(\W*\w+){0,3}\W+(it|its|their|his|her|that|this)\b", task, re.I):
        return True
    return not needs_data(task, tools) or bool(re.search(r"\b(it|that|this)\W*$|\b(that|this) \w+\W*$", task, re.I))
