"""Evolve's MCP tools, so that its clients can use this memory. The docstrings are the tools' descriptions.

The token says whose memory it is. `user_id` and `agent_id` are the client's own, and are kept as labels.
"""

import json
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import chain

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from agent.config import config
from agent.errors import Refused
from agent.models.deletion import delete_row
from agent.runs.assignment import STAGES, checked_task
from agent.values import Json, shorten, to_json
from memory import guidelines, namespaces, trajectories
from memory.backend_protocol import Hit
from memory.backends.choice import own_backend
from memory.backends.evolve import FROM_A_CLIENT
from memory.evolve import entities
from memory.learning.by_model import CATEGORIES
from memory.learning.events import task_in
from memory.learning.tip import Tip
from memory.models import Guideline, Namespace, Outcome
from memory.recall.search import relevant, within_budget

Text = str | None
NAMES = (
    *("get_guidelines", "get_guidelines_with_attribution", "save_trajectory", "ensure_processing_profile"),
    *("record_access", "create_entity", "list_entities", "get_entity", "delete_entity"),
)
LONGEST_RUN = timedelta(hours=1)


@dataclass(frozen=True)
class EvolveTools:
    user: User

    def get_guidelines(
        self, task: str, user_id: Text = None, session_id: Text = None, namespace_id: Text = None
    ) -> str:
        """The guidelines for a task, as Markdown."""
        return json.loads(self.get_guidelines_with_attribution(task, namespace_id=namespace_id))["text"]

    def get_guidelines_with_attribution(
        self, task: str, user_id: Text = None, session_id: Text = None, namespace_id: Text = None
    ) -> str:
        """The guidelines for a task, with their ids."""
        hits = self._hits(checked_task(task), namespace_id)
        found = Guideline.objects.filter(pk__in=[hit.id for hit in hits])
        found.update(accessed_at=timezone.now())
        lines = [f"{number}. {' '.join(hit.content.split())}" for number, hit in enumerate(hits, 1)]
        return _text(
            text="\n".join([f"# Guidelines for: {task}\n", *lines]),
            entity_ids=[str(hit.id) for hit in hits],
            entity_revisions=dict(found.values_list("pk", "revision")),
            namespace_id=namespace_id or namespaces.PERSONAL,
        )

    def save_trajectory(
        self,
        trajectory_data: str,
        task_id: Text = None,
        owner_id: Text = None,
        user_id: Text = None,
        session_id: Text = None,
        tools: Text = None,
        agent_id: Text = None,
        processing_profile: Text = None,
        profile_revision: int | None = None,
        namespace_id: Text = None,
    ) -> list[Json]:
        """Keep a list of OpenAI chat messages, given as JSON text, and learn from it in the background."""
        messages = trajectories.checked_messages(entities.parsed("trajectory_data", trajectory_data, list))
        if not messages:
            raise Refused("trajectory_data holds no messages.")
        labels = {"task_id": task_id, "user_id": user_id or owner_id, "session_id": session_id, "agent_id": agent_id}
        metadata = {FROM_A_CLIENT: {name: value for name, value in labels.items() if value}}
        metadata |= {"tools": entities.parsed("tools", tools, list)} if tools else {}
        namespace, recalled = self._changeable(namespace_id), self._likely_told(task_in(messages), namespace_id)
        with transaction.atomic():
            trajectory = trajectories.begin(namespace, "", messages, metadata=to_json(metadata), recalled=recalled)
            return [entities.described(trajectories.end(trajectory, Outcome.UNKNOWN))]

    def ensure_processing_profile(self, profile_id: str, definition: dict[str, Json]) -> dict[str, Json]:
        """Name a way of learning. This server has one, so every profile stands for it and stays at revision 1."""
        return {"id": profile_id, "revision": 1, "manifest": {"processors": [{"id": "guidelines", "plugin": "cuga"}]}}

    def record_access(
        self,
        entity_ids: list[str],
        accessed_at: datetime | None = None,
        user_id: Text = None,
        agent_id: Text = None,
        namespace_id: Text = None,
    ) -> str:
        """Note that guidelines were put into a prompt."""
        moment = accessed_at or timezone.now()
        moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
        sorted_ids: dict[str, list[str]] = {"updated_ids": [], "denied_ids": [], "missing_ids": []}
        for entity_id in dict.fromkeys(entity_ids):
            entity = self._entity(entity_id, namespace_id)
            allowed = entity and entities.belongs_to(entity, user_id, agent_id)
            sorted_ids["updated_ids" if allowed else "denied_ids" if entity else "missing_ids"].append(entity_id)
            if allowed and isinstance(entity, Guideline):
                Guideline.objects.filter(pk=entity.pk).update(accessed_at=moment)
        return _text(**sorted_ids, accessed_at=moment.isoformat(), namespace_id=namespace_id or namespaces.PERSONAL)

    def create_entity(
        self,
        content: str,
        entity_type: str,
        metadata: Text = None,
        enable_conflict_resolution: bool = False,
        owner_id: Text = None,
        visibility: str = "private",
        namespace_id: Text = None,
    ) -> str:
        """Add a guideline. `metadata` may give its trigger, rationale, category and stage. Duplicates always merge."""
        if (entity_type, visibility) != ("guideline", "private"):
            raise Refused('This server takes entity_type "guideline" and visibility "private". Share by namespace.')
        given = entities.parsed("metadata", metadata, dict)
        tip = Tip(
            content,
            str(given.get("trigger") or ""),
            str(given.get("rationale") or ""),
            given["category"] if given.get("category") in CATEGORIES else "strategy",
            given["stage"] if given.get("stage") in STAGES else "",
        )
        namespace = namespaces.named(self.user, namespace_id or "", create=True)
        guideline, new = guidelines.add(tip, namespace, approved=namespaces.may_change(self.user, namespace))
        if new:
            guideline.metadata = given | to_json({"owner_id": owner_id} if owner_id else {})
            Guideline.objects.filter(pk=guideline.pk).update(metadata=guideline.metadata)
        return _text(event="ADD" if new else "UPDATE", **entities.described(guideline))

    def list_entities(
        self,
        entity_types: list[str] | None = None,
        user_id: Text = None,
        agent_id: Text = None,
        session_id: Text = None,
        metadata_filters: Text = None,
        cursor: Text = None,
        limit: int = 50,
        include_content: bool = False,
        exclude_entity_types: list[str] | None = None,
        namespace_id: Text = None,
    ) -> str:
        """A page of a namespace's active guidelines and its trajectories, each newest first."""
        if cursor and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 19):
            raise Refused("The cursor should be the next_cursor of the page before.")
        wanted = entities.parsed("metadata_filters", metadata_filters, dict)
        wanted |= {"session_id": session_id} if session_id else {}
        kinds = set(entity_types or ("guideline", "trajectory")) - set(exclude_entity_types or ())
        held = [
            rows.iterator()
            for namespace in self._readable(namespace_id or namespaces.PERSONAL)
            for kind, rows in entities.held_in(namespace, namespaces.may_change(self.user, namespace))
            if kind in kinds
        ]
        found = [
            entities.described(entity, include_content)
            for entity in chain(*held)
            if entities.belongs_to(entity, user_id, agent_id) and wanted.items() <= entities.metadata_of(entity).items()
        ]
        end = (start := int(cursor or 0)) + max(1, min(limit, 200))
        return _text(
            items=found[start:end],
            next_cursor=str(end) if end < len(found) else None,
            total=len(found),
            facets={"entity_types": Counter(item["type"] for item in found)},
            truncated=False,
            namespace_id=namespace_id or namespaces.PERSONAL,
        )

    def get_entity(self, entity_id: str, user_id: Text = None, agent_id: Text = None, namespace_id: Text = None) -> str:
        """One guideline or trajectory."""
        return _text(**entities.described(self._own_entity(entity_id, user_id, agent_id, namespace_id)))

    def delete_entity(
        self, entity_id: str, user_id: Text = None, agent_id: Text = None, namespace_id: Text = None
    ) -> str:
        """Delete a guideline or a trajectory."""
        entity = self._own_entity(entity_id, user_id, agent_id, namespace_id)
        namespaces.check_may_change(self.user, entity.namespace)
        delete_row(entity)
        return _text(success=True, message=f"Entity {entity_id} was deleted.")

    def _readable(self, namespace_id: Text) -> list[Namespace]:
        try:
            return [namespaces.named(self.user, namespace_id)] if namespace_id else namespaces.recalled_for(self.user)
        except namespaces.NoSuchNamespace:  # Evolve makes one on first use, so to its clients that is an empty one
            return []

    def _changeable(self, namespace_id: Text) -> Namespace:
        return namespaces.check_may_change(self.user, namespaces.named(self.user, namespace_id or "", create=True))

    def _hits(self, task: str, namespace_id: Text) -> list[Hit]:
        found = own_backend().search(task, self._readable(namespace_id), config().evolve.timeout)
        return within_budget(relevant(found, task))

    def _likely_told(self, task: str, namespace_id: Text) -> list[int]:
        """The protocol does not say what a run was told: take what fits its task and was handed out lately."""
        recent = Guideline.objects.filter(accessed_at__gt=timezone.now() - LONGEST_RUN)
        if not recent.filter(namespace__in=self._readable(namespace_id)).exists():
            return []
        return list(
            recent.filter(pk__in=[hit.id for hit in self._hits(task, namespace_id)]).values_list("pk", flat=True)
        )

    def _entity(self, entity_id: str, namespace_id: Text) -> entities.Entity | None:
        entity = entities.with_id(entity_id, self._readable(namespace_id))
        in_use = isinstance(entity, Guideline) and entity.status == Guideline.Status.ACTIVE
        return entity if entity and (in_use or namespaces.may_change(self.user, entity.namespace)) else None

    def _own_entity(self, entity_id: str, user_id: Text, agent_id: Text, namespace_id: Text) -> entities.Entity:
        if not (entity := self._entity(entity_id, namespace_id)):
            raise Refused(f"Entity {shorten(entity_id, 80)} was not found.")
        if not entities.belongs_to(entity, user_id, agent_id):
            raise Refused("Permission denied: the entity belongs to another user or agent.")
        return entity


def _text(**fields: Json) -> str:
    return json.dumps(fields)
