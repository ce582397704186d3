"""Type-check a flow's code against the signatures of its tools."""

import re
from collections.abc import Iterable

from agent.sandbox import interpreter
from agent.sandbox.prelude import HELPERS
from agent.tools.tool import Parameter, Tool

# Services take 7 for "7" in a path or a query, so a text argument takes a number too.
TYPES = {"integer": "int | float", "number": "int | float", "boolean": "bool", "string": "str | int | float"}
# Code that runs well draws these from the checker: it cannot know that a search found something.
PEDANTIC = re.compile(r"\bNone\b|no-matching-overload|possibly-|warning\[")


def type_problems(code: str, tools: Iterable[Tool], flows: Iterable[str]) -> list[str]:
    stubs = ["from typing import Any", *map(_stub, tools)]
    stubs += [f"def {name}(*args: Any, **kwargs: Any) -> Any: ..." for name in [*flows, *HELPERS]]
    stubs.append("def next(items: Any, default: Any = ...) -> Any: ...")
    lines = interpreter.type_errors(code, "\n".join(stubs)).splitlines()
    return [re.sub(r":\d+: error\[[\w-]+\]", ":", line) for line in lines if line and not PEDANTIC.search(line)]


def _stub(tool: Tool) -> str:
    required_first = sorted(tool.parameters, key=lambda parameter: parameter.paging or not parameter.required)
    declarations = [*map(_declaration, required_first), *["**more_: Any"] * tool.takes_more]
    return f"def {tool.name}({', '.join(declarations)}) -> Any: ..."


def _declaration(parameter: Parameter) -> str:
    kind = TYPES.get(str(parameter.schema.get("type")), "Any")
    return f"{parameter.name}: {kind}" + ("" if parameter.required and not parameter.paging else " = ...")
