"""A tool that this product serves over MCP."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, get_origin

from django.contrib.auth.models import User
from pydantic import BaseModel, ValidationError, create_model

from agent.errors import Refused
from agent.values import Json

RETURNS: dict[object, dict[str, Json]] = {str: {"type": "string"}, list: {"type": "array"}}


@dataclass(frozen=True)
class Caller:
    user: User
    site: str  # the address under which the user opens our pages
    wanted: str | None = None  # the tool that is being called, where there is no need to list the others


@dataclass(frozen=True)
class ServedTool:
    name: str
    description: str
    schema: dict[str, Json]  # of the arguments
    # Runs in a web thread, and may raise Refused. An awaitable that it returns is awaited, holding no thread.
    call: Callable[[dict[str, Json]], Json]
    read_only: bool = False
    returns: dict[str, Json] | None = None  # the schema of a reply that is not an object, where that is known


def tool_of(method: Any, read_only: bool = False) -> ServedTool:
    """A typed method as a tool, with its docstring as the description."""
    model = _arguments_of(method.__func__)

    def call(arguments: dict[str, Json]) -> Json:
        try:
            checked = model.model_validate(arguments)
        except ValidationError as error:
            raise Refused(" ".join(f"{wrong['loc'][0]}: {wrong['msg']}." for wrong in error.errors())) from None
        return method(**dict(checked))

    returns = RETURNS.get(get_origin(kind := inspect.signature(method).return_annotation) or kind)
    return ServedTool(method.__name__, inspect.getdoc(method) or "", _schema_of(model), call, read_only, returns)


@cache
def _arguments_of(function: Callable[..., Json]) -> type[BaseModel]:
    _, *parameters = inspect.signature(function).parameters.values()
    fields: dict[str, Any] = {p.name: (p.annotation, ... if p.default is p.empty else p.default) for p in parameters}
    return create_model(function.__name__, **fields)


@cache
def _schema_of(model: type[BaseModel]) -> dict[str, Json]:
    return model.model_json_schema()
