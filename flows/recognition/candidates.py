"""The few flows that a task may concern, and how close in meaning two texts are."""

from collections.abc import Sequence
from concurrent.futures import wait
from functools import cache, lru_cache

from django.contrib.auth.models import User

from agent.llm import embeddings
from flows.language.matching import Task
from flows.recognition.index import Entry, view_for

LOADING_SECONDS = 2
CACHED_TEXTS = 4096


def nearby(user: User, task: Task, limit: int) -> list[tuple[float, Entry]]:
    """Each with the share of its words that the task has, the greatest first."""
    stems = [word.stem for word in task.words if not word.optional]
    with view_for(user) as view:
        found = sorted((pair for shelf in view.shelves for pair in shelf.near(stems, limit)), key=lambda pair: -pair[0])
        shares = {entry.flow_id: share for share, entry in reversed(found)}
        return [(shares[entry.flow_id], entry) for entry in view.of(entry for _, entry in found)[:limit]]


def likeness(task: str, texts: Sequence[str]) -> list[float] | None:
    """Cosines between embeddings; nothing while the model is unavailable."""
    model = embeddings.model_name()
    _await_loading(model)
    try:
        return [float(_vector(model, task) @ _vector(model, text)) for text in texts]
    except embeddings.EmbeddingsUnavailable:
        return None


@cache
def _await_loading(model: str) -> None:
    """Once only, so that a long download holds up no more than one task."""
    wait([embeddings.preload()], LOADING_SECONDS)


@lru_cache(maxsize=CACHED_TEXTS)
def _vector(model: str, text: str) -> embeddings.Vectors:
    return embeddings.embed([text.encode(errors="replace").decode()], wait=0)[0]
