from dataclasses import dataclass


@dataclass(frozen=True)
class Tip:
    """A guideline that has yet to be compared with those that are kept."""

    content: str
    trigger: str = ""
    rationale: str = ""
    category: str = "strategy"
    stage: str = ""
    tools: tuple[str, ...] = ()
    subject: str = ""  # the mistake that it mends, where a program found it
