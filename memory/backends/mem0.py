"""Guidelines as mem0 memories in Milvus.

This uses mem0's store and record format, and not its `Memory` class, which would rewrite guidelines with a model of
its own, keep deleted ones in a history, and rank by a score that no relevance floor fits.
"""

import logging
import os
import threading
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from django.conf import settings

from agent.config import config
from agent.errors import Refused
from agent.llm import embeddings
from agent.tools.connections.secrets import Secrets, redact
from agent.values import digest
from memory.backend_protocol import CANDIDATES, Hit, best_scores, hits_of, vectors_of
from memory.learning.analysis import analyse
from memory.models import Erasure, Guideline, Namespace, Trajectory

PREFIX = "cuga_guidelines_"
NOT_INSTALLED = 'features.memory_provider is "mem0", which needs an extra. In the project, run: pip install ".[mem0]"'
IN_USE = "Milvus Lite serves one process: stop the other, or set memory.milvus_url to a Milvus server."

_opening = threading.Lock()


class Mem0:
    name = "mem0"

    def prepare(self) -> None:
        open_store()

    def search(self, task: str, namespaces: Sequence[Namespace], seconds: float) -> list[Hit]:
        if not (filled := [namespace for namespace in namespaces if self.name in namespace.kept_in]):
            return []
        vector, store = embeddings.embed([task], seconds)[0].tolist(), open_store()
        found = [row for each in filled for row in store.search(task, vector, CANDIDATES, {"user_id": each.key.hex})]
        return hits_of(best_scores((int(row.id.partition(":")[0]), row.score) for row in found), filled)

    def index(self, guidelines: Sequence[Guideline]) -> None:
        store = open_store()
        active = [guideline for guideline in guidelines if guideline.status == Guideline.Status.ACTIVE]
        vectors = vectors_of(active)
        for namespace in {each.namespace for each in active}:
            namespace.note_store(self.name)
        store.client.delete(store.collection_name, filter=" or ".join(_rows_of(each.pk) for each in guidelines))
        if vectors:
            ids = [f"{each.pk}:{number}" for number, (each, _) in enumerate(vectors)]
            store.insert(ids, [vector.tolist() for _, vector in vectors], [_payload(each) for each, _ in vectors])

    def learn(self, trajectory: Trajectory, keep_going: Callable[[], None]) -> str:
        return analyse(trajectory, self, keep_going)

    def erase(self, erasure: Erasure) -> None:
        client, key = open_store().client, erasure.namespace_key
        which = f'metadata["user_id"] == "{key.hex}"' if key else _rows_of(erasure.guideline_id)
        for collection in client.list_collections():
            if collection.startswith(PREFIX):  # those of earlier embedding models too
                client.load_collection(collection)
                client.delete(collection, filter=which)


def open_store() -> Any:
    """Each embedding model has its own collection."""
    url = Secrets().resolve_url(config().memory.milvus_url) or str(settings.CUGA_STATE / "milvus.db")
    with _opening:
        return _store(url, embeddings.model_name())


@cache
def _store(url: str, model: str) -> Any:
    os.environ["MEM0_TELEMETRY"] = "False"
    os.environ.setdefault("MEM0_DIR", str(settings.CUGA_STATE / "mem0"))
    logging.getLogger("grpc._server").setLevel(logging.CRITICAL)  # Milvus Lite logs each optional call that it lacks
    try:
        from mem0.vector_stores.milvus import MilvusDB
        from pymilvus import MilvusException
    except ImportError:
        raise Refused(NOT_INSTALLED) from None
    dimensions = len(embeddings.embed([model])[0])
    try:
        store = MilvusDB(url, os.environ.get("MILVUS_TOKEN", ""), PREFIX + digest(model), dimensions, "COSINE", "")
    except MilvusException as error:
        remedy = "Check memory.milvus_url." if "://" in url else IN_USE
        raise Refused(f"Milvus cannot be opened: {redact(error.message).rstrip('.')}. {remedy}") from None
    store.client.load_collection(store.collection_name)
    return store


def _rows_of(guideline_id: int | None) -> str:
    return f'id == "{guideline_id}" or id like "{guideline_id}:%"'


def _payload(guideline: Guideline) -> dict[str, str]:
    return {
        "data": guideline.content,
        "user_id": guideline.namespace.key.hex,
        "hash": guideline.fingerprint,
        "created_at": guideline.created_at.isoformat(),
    }
