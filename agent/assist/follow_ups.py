"""A small model builds on whatever it is shown, so a task that stands on its own is shown no history."""

import re
from collections.abc import Iterable

from agent.tools.tool import Tool
from agent.words import stems

REFERS_BACK = re.compile(
    r"^\W*(now|and|only|just|then|also|no|always|never|what about|how about|same)\b"
    r"|\b(those|these|them|that one|the (same|previous|above)|instead|again|wrong|mean[st]?|(that|the) (list|result))\b"
    r"|^(\W*\w+){0,3}\W+(it|its|their|his|her|that|this)\b|\b(it|that|this)\W*$|\b(that|this) \w+\W*$",
    re.I,
)


def is_follow_up(task: str, tools: Iterable[Tool]) -> bool:
    """False only for a task that names something that a service holds, and points at nothing earlier."""
    subjects = {stem for tool in tools if tool.server for stem in stems(tool.name)}
    return bool(REFERS_BACK.search(task)) or not subjects & stems(task)
