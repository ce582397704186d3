"""Guidelines and their vectors in the product's own database."""

from collections.abc import Callable, Sequence

from django.db import transaction

from agent.llm import embeddings
from memory.backend_protocol import CANDIDATES, Hit, hits_of, vectors_of
from memory.backends.nearest import nearest
from memory.learning.analysis import analyse
from memory.models import Embedding, Erasure, Guideline, Namespace, Trajectory


class Builtin:
    def prepare(self) -> None:
        embeddings.preload()

    def search(self, task: str, namespaces: Sequence[Namespace], seconds: float) -> list[Hit]:
        model = embeddings.model_name()
        if not Embedding.objects.filter(namespace__in=[each.pk for each in namespaces], model=model).exists():
            return []
        vector = embeddings.embed([task], seconds)[0]
        return hits_of(nearest(vector, model, namespaces, CANDIDATES), namespaces)

    def index(self, guidelines: Sequence[Guideline]) -> None:
        active = [guideline for guideline in guidelines if guideline.status == Guideline.Status.ACTIVE]
        vectors = vectors_of(active)
        with transaction.atomic():
            # Namespaces before their guidelines, as everywhere: the opposite order would deadlock.
            theirs = Namespace.objects.filter(pk__in={each.namespace_id for each in guidelines}).order_by("pk")
            list(theirs.select_for_update(no_key=True).values_list("pk"))
            stored = Guideline.objects.select_for_update().filter(pk__in=[each.pk for each in guidelines])
            current = set(stored.values_list("pk", "revision"))  # the others were changed or deleted meanwhile
            Embedding.objects.filter(guideline__in=[g for g in guidelines if (g.pk, g.revision) in current]).delete()
            Embedding.objects.bulk_create(
                Embedding(guideline=each, namespace_id=each.namespace_id, model=embeddings.model_name(), vector=vector)
                for each, vector in vectors
                if (each.pk, each.revision) in current
            )

    def learn(self, trajectory: Trajectory, keep_going: Callable[[], None]) -> str:
        return analyse(trajectory, self, keep_going)

    def erase(self, erasure: Erasure) -> None:
        """Vectors go with their guideline, by the foreign key."""
