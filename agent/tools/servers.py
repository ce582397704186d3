"""One configured server in this process: its tools as last loaded, and when to load them again."""

import contextlib
import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NoReturn, Protocol

from django.db import DatabaseError

from agent.config import config
from agent.models import Connection, LearnedShape
from agent.tools.connections.accounts import REFUSED, OwnCredentials, connect_url
from agent.tools.connections.credentials import Credentials
from agent.tools.entries.keys import Entry, Override
from agent.tools.learned_shapes import as_learned, shape_of, widened
from agent.tools.naming import snake_case
from agent.tools.offers import Offer, tool_of
from agent.tools.openapi.tools import OpenApiServer
from agent.tools.schemas import is_shapeless
from agent.tools.tool import CallContext, Schema, Tool, ToolError, ToolUnavailable
from agent.values import Json, shorten

log = logging.getLogger(__name__)

FRESH_SECONDS = 300.0
RETRY_SECONDS = 3.0
RETRY_WAIT_SECONDS = 0.25  # what the run that starts a retry waits, in case the server is back
FIRST_WAIT_SECONDS = 30.0  # runs that resume after a crash meet a process that is busy starting
REPLIES_TO_LEARN_FROM = 20
IDLE_SECONDS = 1800  # after which a user's own session is closed


@dataclass(frozen=True)
class Rules:
    """What the admin holds on a server, wherever its entry comes from."""

    definition: str = ""
    enabled: bool = True
    restricted: bool = False
    marks: Mapping[str, bool] = field(default_factory=dict)
    declared: Mapping[str, Mapping[str, Json]] = field(default_factory=dict)


class Source(Protocol):
    instructions: str
    notes: list[str]  # on what it leaves out

    def offers(self) -> list[Offer]: ...
    def close(self) -> None: ...


