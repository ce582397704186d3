"""Code that gives an argument a value which its description does not list is sent back once, before it runs.

Many services ignore such a value, and answer with every record. It is not refused, since descriptions have gaps.
"""

import ast
from collections.abc import Iterator, Mapping
from contextlib import suppress

from agent.runs.assignment import Attempt
from agent.sandbox.cpython_shims import UNPARSABLE
from agent.tools.tool import Tool
from agent.values import preview

SENT_BACK = "Nothing ran, because the service may ignore a value that it does not know."
ADVICE = "Use a listed value, or leave the argument out and filter in code."


def objection_to(code: str, tools: Mapping[str, Tool], attempt: Attempt) -> str:
    if any(SENT_BACK in told for told in attempt.told):
        return ""
    found = list(dict.fromkeys(_unlisted(code, tools)))
    return " ".join([SENT_BACK, *found, ADVICE]) if found else ""


def _unlisted(code: str, tools: Mapping[str, Tool]) -> Iterator[str]:
    with suppress(*UNPARSABLE):
        for node in ast.walk(ast.parse(code)):
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in tools:
                listed = {each.name: each.schema.get("enum") for each in tools[node.func.id].parameters}
                for given in node.keywords:
                    value, choices = getattr(given.value, "value", None), listed.get(given.arg or "")
                    if choices and isinstance(value, str) and not _is_listed(value, choices):
                        yield f"{given.arg} takes {preview(choices, 400)}, and not {preview(value, 80)}."


def _is_listed(value: str, choices: list[object]) -> bool:
    """In any letter case, which a service corrects or refuses. Several may be joined by commas."""
    known = {str(choice).lower() for choice in choices}
    return value.lower() in known or {*value.lower().split(",")} <= known
