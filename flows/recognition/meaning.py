"""What the embedding model makes of words. While it is unavailable, no word is like any other."""

from collections.abc import Collection
from concurrent.futures import wait
from functools import cache, lru_cache

import numpy as np

from agent.llm import embeddings
from agent.llm.embeddings import Vectors
from flows.language.slots import Slot
from flows.language.words import words

LOADING_SECONDS = 5
CACHED_TEXTS = 2048
# Samples of words that pick things out, or say when and how, where a value would name something.
DESCRIPTIONS = [
    "new ones",
    "the rest",
    "the same",
    "everyone",
    "remaining",
    "previous",
    "latest",
    "largest",
    "slowest",
    "darkest",
    "expensive",
    "old",
    "young",
    "broken",
    "missing",
    "overdue",
    "unused",
    "tired",
    "starving",
    "needed",
    "usual",
    "different",
    "total",
    "again",
    "too",
    "back",
    "quickly",
    "gently",
    "immediately",
    "temporarily",
    "tomorrow",
    "soon",
    "weekly",
    "twice",
    "just",
]
MARGIN, PLAINLY = 0.17, 0.55  # of cosines


def model() -> str:
    """Its name once it has loaded, and nothing until then. Whatever is cached is cached under this."""
    _await_loading(name := embeddings.model_name())
    return name if (loading := embeddings.preload()).done() and not loading.exception() else ""


def likeness(text: str, others: Collection[str]) -> float:
    """The cosine to the nearest of some other texts."""
    return _likeness(name, text, frozenset(others)) if others and (name := model()) else 0


def describes(text: str, slot: Slot, well_known: bool) -> bool:
    """Whether a value, or its last word, is much nearer to a description than to the names that a slot was taught."""
    taught = list(slot.taught.values())[-10:]
    if slot.shape.prose or slot.shape.formal or len(text) < 3 or not taught:
        return False
    usual, margin = max(likeness(value, DESCRIPTIONS) for value in taught), MARGIN + 0.1 * well_known
    return usual < PLAINLY and any(
        likeness(each, DESCRIPTIONS) > max((likeness(each, taught) + usual) / 2 + margin, least)
        for each, least in {text.split()[-1]: PLAINLY, text: 0}.items()
    )


def in_context(text: str) -> Vectors:
    """A unit vector for each of a text's words, which reflects the words around it."""
    return _in_context(name, text) if (name := model()) else np.zeros((len(words(text)), 0), np.float32)


@lru_cache(maxsize=CACHED_TEXTS)
def _in_context(name: str, text: str) -> Vectors:
    (tokens,) = embeddings.embed_tokens([text.encode(errors="replace").decode()])
    starts, ends = np.array(tokens.spans).T
    pooled = np.array([tokens.vectors[(starts < word.end) & (ends > word.start)].sum(axis=0) for word in words(text)])
    return pooled / (np.linalg.norm(pooled, axis=-1, keepdims=True) + np.float32(1e-9))


@lru_cache(maxsize=8 * CACHED_TEXTS)
def _likeness(name: str, text: str, others: frozenset[str]) -> float:
    return max(float(_vector(name, text) @ _vector(name, other)) for other in others)


@cache
def _await_loading(name: str) -> None:
    """Once only, so that a long download holds up no more than one task."""
    wait([embeddings.preload()], LOADING_SECONDS)


@lru_cache(maxsize=8 * CACHED_TEXTS)
def _vector(name: str, text: str) -> Vectors:
    return embeddings.embed([text.encode(errors="replace").decode()])[0]