class Server:
    def __init__(self, name: str, entry: Entry, connection: Connection | None = None) -> None:
        credentials = OwnCredentials(entry, connection) if connection else Credentials(entry)
        self._anonymous, self._refused = entry.per_user and not connection, False
        self._of_users: dict[int, tuple[Server, float]] = {}  # by connection, with its last use
        self.name, self.entry, self.secrets = name, entry, credentials.secrets
        self.source = _source(name, entry, credentials, self._expire)
        self.offers: list[Offer] = []
        self.notes: list[str] = []  # what its operator should know, though it works
        self._changes = 0  # how often it has said that its tools have changed
        self.outage: str | None = "it is still starting. Try again in a moment"
        self._lock, self._loaded = threading.Lock(), threading.Event()
        self._loading, self._due, self._wait_until = False, 0.0, 0.0
        self._built: tuple[list[Offer], Rules, dict[str, Tool]] | None = None
        self._replies_seen: Counter[str] = Counter()
        self._shapes: dict[str, Schema] = {}

    def as_user(self, connection: Connection) -> "Server":
        """The server with a user's own account. It shares nothing with another's: no session, pool or listing."""
        with self._lock:
            now, known = time.monotonic(), self._of_users.get(connection.pk)
            own = known[0] if known else Server(self.name, self.entry, connection)
            self._of_users[connection.pk] = own, now
            for idle in [pk for pk, (_, used) in self._of_users.items() if now - used > IDLE_SECONDS]:
                self._of_users.pop(idle)[0].close()
        return own

    @property
    def needs_account(self) -> bool:
        return self._anonymous or (self.entry.per_user and self._refused and bool(self.outage))

    def close(self) -> None:
        for server in (self, *(own for own, _ in list(self._of_users.values()))):
            server.source.close()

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
        changes = self._changes
        try:
            offers = self.source.offers()
        except Exception as error:  # a description can be wrong in any way, and must cost only its own tools
            unknown = f"its description cannot be used ({type(error).__name__}: {error})"
            why = shorten(self.secrets.mask_error(str(error) if isinstance(error, ToolError) else unknown), 1000)
            self._refused = isinstance(error, ToolError) and error.status == REFUSED
            if why != self.outage and not (self._anonymous and self._refused):
                log.warning("The tool server %s is unavailable: %s", self.name, why)
            self._due = time.monotonic() + RETRY_SECONDS
            if self.outage or not keep_old:
                self.outage = why
            return
        self._replies_seen, self._shapes = Counter(), {}  # learning starts over, so that renamed fields go
        notes = self._notes(offers)
        for note in (note for note in notes if note not in self.notes):
            log.warning("The tool server %s: %s.", self.name, note)
        self.offers, self.notes, self.outage = offers, notes, None
        self._due = time.monotonic() + (FRESH_SECONDS if changes == self._changes else RETRY_SECONDS)

    def override_of(self, offer: Offer, rules: Rules) -> Override:
        """What the admin declares of a tool comes before what its entry does."""
        listed, declared = self.entry.override_of(offer.operation_id), rules.declared.get(offer.name)
        if not declared:
            return listed
        own = Override.model_validate({**declared, "operation_id": offer.operation_id})
        return listed.model_copy(update={key: getattr(own, key) for key in declared})

    def writes_unless_marked(self, offer: Offer) -> bool:
        return offer.writes and not self.entry.marks_as_read(offer.operation_id, offer.name)

    def tools(self, rules: Rules) -> dict[str, Tool]:
        offers, built = self.offers, self._built
        if built and built[0] is offers and built[1] == rules:
            return built[2]
        tools = {}
        for offer in (replace(offer, send=self._refuse) if self._anonymous else offer for offer in offers):
            writes = rules.marks.get(offer.name, self.writes_unless_marked(offer))
            try:
                tools[offer.name] = tool_of(
                    offer, self.name, self.entry, self.override_of(offer, rules), writes, self.secrets
                )
            except Exception:  # a description can be wrong in any way, and must cost only its own tool
                log.exception("The tool %s is left out, since its description cannot be used.", offer.name)
        if shapeless := [tool for tool in tools.values() if is_shapeless(tool.returns)]:
            learned = LearnedShape.objects.filter(server=self.name).values_list("tool", "schema")
            stored = self._shapes if self.entry.per_user else dict(learned)
            tools |= {tool.name: self._learning(tool, stored.get(tool.name)) for tool in shapeless}
        self._built = offers, rules, tools
        return tools

    def _refuse(self, *_: object) -> NoReturn:
        raise ToolUnavailable(f"{self.name} needs your own account. Connect it at {connect_url(self.name)}", REFUSED)

    def _notes(self, offers: list[Offer]) -> list[str]:
        entry, names = self.entry, {snake_case(name) for offer in offers for name in (offer.name, offer.operation_id)}
        named = {
            "include": entry.include,
            "reads": entry.reads,
            "api_overrides": [o.operation_id for o in entry.api_overrides],
        }
        notes = [f"the key {key} means nothing here, and is ignored" for key in entry.ignored]
        for key, listed in named.items():
            notes += [f"{key} names {name}, which is not offered" for name in listed if snake_case(name) not in names]
        return notes + [self.secrets.mask_error(note) for note in self.source.notes]

    def _expire(self) -> None:
        self._changes += 1
        self._due = min(self._due, time.monotonic())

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
            if not (tool.writes or context.shape in ("record", "text")):
                reply = as_learned(reply, self._shapes.get(tool.name) or stored or {})
            if reply and not context.shape and self._replies_seen[tool.name] < REPLIES_TO_LEARN_FROM:
                self._replies_seen[tool.name] += 1
                self._learn(tool.name, reply, stored)
            return reply

        return replace(tool, perform=perform, returns=stored or tool.returns, returns_learned=bool(stored))

    def _learn(self, name: str, reply: Json, stored: Schema | None) -> None:
        known = self._shapes.get(name)
        shape = self._shapes[name] = widened(known or {}, shape_of([reply]))
        if shape not in (known, stored):
            with contextlib.suppress(DatabaseError):  # the call has succeeded, whatever becomes of its shape
                if not self.entry.per_user:  # the fields of one user's replies are not for another to see
                    LearnedShape.objects.update_or_create(server=self.name, tool=name, defaults={"schema": shape})
                self._built = None


def _source(name: str, entry: Entry, credentials: Credentials, on_change: Callable[[], None]) -> Source:
    if not entry.is_mcp:
        return OpenApiServer(name, entry, credentials)
    from agent.tools.mcp.tools import McpServer

    return McpServer(name, entry, credentials, on_change)
