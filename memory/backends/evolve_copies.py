"""Our copies of what Evolve has learned. Only a copy reaches a prompt, so each can be screened, seen and removed."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db import transaction

from agent.models.deletion import still_there
from agent.values import Json, storable
from memory.learning import screening
from memory.learning.events import events_in
from memory.models import Erasure, Guideline, Namespace, Trajectory
from memory.models.guidelines import LONGEST_TEXT, fingerprint

Status = Guideline.Status
RECENT = 5  # trajectories that a guideline is checked against, since Evolve's search does not name its source


@dataclass(frozen=True)
class Entity:
    id: str
    content: str
    trigger: str
    source: str

    @classmethod
    def of(cls, item: Json) -> "Entity":
        metadata = item.get("metadata") or {}
        texts = (item["id"], item["content"], metadata.get("trigger"), metadata.get("source_task_id"))
        name, content, trigger, source = (storable(" ".join(str(text or "").split())) for text in texts)
        return cls(name[:100], content, trigger[:LONGEST_TEXT], source)


def copies_of(entities: Sequence[Entity], namespace: Namespace) -> list[Guideline]:
    """Made or brought up to date. What a person has edited stays as it is, and what they forgot stays away."""
    if not (entities := [each for each in entities if each.id and 0 < len(each.content) <= LONGEST_TEXT]):
        return []
    namespace.note_store("evolve")
    with transaction.atomic():
        still_there(Namespace.objects.select_for_update().filter(pk=namespace.pk).values("pk"))  # one writer at a time
        erasures = Erasure.objects.filter(namespace_key=namespace.key).exclude(entity_id="")
        forgotten = set(erasures.values_list("entity_id", flat=True))
        return [_copy(each, namespace) for each in entities if each.id not in forgotten]


def _copy(entity: Entity, namespace: Namespace) -> Guideline:
    copy = namespace.guidelines.filter(entity_id=entity.id).first()
    if copy and (not copy.learned or copy.content == entity.content):
        return copy
    twin = namespace.guidelines.filter(fingerprint=fingerprint(entity.content)).first()  # which may be disabled
    status = twin.status if twin else Status.ACTIVE
    copy = copy or Guideline(namespace=namespace, entity_id=entity.id, learned=True, status=status)
    ended = namespace.trajectories.exclude(state=Trajectory.State.OPEN)
    source = ended.filter(pk=entity.source).first() if _is_uuid(entity.source) else None
    seen = [source] if source else ended[:RECENT]
    why = screening.danger(entity.content, [event for each in seen for event in events_in(each.messages)])
    copy.content, copy.trigger = entity.content, entity.trigger or copy.trigger
    copy.rationale = f"Evolve learned it. It waits for approval, because {why}." if why else "Evolve learned it."
    copy.status = Status.PENDING if why and copy.status == Status.ACTIVE else copy.status
    copy.save()
    copy.sources.add(*filter(None, [source]))
    return copy


def _is_uuid(text: str) -> bool:
    try:
        return bool(UUID(text))
    except ValueError:
        return False
