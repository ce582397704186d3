"""What code did, as plain records: the evidence that flows are made from and that memory learns from."""

from collections.abc import Iterable
from dataclasses import dataclass

from agent.clock import Moment
from agent.values import Json, canonical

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
