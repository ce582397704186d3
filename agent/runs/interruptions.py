"""The ways in which a run stops early. They pass outside the sandbox, where no `except` can swallow them."""

from datetime import datetime

from agent.background import Queue
from agent.values import Json


class Interruption(Exception):
    """The run does not go on in this worker, though nothing failed."""


class Waiting(Interruption):
    def __init__(self, question: dict[str, Json]) -> None:
        self.question = question


class Handover(Interruption):
    def __init__(self, queue: Queue) -> None:
        self.queue = queue


class Postponed(Interruption):
    def __init__(self, until: datetime) -> None:
        self.until = until


class Declined(Interruption):
    """A person said no. Ends the run as cancelled."""


class LeaseLost(Interruption):
    """The run was cancelled, or given to another worker."""
