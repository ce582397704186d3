"""What memory asks of a backend. Any method may raise or hang: callers go on without it."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from agent.llm import embeddings
from memory.models import Guideline, Namespace, Trajectory

CANDIDATES = 32  # of one search, before stage, tools and the floor are applied
TRIGGER_WEIGHT = 2
LOADING_SECONDS = 5  # that indexing waits for the embedding model


@dataclass(frozen=True)
class Hit:
    id: int | str  # a text for a guideline that Evolve holds
    content: str
    score: float  # cosine similarity to the task
    stage: str = ""
    tools: tuple[str, ...] = ()
    pinned: bool = False
    support: int = 1
    learned: bool = True


class Backend(Protocol):
    name: str  # of the index that `index` writes to

    def prepare(self) -> None:
        """Do now what is slow the first time, so that the first task does not go without guidelines."""

    def search(self, task: str, namespaces: Sequence[Namespace], seconds: float) -> list[Hit]:
        """The active guidelines nearest to a task. The caller waits no longer than `seconds`."""

    def index(self, guidelines: Sequence[Guideline]) -> None:
        """Make the active ones findable as they now read, and the others not."""

    def learn(self, trajectory: Trajectory, keep_going: Callable[[], None]) -> str:
        """Draw guidelines from a trajectory, and say what came of it. `keep_going` raises to interrupt."""

    def erase(self, namespace_key: uuid.UUID | None, guideline_id: int | None) -> None:
        """Drop what is held of a deleted namespace or guideline."""


def hits_of(scores: dict[int, float], namespaces: Sequence[Namespace]) -> list[Hit]:
    """The database has the last word, since an index may lag behind it."""
    fields = ("pk", "content", "stage", "tools", "pinned", "support", "learned", "namespace", "status")
    allowed = {namespace.pk for namespace in namespaces}
    return [
        Hit(pk, content, scores[pk], stage, tuple(tools), pinned, support, learned)
        for pk, content, stage, tools, pinned, support, learned, namespace, status in (
            Guideline.objects.filter(pk__in=scores).order_by().values_list(*fields)
        )
        if namespace in allowed and status == Guideline.Status.ACTIVE
    ]


def vectors_of(texts: Sequence[tuple[str, str]], wait: float = LOADING_SECONDS) -> embeddings.Vectors:
    """For each trigger and content. A task reads more like a trigger than like advice, so the trigger counts more."""
    if not texts:
        return np.empty((0, 0), np.float32)
    both = embeddings.embed([text for trigger, content in texts for text in (trigger or content, content)], wait)
    mixed = TRIGGER_WEIGHT * both[::2] + both[1::2]
    return mixed / np.linalg.norm(mixed, axis=1, keepdims=True)
