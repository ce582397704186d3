"""What recognising a task comes to."""

from dataclasses import dataclass

from flows.replay.replay import Use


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
