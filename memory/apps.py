from typing import Any

from django.apps import AppConfig
from django.db import connections
from django.db.models.signals import post_migrate, pre_delete, pre_migrate


class MemoryConfig(AppConfig):
    name = "memory"

    def ready(self) -> None:
        from memory.models import Guideline, Namespace, Trajectory
        from memory.recall import indexing

        pre_migrate.connect(_enable_vectors, self)
        post_migrate.connect(_index_vectors, self)
        pre_delete.connect(indexing.guideline_deleted, Guideline)
        pre_delete.connect(indexing.trajectory_deleted, Trajectory)
        pre_delete.connect(indexing.namespace_deleted, Namespace)


def _enable_vectors(using: str, **_: Any) -> None:
    if connections[using].vendor == "postgresql":
        with connections[using].cursor() as cursor:
            cursor.execute("CREATE EXTENSION IF NOT EXISTS vector")


def _index_vectors(using: str, **_: Any) -> None:
    from memory.backends.nearest import DEFAULT_DIMENSIONS, ensure_index
    from memory.models import Embedding

    if Embedding._meta.db_table in connections[using].introspection.table_names():
        ensure_index(DEFAULT_DIMENSIONS)
