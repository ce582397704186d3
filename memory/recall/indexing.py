"""Keep the search index, and the outside stores, in step with the guidelines."""

import logging
from collections.abc import Iterable
from typing import Any

from django.db.models import Q, QuerySet

from agent.config import config
from agent.llm import embeddings
from memory.backends.choice import backend_named, own_backend
from memory.models import Erasure, Guideline, Namespace, Trajectory

log = logging.getLogger(__name__)

BATCH = 200


def unindexed() -> QuerySet[Guideline]:
    return Guideline.objects.filter(indexed_with="")


def stale() -> QuerySet[Guideline]:
    """Active guidelines that another model or provider indexed, and that therefore cannot be found."""
    return Guideline.objects.filter(status=Guideline.Status.ACTIVE).exclude(indexed_with__in=["", _stamp()])


def staleness() -> str:
    if not (count := stale().count()):
        return ""
    return (
        f"Guidelines that were embedded with another model or provider are not recalled ({count:,} of them). "
        "Run `cuga memory reindex`."
    )


def index(guidelines: QuerySet[Guideline]) -> int:
    done, last = 0, 0
    while batch := list(guidelines.filter(pk__gt=last).select_related("namespace").order_by("pk")[:BATCH]):
        own_backend().index(batch)
        unchanged = Q.create([Q(pk=each.pk, revision=each.revision) for each in batch], Q.OR)
        done, last = done + Guideline.objects.filter(unchanged).update(indexed_with=_stamp()), batch[-1].pk
    return done


def index_soon(guidelines: Iterable[Guideline]) -> None:
    """At once if that is quick and works, so that the very next task finds them. Otherwise the chore does it."""
    try:
        if config().features.memory_provider == "builtin" and embeddings.preload().done():
            index(unindexed().filter(pk__in=[each.pk for each in guidelines][:BATCH]))
    except Exception as error:
        log.warning("Guidelines will be indexed later: %s", error)


def erase_outside() -> None:
    """One store that is down does not hold up the other."""
    down = set()
    for erasure in Erasure.objects.order_by("pk"):
        if erasure.store not in down:
            try:
                backend_named(erasure.store).erase(erasure)
                erasure.delete()
            except Exception as error:
                log.warning("Deleted memory is still in %s, which will be asked again: %s", erasure.store, error)
                down.add(erasure.store)


def guideline_deleted(instance: Guideline, origin: object, **_: Any) -> None:
    if not _goes_alone(instance, origin):
        return
    if "mem0" in Namespace.stores_of(instance.namespace_id):
        Erasure.objects.create(store="mem0", guideline_id=instance.pk)
    if instance.entity_id:
        Erasure.objects.create(store="evolve", namespace_key=instance.namespace.key, entity_id=instance.entity_id)


def trajectory_deleted(instance: Trajectory, origin: object, **_: Any) -> None:
    if _goes_alone(instance, origin) and "evolve" in Namespace.stores_of(instance.namespace_id):
        Erasure.objects.create(store="evolve", namespace_key=instance.namespace.key, trajectory_id=instance.pk)


def namespace_deleted(instance: Namespace, **_: Any) -> None:
    stores = Namespace.stores_of(instance.pk)
    Erasure.objects.bulk_create(Erasure(store=store, namespace_key=instance.key) for store in stores)


def _goes_alone(instance: object, origin: object) -> bool:
    """Otherwise its whole namespace is erased."""
    return getattr(origin, "model", type(origin)) is type(instance)


def _stamp() -> str:
    return f"{config().features.memory_provider}:{embeddings.model_name()}"[-300:]
