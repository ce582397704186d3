"""An Evolve server, over MCP, does the learning. What it learned is screened and copied, and recalled like the rest."""

import importlib
import json
import logging
import re
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from django.db import close_old_connections

from agent.config import config
from agent.llm import embeddings
from agent.models.deletion import delete_rows
from agent.tools.registry import server_named
from agent.tools.tool import OutcomeUnknown, ToolError, ToolUnavailable
from agent.values import Json, shorten
from memory.backend_protocol import Backend, Hit, best_scores, hits_of
from memory.backends.evolve_copies import Entity, copies_of
from memory.learning.events import text_of
from memory.models import Erasure, Guideline, Namespace, Outcome, Trajectory

log = logging.getLogger(__name__)

FROM_A_CLIENT = "evolve_client"  # a key in the metadata of a trajectory that came to us as to an Evolve server
ITEM = re.compile(r"^(?:\d+\.|-) +(.+(?:\n(?!\d+\. |- ).+)*)", re.MULTILINE)
MOST_HITS, PAGE = 20, 200
NO_TRIGGER = 0.15  # Evolve sends the advice only, which reads less like the task than a trigger does
PATIENCE = 0.8  # the share of the caller's time that Evolve gets

_threads = ThreadPoolExecutor(8, thread_name_prefix="evolve")


class Evolve:
    def __init__(self, own: Backend) -> None:
        self.own = own

    def prepare(self) -> None:
        self.own.prepare()
        importlib.import_module("agent.tools.mcp.call_outside_run")
        if config().evolve.mode != "direct" and (server := server_named(config().evolve.app_name)):
            server.load_if_due()

    def search(self, task: str, namespaces: Sequence[Namespace], seconds: float) -> list[Hit]:
        deadline = time.monotonic() + PATIENCE * seconds
        # A request that we stop waiting for goes on, so that a server that is slow to start is ready next time.
        asked = [_threads.submit(_search, task, each) for each in namespaces if not each.shared]
        scores = [(hit.id, hit.score) for hit in self.own.search(task, namespaces, seconds)]
        for request in asked:
            try:
                scores += request.result(max(0.0, deadline - time.monotonic()))
            except Exception as error:
                request.cancel()
                log.warning("Evolve gave no guidelines: %s", str(error) or "it did not answer in time")
        return hits_of(best_scores(scores), namespaces)

    def index(self, guidelines: Sequence[Guideline]) -> None:
        self.own.index(guidelines)

    def learn(self, trajectory: Trajectory, keep_going: Callable[[], None]) -> str:
        """Evolve cannot hold a guideline back for approval. And it may be this very server, which must not loop."""
        if trajectory.namespace.shared or FROM_A_CLIENT in trajectory.metadata:
            return self.own.learn(trajectory, keep_going)
        try:
            return _save(trajectory, keep_going)
        except ToolError as error:
            if config().evolve.mode != "auto" or isinstance(error, OutcomeUnknown):
                raise
            log.warning("Evolve took no trajectory, so the built-in memory learns from it: %s", error)
            return self.own.learn(trajectory, keep_going)

    def erase(self, erasure: Erasure) -> None:
        if not (key := erasure.namespace_key):
            return
        which = _sent_as(erasure.trajectory_id) if erasure.trajectory_id else {}

        def left() -> list[str]:
            return [item["id"] for item in _listed(key, **which) if erasure.entity_id in ("", item["id"])]

        for entity_id in left():
            _object("delete_entity", key, entity_id=entity_id)
        if left():
            raise ToolError("Evolve keeps what it says that it deleted")


def _search(task: str, namespace: Namespace) -> list[tuple[int, float]]:
    close_old_connections()
    task = " ".join(task.split())  # the reply repeats it, where a numbered line would read as a guideline
    reply = _object("get_guidelines_with_attribution", namespace.key, task=task)
    texts, ids = ITEM.findall(reply["text"]), reply["entity_ids"]
    entities = [Entity.of({"id": name, "content": text}) for name, text in zip(ids, texts, strict=True)]
    if not (found := copies_of(entities[:MOST_HITS], namespace)):
        return []
    asked, *vectors = embeddings.embed([task, *(each.content for each in found)], config().evolve.timeout)
    return [(each.pk, float(vector @ asked) + NO_TRIGGER) for each, vector in zip(found, vectors, strict=True)]


