"""What a tool is, whatever serves it."""

import difflib
import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from agent.values import Json, to_json

Schema = dict[str, Any]
Shape = Literal["", "list", "record", "text"]
ASK_MODEL, ASK_MODEL_EACH = MODEL_TOOLS = "ask_model", "ask_model_each"


class ToolError(Exception):
    """The service answered and refused, so a write was not made. The message is safe to show and to store."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after: float | None = None


class ToolUnavailable(ToolError):
    """The service is down, overloaded or refuses our credentials. The call itself may be fine, and was not made."""


class OutcomeUnknown(ToolError):
    """A write was sent, and nothing shows whether it took effect."""


@dataclass(frozen=True)
class Parameter:
    name: str
    schema: Schema = field(default_factory=dict)  # JSON Schema without references
    required: bool = False
    paging: bool = False  # accepted, but hidden from the model, since the tool fills it in, as for paging
    identifies: bool = False  # it says which record a call is about, as an id in a path does
    in_path: bool = False  # then it says so together with the others there


@dataclass(frozen=True)
class CallContext:
    """What a call is made for, beyond its arguments."""

    user_id: int | None = None
    deadline: float = math.inf  # on the monotonic clock. A tool brings it forward to its own time limit
    idempotency_key: str = ""  # of a write; the same whenever that write is sent again
    shape: Shape = (
        ""  # for code that was written for a plain list, a wrapper or unparsed text, where it could be either
    )

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def within(self, seconds: float) -> "CallContext":
        return replace(self, deadline=min(self.deadline, time.monotonic() + seconds))


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: tuple[Parameter, ...]
    returns: Schema  # of what `invoke` returns, so a paged list is an array; empty if unknown
    writes: bool
    perform: Callable[[dict[str, Json], CallContext], Json] = field(repr=False, compare=False)
    server: str = ""  # empty for the built-in tools
    returns_learned: bool = False  # `returns` comes from replies, because the description has no shape
    per_user: bool = False  # it acts with its user's own account, and not with one that all share
    takes_more: bool = False  # its schema allows arguments that it does not name
    path: str = ""  # of an HTTP operation
    tags: tuple[str, ...] = ()

    @property
    def item_fields(self) -> Mapping[str, Schema]:
        """The fields of the records that it lists; empty if it gives no list of records."""
        items = self.returns.get("items")
        return items.get("properties", {}) if isinstance(items, dict) else {}

    def invoke(self, arguments: dict[str, Json], context: CallContext | None = None) -> Json:
        return self.perform(arguments, context or CallContext())

    def record_of(self, arguments: Mapping[str, Json]) -> dict[str, Json]:
        """The arguments that say which record a call touches."""
        return {each.name: arguments.get(each.name) for each in self.parameters if each.identifies}

    def bind(self, positional: Sequence[object], keywords: Mapping[str, object]) -> dict[str, Json]:
        """Name a call's arguments. A call that does not fit raises TypeError, worded for whoever wrote it."""
        names = [parameter.name for parameter in self.parameters if not parameter.paging]
        if len(positional) > len(names):
            raise TypeError(f"{self.name}() takes these arguments only: {', '.join(names) or 'none'}")
        arguments = dict(zip(names, positional, strict=False))
        known = {parameter.name for parameter in self.parameters}
        for name, value in keywords.items():
            if name in arguments:
                raise TypeError(f"{self.name}() got two values for {name!r}")
            if name not in known and not self.takes_more:
                nearest = difflib.get_close_matches(name, names, 1, cutoff=0.8)
                advice = f"Did you mean {nearest[0]!r}?" if nearest else f"It takes: {', '.join(names) or 'nothing'}."
                raise TypeError(f"{self.name}() has no argument {name!r}. {advice}")
            arguments[name] = value
        missing = [p.name for p in self.parameters if p.required and not p.paging and p.name not in arguments]
        if missing:
            raise TypeError(f"{self.name}() needs {', '.join(missing)}")
        return to_json(arguments)


@dataclass(frozen=True)
class Toolbox:
    """The tools that one user may call."""

    tools: Mapping[str, Tool]
    outages: Mapping[str, str] = field(default_factory=dict)  # server name → why its tools are missing
    withheld: frozenset[str] = frozenset()  # tools that exist, but not for this user
    instructions: Mapping[str, str] = field(default_factory=dict)  # server name → how it says its tools are used
    user_id: int = 0
    unconnected: frozenset[str] = frozenset()  # servers that need an account of the user's own, and have none

    def needs_account(self, tool_name: str) -> str | None:
        """The server that the user has to connect before this can be called."""
        if tool := self.tools.get(tool_name):
            return tool.server if tool.server in self.unconnected else None
        return next((name for name in self.unconnected & self.outages.keys() if tool_name.startswith(f"{name}_")), None)

    def outage_of(self, tool_name: str) -> str | None:
        """Why a tool is missing, if that is because its server is down."""
        return next((why for server, why in self.outages.items() if tool_name.startswith(f"{server}_")), None)
