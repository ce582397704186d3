"""The nearest vectors: by pgvector on PostgreSQL, by numpy on SQLite."""

from collections.abc import Sequence
from functools import lru_cache
from uuid import UUID

import numpy as np
from django.db import connection, transaction
from django.db.models import Count, Max
from pgvector import Vector

from agent.llm.embeddings import Vectors
from memory.backend_protocol import best_scores
from memory.models import Embedding, Namespace

DEFAULT_DIMENSIONS = 384
MOST_INDEXED_DIMENSIONS = 2000  # pgvector's limit for HNSW
EXACT_ROWS = 2000  # a namespace up to this size is read whole, since a graph of all rows may not lead to it
TABLE = Embedding._meta.db_table


def nearest(vector: Vectors, model: str, namespaces: Sequence[Namespace], count: int) -> dict[int, float]:
    """Guideline id → similarity, for the `count` nearest vectors of each namespace."""
    search = _by_pgvector if connection.vendor == "postgresql" else _by_numpy
    return best_scores(found for namespace in namespaces for found in search(vector, model, namespace, count))


def ensure_index(dimensions: int) -> None:
    """The column takes vectors of any length, and an index those of one."""
    if connection.vendor == "postgresql" and dimensions <= MOST_INDEXED_DIMENSIONS:
        with connection.cursor() as cursor:
            cursor.execute(
                f"CREATE INDEX IF NOT EXISTS {TABLE}_hnsw_{dimensions:d} ON {TABLE} USING hnsw "
                f"((vector::vector({dimensions:d})) vector_ip_ops) WHERE vector_dims(vector) = {dimensions:d}"
            )


def _by_pgvector(vector: Vectors, model: str, namespace: Namespace, count: int) -> list[tuple[int, float]]:
    rows = f"FROM {TABLE} WHERE namespace_id = %(namespace)s AND model = %(model)s"
    values: dict[str, int | str] = {"namespace": namespace.pk, "model": model, "count": count}
    values["vector"] = Vector(vector).to_text()
    with transaction.atomic(), connection.cursor() as cursor:
        # Left to itself, the planner reads or sorts the whole table when its statistics are out of date.
        cursor.execute("SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL jit = off")
        cursor.execute(f"SELECT count(*) FROM (SELECT 1 {rows} LIMIT {EXACT_ROWS + 1}) AS few", values)
        column = "vector"
        if cursor.fetchone()[0] > EXACT_ROWS and len(vector) <= MOST_INDEXED_DIMENSIONS:
            column, rows = f"vector::vector({len(vector)})", f"{rows} AND vector_dims(vector) = {len(vector)}"
            cursor.execute(
                "SET LOCAL enable_sort = off; SET LOCAL hnsw.ef_search = 48; "
                "SET LOCAL hnsw.iterative_scan = relaxed_order"
            )
        distance = f"{column} <#> %(vector)s::vector"
        cursor.execute(f"SELECT guideline_id, {distance} AS distance {rows} ORDER BY distance LIMIT %(count)s", values)
        return [(pk, -distance) for pk, distance in cursor.fetchall()]


def _by_numpy(vector: Vectors, model: str, namespace: Namespace, count: int) -> list[tuple[int, float]]:
    stamp = Embedding.objects.filter(namespace=namespace, model=model).aggregate(rows=Count("pk"), last=Max("pk"))
    if not stamp["rows"]:
        return []
    held = _held(namespace.key)
    if (loaded := held.get("loaded")) is None or loaded[0] != (model, stamp):
        loaded = held["loaded"] = (model, stamp), *_load(namespace, model, len(vector))
    _, ids, matrix = loaded
    scores = np.einsum("ij,j->i", matrix, vector)  # `@` would start a thread for each core
    best = np.argpartition(-scores, count)[:count] if len(ids) > count else range(len(ids))
    return [(ids[row], float(scores[row])) for row in best]


@lru_cache(maxsize=256)
def _held(namespace_key: UUID) -> dict[str, tuple[object, list[int], Vectors]]:
    """Where a namespace's vectors stay between searches."""
    return {}


def _load(namespace: Namespace, model: str, dimensions: int) -> tuple[list[int], Vectors]:
    rows = list(Embedding.objects.filter(namespace=namespace, model=model).values_list("guideline", "vector"))
    matrix = np.frombuffer(b"".join(data for _, data in rows), dtype=np.float32).reshape(len(rows), dimensions)
    return [pk for pk, _ in rows], matrix
