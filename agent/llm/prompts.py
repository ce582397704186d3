"""Prompts are template files beside the package that uses them. An undefined name is an error."""

import json
import re
from functools import cache
from textwrap import dedent

import jinja2

from agent.values import Json

FENCED = re.compile(r"```[ \t]*(?:python3?|py)[ \t]*\r?\n(.*?)(?:^[ \t]*```|```\s*\Z|\Z)", re.DOTALL | re.I | re.M)
BARE_FENCE = re.compile(r"\A[^`]*```[ \t]*\r?\n(.*?)(?:^[ \t]*```|\Z)", re.DOTALL | re.MULTILINE)


def render(package: str, name: str, **values: object) -> str:
    """Fill `<package>/prompts/<name>.jinja`."""
    return _environment(package).get_template(f"{name}.jinja").render(values).strip()


def code_in(reply: str) -> str:
    """The first fenced Python block of a model's reply, or nothing."""
    found = FENCED.search(reply) or BARE_FENCE.search(reply)
    return dedent(found[1]).strip() if found else ""


def object_in(reply: str) -> dict[str, Json]:
    """The JSON object of a reply, which prose or a fence may surround, or an empty one."""
    try:
        return json.JSONDecoder().raw_decode(reply, reply.index("{"))[0]
    except (ValueError, RecursionError):
        return {}


def strict_schema(**fields: Json) -> Json:
    """The schema of a reply that has exactly these fields."""
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


@cache
def _environment(package: str) -> jinja2.Environment:
    loader = jinja2.PackageLoader(package, "prompts")
    return jinja2.Environment(loader=loader, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True)
