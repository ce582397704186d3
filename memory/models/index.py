"""What search keeps beside the guidelines."""

from typing import Any

import numpy as np
from django.db import models
from pgvector import Vector

from memory.models.guidelines import Guideline
from memory.models.namespaces import Namespace


class VectorField(models.Field):
    """A pgvector column on PostgreSQL, and plain float32 bytes on SQLite."""

    def db_type(self, connection: Any) -> str:
        return "vector" if connection.vendor == "postgresql" else "blob"

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> str | bytes:
        vector = np.asarray(value, dtype=np.float32)
        return Vector(vector).to_text() if connection.vendor == "postgresql" else vector.tobytes()


class Embedding(models.Model):
    """The vector of an active guideline for one of its triggers. A row never changes: a new vector is a new row."""

    guideline = models.ForeignKey(Guideline, models.CASCADE, related_name="embeddings")
    namespace = models.ForeignKey(Namespace, models.CASCADE, related_name="+", db_index=False)
    model = models.CharField(max_length=300)
    vector = VectorField()

    class Meta:
        indexes = [models.Index(fields=["namespace", "model"])]

    def __str__(self) -> str:
        return f"{self.guideline_id} by {self.model}"


class Erasure(models.Model):
    """Something that was deleted here, and has yet to be deleted in an outside store."""

    store = models.CharField(max_length=20)
    namespace_key = models.UUIDField(null=True, blank=True)
    guideline_id = models.BigIntegerField(null=True, blank=True)
    entity_id = models.CharField(max_length=100, blank=True, help_text="A guideline's id in Evolve.")
    trajectory_id = models.UUIDField(null=True, blank=True)

    def __str__(self) -> str:
        return f"{self.namespace_key or self.guideline_id} in {self.store}"
