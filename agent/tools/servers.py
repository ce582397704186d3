"""One configured server in this process: its tools as last loaded, and when to load them again."""

import contextlib
import logging
import threading
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Protocol

from django.db import DatabaseError

from agent.config import config
from agent.models import LearnedShape
from agent.tools.connections.credentials import Credentials
from agent.tools.learned_shapes import shape_of, widened
from agent.tools.offers import Offer, guarded
from agent.tools.openapi.tools import OpenApiServer
from agent.tools.schemas import is_shapeless
from agent.tools.server_entries import Entry
from agent.tools.tool import CallContext, Schema, Tool, ToolError
from agent.values import Json

log = logging.getLogger(__name__)

FRESH_SECONDS = 300.0
RETRY_SECONDS = 3.0
RETRY_WAIT_SECONDS = 0.25  # what the run that starts a retry waits, in case the server is back
FIRST_WAIT_SECONDS = 30.0  # runs that resume after a crash meet a process that is busy starting
REPLIES_TO_LEARN_FROM = 20


class Source(Protocol):
    instructions: str

    def offers(self) -> list[Offer]: ...
    def close(self) -> None: ...


class Server:
    def __init__(self, name: str, entry: Entry) -> None:
        credentials = Credentials(entry)
        self.name, self.entry, self.secrets = name, entry, credentials.secrets
        self.source = _source(name, entry, credentials)
        self.offers: list[Offer] = []
        self.outage: str | None = "it is still starting. Try again in a moment"
        self._lock, self._loaded = threading.Lock(), threading.Event()
        self._loading, self._due, self._wait_until = False, 0.0, 0.0
        self._built: tuple[list[Offer], Mapping[str, bool], dict[str, Tool]] | None = None
        self._replies_seen: Counter[str] = Counter()
        self._shapes: dict[str, Schema] = {}

    def load_if_due(self) -> None:
        """Start loading in the background. Tools that are merely old stay in use meanwhile."""
        with self._lock:
            now = time.monotonic()
            if self._loading or now < self._due:
                return
            patience = RETRY_WAIT_SECONDS if self._due else max(config().limits.tool_seconds, FIRST_WAIT_SECONDS)
            self._loading, self._wait_until = True, now + patience
            self._loaded.clear()
        threading.Thread(target=self._load_in_background, name=f"load {self.name}", daemon=True).start()

    def wait_for_tools(self) -> None:
        if self.outage and self._loading:
            self._loaded.wait(max(0.0, self._wait_until - time.monotonic()))

    def load(self, keep_old: bool = False) -> None:
        try:
            offers = self.source.offers()
        except Exception as error:  # a description can be wrong in any way, and must cost only its own tools
            unknown = f"its description cannot be used ({type(error).__name__}: {error})"
            why = self.secrets.mask(str(error) if isinstance(error, ToolError) else unknown)
            if why != self.outage:
                log.warning("The tool server %s is unavailable: %s", self.name, why)
            self._due = time.monotonic() + RETRY_SECONDS
            if self.outage or not keep_old:
                self.outage = why
            return
        self._replies_seen, self._shapes = Counter(), {}  # learning starts over, so that renamed fields go
        self.offers, self.outage, self._due = offers, None, time.monotonic() + FRESH_SECONDS

    def tools(self, marks: Mapping[str, bool]) -> dict[str, Tool]:
        """`marks` says which tools write, where the operator has decided."""
        offers, built = self.offers, self._built
        if built and built[0] is offers and built[1] == marks:
            return built[2]
        tools = {o.name: guarded(o.build(marks.get(o.name, o.writes)), self.secrets) for o in offers}
        if shapeless := [tool for tool in tools.values() if is_shapeless(tool.returns)]:
            stored = dict(LearnedShape.objects.filter(server=self.name).values_list("tool", "schema"))
            tools |= {tool.name: self._learning(tool, stored.get(tool.name)) for tool in shapeless}
        self._built = offers, marks, tools
        return tools

    def _load_in_background(self) -> None:
        try:
            self.load(keep_old=True)
        finally:
            with self._lock:
                self._loading = False
                self._loaded.set()

    def _learning(self, tool: Tool, stored: Schema | None) -> Tool:
        def perform(arguments: dict[str, Json], context: CallContext) -> Json:
            reply = tool.invoke(arguments, context)
            if reply and self._replies_seen[tool.name] < REPLIES_TO_LEARN_FROM:
                self._replies_seen[tool.name] += 1
                self._learn(tool.name, reply, stored)
            return reply

        return replace(tool, perform=perform, returns=stored or tool.returns, returns_learned=bool(stored))

    def _learn(self, name: str, reply: Json, stored: Schema | None) -> None:
        known = self._shapes.get(name)
        shape = self._shapes[name] = widened(known or {}, shape_of([reply]))
        if shape not in (known, stored):
            with contextlib.suppress(DatabaseError):  # the call has succeeded, whatever becomes of its shape
                LearnedShape.objects.update_or_create(server=self.name, tool=name, defaults={"schema": shape})
                self._built = None


def _source(name: str, entry: Entry, credentials: Credentials) -> Source:
    if not entry.is_mcp:
        return OpenApiServer(name, entry, credentials)
    from agent.tools.mcp.tools import McpServer

    return McpServer(name, entry, credentials)
