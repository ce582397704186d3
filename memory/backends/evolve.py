"""An Evolve server, over MCP, learns and holds what it learned. Guidelines that people write stay in our own index."""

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
from agent.tools.registry import server_named
from agent.tools.tool import OutcomeUnknown, ToolError, ToolUnavailable
from agent.values import Json, shorten, storable
from memory.backend_protocol import Backend, Hit
from memory.learning.events import text_of
from memory.models import Guideline, Namespace, Outcome, Trajectory
from memory.models.guidelines import LONGEST_TEXT

log = logging.getLogger(__name__)

FROM_A_CLIENT = "evolve_client"  # a key in the metadata of a trajectory that came to us as to an Evolve server
ITEM = re.compile(r"^(?:\d+\.|-) +(.+(?:\n(?!\d+\. |- ).+)*)", re.MULTILINE)
MOST_HITS = 20
NO_TRIGGER = 0.15  # Evolve sends the advice only, which reads less like the task than a trigger does
PATIENCE = 0.8  # the share of the caller's time that Evolve gets

_threads = ThreadPoolExecutor(8, thread_name_prefix="evolve")


class Evolve:
    def __init__(self, own: Backend) -> None:
        self.own, self.name = own, own.name

    def prepare(self) -> None:
        self.own.prepare()
        importlib.import_module("agent.tools.mcp.call_outside_run")
        if config().evolve.mode != "direct" and (server := server_named(config().evolve.app_name)):
            server.load_if_due()

    def search(self, task: str, namespaces: Sequence[Namespace], seconds: float) -> list[Hit]:
        deadline = time.monotonic() + PATIENCE * seconds
        # A request that we stop waiting for goes on, so that a server that is slow to start is ready next time.
        asked = [_threads.submit(_search, task, each.key) for each in namespaces if not each.shared]
        hits = self.own.search(task, namespaces, seconds)
        for request in asked:
            try:
                hits += request.result(max(0.0, deadline - time.monotonic()))
            except Exception as error:
                request.cancel()
                log.warning("Evolve gave no guidelines: %s", str(error) or "it did not answer in time")
        return hits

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

    def erase(self, namespace_key: uuid.UUID | None, guideline_id: int | None) -> None:
        erased = set[str]()
        while namespace_key and (items := _object("list_entities", namespace_key, limit=200)["items"]):
            for item in items:
                if item["id"] in erased:
                    raise ToolError("Evolve keeps what it says that it deleted")
                _object("delete_entity", namespace_key, entity_id=item["id"])
                erased.add(item["id"])


def _search(task: str, key: uuid.UUID) -> list[Hit]:
    close_old_connections()
    task = " ".join(task.split())  # the reply repeats it, where a numbered line would read as a guideline
    try:
        reply = _object("get_guidelines_with_attribution", key, task=task)
    except ToolError as error:
        if type(error) is not ToolError:
            raise
        reply = {"text": _call("get_guidelines", key, task=task)}  # an older server
    texts = [storable(" ".join(text.split())) for text in ITEM.findall(reply["text"])]
    ids = reply.get("entity_ids")
    ids = ids if isinstance(ids, list) and len(ids) == len(texts) else [""] * len(texts)
    found = [pair for pair in zip(ids, texts, strict=True) if 0 < len(pair[1]) <= LONGEST_TEXT][:MOST_HITS]
    if not found:
        return []
    asked, *vectors = embeddings.embed([task, *(text for _, text in found)], config().evolve.timeout)
    return [
        Hit(shorten(storable(str(name)), 100) or text[:100], text, float(vector @ asked) + NO_TRIGGER)
        for (name, text), vector in zip(found, vectors, strict=True)
    ]


def _save(trajectory: Trajectory, keep_going: Callable[[], None]) -> str:
    key, task_id = trajectory.namespace.key, str(trajectory.pk)
    keep_going()
    if _object("list_entities", key, metadata_filters=json.dumps({"task_id": task_id}), limit=1).get("items"):
        return "Evolve has this trajectory."  # an earlier try got through, though its reply did not
    if used := [each for each in trajectory.recalled if isinstance(each, str)]:
        _object("record_access", key, entity_ids=used)
    messages = [message | {"content": text_of(message)} for message in trajectory.messages]
    if trajectory.verdict == Outcome.FAILED:  # the protocol has no field for it
        messages.append({"role": "user", "content": "The task failed, or its result was wrong."})
    trajectory.namespace.note_store("evolve")
    saved = _call("save_trajectory", key, trajectory_data=json.dumps(messages), task_id=task_id)
    if not isinstance(saved, list):
        raise ToolError(f"Evolve did not save it: {shorten(str(saved), 200)}")
    return "It was sent to Evolve, which holds what it learned."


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
