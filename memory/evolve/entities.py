"""Guidelines and trajectories as Evolve's entities."""

import json
import uuid
from collections.abc import Iterator

from django.db.models import QuerySet

from agent.errors import Refused
from agent.values import Json, shorten, to_json
from memory.backends.evolve import FROM_A_CLIENT
from memory.models import Guideline, Namespace, Trajectory

Entity = Guideline | Trajectory


def held_in(namespace: Namespace, everything: bool) -> Iterator[tuple[str, QuerySet]]:
    """By type. `everything` is for those who may change the namespace."""
    yield "guideline", namespace.guidelines.filter(status=Guideline.Status.ACTIVE)
    if everything:
        yield "trajectory", namespace.trajectories.defer("messages")


def with_id(entity_id: str, namespaces: list[Namespace]) -> Entity | None:
    if entity_id.isascii() and entity_id.isdigit() and len(entity_id) < 19:
        return Guideline.objects.filter(pk=entity_id, namespace__in=namespaces).first()
    try:
        return Trajectory.objects.filter(pk=uuid.UUID(entity_id), namespace__in=namespaces).first()
    except ValueError:
        return None


def described(entity: Entity, include_content: bool = True) -> dict[str, Json]:
    content = entity.content if isinstance(entity, Guideline) else entity.task
    return {
        "id": str(entity.pk),
        "type": "guideline" if isinstance(entity, Guideline) else "trajectory",
        **({"content": content} if include_content else {}),
        "content_preview": shorten(content, 240),
        "created_at": entity.created_at.isoformat(),
        "metadata": metadata_of(entity),
    }


def metadata_of(entity: Entity) -> dict[str, Json]:
    if isinstance(entity, Trajectory):
        given = entity.metadata.get(FROM_A_CLIENT)
        return {**(given if isinstance(given, dict) else {}), "outcome": entity.verdict}
    own = {name: getattr(entity, name) for name in ("trigger", "rationale", "category", "stage", "support", "status")}
    return {**entity.metadata, **own, "memory_revision": entity.revision}


def belongs_to(entity: Entity, user_id: str | None, agent_id: str | None) -> bool:
    """A client's own users and agents share its token. What names none of them is open to all of them."""
    metadata = metadata_of(entity)
    owner, agent = metadata.get("owner_id") or metadata.get("user_id"), metadata.get("agent_id")
    return not (user_id and owner and owner != user_id) and not (agent_id and agent and agent != agent_id)


def parsed(name: str, text: str | None, kind: type) -> Json:
    try:
        value = to_json(json.loads(text)) if text else kind()
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, kind):
        raise Refused(f"{name} should be a JSON {'object' if kind is dict else 'list'}, as text.")
    return value
