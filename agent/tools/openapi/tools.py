"""The tools of an OpenAPI service."""

from collections import Counter
from contextlib import closing
from functools import partial

import httpx2

from agent.config import config
from agent.tools.connections.credentials import Credentials
from agent.tools.connections.http import Service
from agent.tools.naming import names_a_change, names_a_read, names_an_id, snake_case, unused
from agent.tools.offers import Offer
from agent.tools.openapi.documents import load_document
from agent.tools.openapi.operations import Field, Operation, operations_of
from agent.tools.openapi.paging import PATIENCE, Reader
from agent.tools.openapi.paging_detection import paging_of
from agent.tools.openapi.read_ahead import ReadAhead
from agent.tools.openapi.request_encoding import request_for
from agent.tools.server_entries import Entry
from agent.tools.tool import CallContext, Parameter, Tool, ToolUnavailable
from agent.values import Json


class OpenApiServer:
    def __init__(self, name: str, entry: Entry, credentials: Credentials) -> None:
        self.name, self._entry, self._credentials = name, entry, credentials
        self.instructions = ""
        self._service: Service | None = None

    def offers(self) -> list[Offer]:
        service = self._service = self._service or Service(self.name, self._entry, self._credentials)
        operations = list(operations_of(load_document(service), self._entry))
        uses = Counter(snake_case(operation.id) for operation in operations)
        offers: dict[str, Offer] = {}
        for operation in operations:
            name, route = snake_case(operation.id), snake_case(f"{operation.method} {operation.path}")
            if uses[name] > 1:  # told apart by their routes, not by their order, which may change
                by = snake_case(f"{operation.method} {operation.path.replace('{', 'by_')}")
                name = by if name == route else f"{name}_{by}"
            name = unused(f"{self.name}_{name}", offers)
            writes = _writes(operation)
            named_a_read = names_a_read(operation.id) or names_a_read(operation.path.rstrip("/").rpartition("/")[2])
            likely_read = operation.method == "POST" and named_a_read and not names_a_change(operation.id)
            offers[name] = Offer(name, writes, likely_read, partial(_tool, service, operation, name))
        return list(offers.values())

    def close(self) -> None:
        """Runs that hold its tools may still use the connections, which close with the last of them."""


def _writes(operation: Operation) -> bool:
    if operation.method not in ("GET", "HEAD"):
        return True
    unnamed = operation.id.startswith(f"{operation.method.lower()} /")
    return names_a_change(operation.path.rstrip("/").rpartition("/")[2].split("{")[0] if unnamed else operation.id)


def _identifying(operation: Operation) -> list[Field]:
    """Once a path has said which record it is, the ids in a body are its content."""
    in_path = [field for field in operation.fields if field.place == "path"]
    places = ("query",) if in_path else ("query", "field")
    return in_path + [f for f in operation.fields if f.place in places and names_an_id(f.name, f.required)]


def _tool(service: Service, operation: Operation, name: str, writes: bool) -> Tool:
    paging = None if writes or operation.method == "HEAD" else paging_of(operation)
    hidden = (paging.position, paging.size) if paging else ()
    ids = _identifying(operation)
    parameters = tuple(Parameter(f.argument, f.schema, f.required, f in hidden, f in ids) for f in operation.fields)
    filters = [parameter.name for parameter in parameters if not (parameter.paging or parameter.required)]

    def perform(arguments: dict[str, Json], context: CallContext) -> Json:
        base = service.secrets.resolve_url(service.entry.base_url) or operation.server
        if not base.lower().startswith(("http://", "https://")):
            raise ToolUnavailable(f"{service.name} has no http address. Set base_url in its entry")
        build = partial(request_for, operation, base)
        context = context.within(PATIENCE * config().limits.tool_seconds)
        send = partial(service.call, home=httpx2.URL(base), writes=writes, context=context)
        if paging is None:
            return send(build(arguments))[0]
        with closing(ReadAhead(send, allowed=not service.entry.calls_per_second)) as ahead:
            return Reader(paging, build, ahead, filters).read(arguments)

    returns = paging.returns if paging else operation.returns
    return Tool(name, operation.description, parameters, returns, writes, perform, service.name)
