"""Prompts are template files beside the package that uses them. An undefined name is an error."""

import re
from functools import cache
from textwrap import dedent

import jinja2
import json_repair

from agent.values import Json

FENCED = re.compile(
    r"(?P<fence>`{3,})[ \t]*(?P<language>\w*)[ \t]*\r?\n(?P<code>.*?)"
    r"(?:(?P<closed>^[ \t]*(?P=fence)`*[ \t]*\r?$|(?P=fence)\s*\Z)|\Z)",
    re.DOTALL | re.MULTILINE,
)
PYTHON = ("python", "python3", "py")


def render(package: str, name: str, **values: object) -> str:
    """Fill `<package>/prompts/<name>.jinja`."""
    return _environment(package).get_template(f"{name}.jinja").render(values).strip()


def code_in(reply: str) -> str:
    """The one closed Python block of a reply. Of several, any may be a draft, so they give nothing."""
    blocks = [block for block in FENCED.finditer(reply) if block["language"].lower() in (*PYTHON, "")]
    return dedent(blocks[0]["code"]).strip() if len(blocks) == 1 and blocks[0]["closed"] else ""


def sole_code(reply: str) -> str:
    """The code of a reply that is nothing but one closed block, marked as Python."""
    block = FENCED.match(reply)
    return code_in(reply) if block and block.end() == len(reply) and block["language"].lower() in PYTHON else ""


def fenced(code: str) -> str:
    fence = max(["``", *re.findall("`+", code)], key=len) + "`"
    return f"{fence}python\n{code}\n{fence}"


def object_in(reply: str) -> dict[str, Json]:
    """The largest JSON object of a reply, or an empty one. An unfinished one is closed, so check `cut_off` first."""
    try:
        found = json_repair.loads(reply)
    except (ValueError, RecursionError):
        return {}
    objects = [each for each in (found if isinstance(found, list) else [found]) if isinstance(each, dict)]
    return max(objects, key=lambda each: len(str(each)), default={})


def strict_schema(**fields: Json) -> Json:
    """The schema of a reply that has exactly these fields."""
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


@cache
def _environment(package: str) -> jinja2.Environment:
    loader = jinja2.PackageLoader(package, "prompts")
    return jinja2.Environment(loader=loader, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True)
