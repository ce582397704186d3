"""What recognising a task comes to."""

from dataclasses import dataclass

from agent.values import Json


@dataclass(frozen=True)
class Use:
    """One flow, for a task or for one part of a chain."""

    flow_id: int
    flow: str
    version_id: int
    task: str
    arguments: dict[str, Json]


@dataclass(frozen=True)
class Match:
    decision: str  # replay, confirm or none
    reason: str  # for the user
    uses: tuple[Use, ...] = ()


@dataclass(frozen=True)
class Suggestion:
    flow_id: int
    flow: str
    pattern: str
    description: str
