"""What code did, as plain records: the evidence that flows are made from and that memory learns from."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from agent.clock import Moment
from agent.values import Json, canonical, shorten

MARK = re.compile(r"dry-run-\d|(?<!\d)77000\d{5}(?!\d)", re.IGNORECASE)  # a dry run's ids, for those of a write
LISTED_CALLS = 20
AGENT, FLOW = "agent", "flow"  # whose a block of code is


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict[str, Json]
    reply: Json = None
    writes: bool = False
    error: str = ""
    status: int | None = None  # of a failed HTTP call
    outage: bool = False  # the error lay with the service, not with the call
    retry_after: float | None = None  # the seconds that a busy service asked for
    stand_in: bool = False  # the reply is made up, in a dry run, or missing
    repeated: bool = False  # the reply is that of an earlier, equal write

    @property
    def key(self) -> tuple[str, str]:
        return self.tool, canonical(self.arguments)

    @property
    def shown(self) -> dict[str, Json]:
        """As a question lists it."""
        return {"tool": self.tool, "arguments": self.arguments}

    def __str__(self) -> str:
        return f"{self.tool}({', '.join(f'{name}={value!r}' for name, value in self.arguments.items())})"


@dataclass(frozen=True)
class Block:
    code: str
    calls: tuple[Call, ...] = ()
    output: str = ""
    error: str = ""
    line: int | None = None  # of the top-level statement that failed; None if the block left nothing behind


@dataclass(frozen=True)
class Trace:
    """How one task was solved."""

    task: str
    blocks: tuple[Block, ...]
    result: Json
    moment: Moment

    @property
    def calls(self) -> list[Call]:
        return [call for block in self.blocks for call in block.calls]


def writes_made(calls: Iterable[Call]) -> list[Call]:
    return [call for call in calls if call.writes and not call.error and not call.repeated]


def listed(calls: Sequence[Call]) -> list[str]:
    more = [f"and {len(calls) - LISTED_CALLS:,} more"] * (len(calls) > LISTED_CALLS)
    return [shorten(str(call), 300) for call in calls[:LISTED_CALLS]] + more


def is_marked(value: Json) -> bool:
    return bool(MARK.search(json.dumps(value)))
