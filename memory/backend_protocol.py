"""What memory asks of a backend. Any method may raise or hang: callers go on without it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

import numpy as np

from agent.llm import embeddings
from memory.models import Erasure, Guideline, Namespace, Trajectory

CANDIDATES = 32  # of one search, before stage, tools and the floor are applied
TRIGGER_WEIGHT = 2
LOADING_SECONDS = 5  # that indexing waits for the embedding model


@dataclass(frozen=True)
class Hit:
    id: int
    content: str
    score: float  # cosine similarity to the task
    stage: str
    tools: tuple[str, ...]
    pinned: bool
    support: int
    learned: bool
    worded_at: datetime
    for_any_task: bool
    in_place_of: str = ""  # the content of one that conflicts with it, and is left out


class Backend(Protocol):
    def prepare(self) -> None:
        """Do now what is slow the first time, so that the first task does not go without guidelines."""

    def search(self, task: str, namespaces: Sequence[Namespace], seconds: float) -> list[Hit]:
        """The active guidelines nearest to a task. The caller waits no longer than `seconds`."""

    def index(self, guidelines: Sequence[Guideline]) -> None:
        """Make the active ones findable as they now read, and the others not."""

    def learn(self, trajectory: Trajectory, keep_going: Callable[[], None]) -> str:
        """Draw guidelines from a trajectory, and say what came of it. `keep_going` raises to interrupt."""

    def erase(self, erasure: Erasure) -> None:
        """Drop what is held of a deleted namespace, guideline or trajectory."""


def hits_of(scores: dict[int, float], namespaces: Sequence[Namespace]) -> list[Hit]:
    """The database has the last word, since an index may lag behind it. What is for any task is always found."""
    allowed = {namespace.pk for namespace in namespaces}
    general = Guideline.objects.filter(namespace__in=allowed, category=Guideline.Category.PREFERENCE, trigger="")
    found = [*Guideline.objects.filter(pk__in=scores).order_by(), *general.exclude(pk__in=scores)[:CANDIDATES]]
    return [
        Hit(
            each.pk,
            each.content,
            scores.get(each.pk, 0),
            each.stage,
            tuple(each.tools),
            each.pinned,
            each.support,
            learned=each.learned,
            worded_at=each.on_trial_since,
            for_any_task=each.category == Guideline.Category.PREFERENCE and not each.trigger,
        )
        for each in found
        if each.namespace_id in allowed and each.status == Guideline.Status.ACTIVE
    ]


def best_scores(found: Iterable[tuple[int, float]]) -> dict[int, float]:
    """A guideline is as near as the nearest of its triggers."""
    return dict(sorted(found, key=lambda pair: pair[1]))


def vectors_of(guidelines: Sequence[Guideline]) -> list[tuple[Guideline, embeddings.Vectors]]:
    """One for each trigger of each. A task reads more like a trigger than like advice, so the trigger counts more."""
    if not (lines := [(guideline, trigger) for guideline in guidelines for trigger in guideline.triggers]):
        return []
    both = embeddings.embed([text for each, trigger in lines for text in (trigger, each.content)], LOADING_SECONDS)
    mixed = TRIGGER_WEIGHT * both[::2] + both[1::2]
    mixed /= np.linalg.norm(mixed, axis=1, keepdims=True)
    return [(guideline, vector) for (guideline, _), vector in zip(lines, mixed, strict=True)]