def _save(trajectory: Trajectory, keep_going: Callable[[], None]) -> str:
    namespace = trajectory.namespace
    keep_going()
    if not _listed(namespace.key, **_sent_as(trajectory.pk)):  # an earlier try may have got through
        _send(trajectory)
    held = [Entity.of(item) for item in _listed(namespace.key, entity_types=["guideline"], include_content=True)]
    copies_of(held, namespace)
    dropped = namespace.guidelines.filter(learned=True, pinned=False).exclude(entity_id="")
    delete_rows(dropped.exclude(entity_id__in=[each.id for each in held]))
    return f"It was sent to Evolve. Guidelines that came of it: {trajectory.guidelines.count():,}."


def _send(trajectory: Trajectory) -> None:
    key = trajectory.namespace.key
    told = trajectory.namespace.guidelines.filter(uses__trajectory=trajectory).exclude(entity_id="")
    if used := list(told.values_list("entity_id", flat=True)):
        _object("record_access", key, entity_ids=used)
    messages = [message | {"content": text_of(message)} for message in trajectory.messages]
    if trajectory.verdict == Outcome.FAILED:  # the protocol has no field for it
        messages.append({"role": "user", "content": "The task failed, or its result was wrong."})
    trajectory.namespace.note_store("evolve")
    saved = _call("save_trajectory", key, trajectory_data=json.dumps(messages), task_id=str(trajectory.pk))
    if not Trajectory.objects.filter(pk=trajectory.pk).exists():  # it was forgotten while Evolve learned from it
        alone = Namespace.objects.filter(key=key).exists()
        Erasure.objects.create(store="evolve", namespace_key=key, trajectory_id=trajectory.pk if alone else None)
    if not isinstance(saved, list):
        raise ToolError(f"Evolve did not save it: {shorten(str(saved), 200)}")


def _sent_as(trajectory_id: uuid.UUID) -> dict[str, Json]:
    return {"metadata_filters": json.dumps({"task_id": str(trajectory_id)})}


def _listed(key: uuid.UUID, **filters: Json) -> list[Json]:
    pages: dict[str | None, Json] = {}
    cursor = None
    while cursor not in pages:  # the last page leads back to the first
        pages[cursor] = _object("list_entities", key, limit=PAGE, **filters, **({"cursor": cursor} if cursor else {}))
        cursor = pages[cursor].get("next_cursor")
    return [item for page in pages.values() for item in page.get("items", ())]


def _object(tool: str, key: uuid.UUID, **arguments: Json) -> dict[str, Json]:
    reply = _call(tool, key, **arguments)
    try:
        parsed = json.loads(reply) if isinstance(reply, str) else reply
    except (ValueError, RecursionError):
        parsed = None
    if not isinstance(parsed, dict) or parsed.get("error"):
        raise ToolError(f"Evolve answered {tool} with {shorten(repr(reply), 200)}")
    return parsed


def _call(tool: str, key: uuid.UUID, **arguments: Json) -> Json:
    failure = ToolUnavailable("evolve.mode is direct, but evolve.url is empty")
    for call in _routes():
        try:
            return call(tool, {**arguments, "namespace_id": f"cuga_{key.hex}"}, config().evolve.timeout)
        except ToolUnavailable as error:
            failure = error
    raise failure


def _routes() -> Iterator[Callable[[str, dict[str, Json], float], Json]]:
    from agent.tools.mcp.call_outside_run import call_server, call_url

    evolve = config().evolve
    if evolve.mode != "direct":
        yield partial(call_server, evolve.app_name)
    if evolve.mode != "registry" and evolve.url:
        yield partial(call_url, evolve.url)
