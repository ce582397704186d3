"""The tools of an OpenAPI service."""

from collections import Counter
from dataclasses import replace
from email.message import Message

import httpx2

from agent.tools.connections.credentials import Credentials
from agent.tools.connections.http import Reply, Request, Service, origin
from agent.tools.downloads import as_file
from agent.tools.entries.keys import Entry
from agent.tools.naming import names_a_change, names_a_key, names_a_read, names_an_id, snake_case, unused
from agent.tools.offers import Offer
from agent.tools.openapi.documents import load_document
from agent.tools.openapi.operations import Field, Operation, operations_of
from agent.tools.openapi.request_encoding import request_for
from agent.tools.paging.pages import Answer, Ask
from agent.tools.tool import CallContext, OutcomeUnknown, Parameter, ToolError, ToolUnavailable
from agent.values import Json


class OpenApiServer:
    def __init__(self, name: str, entry: Entry, credentials: Credentials) -> None:
        self.name, self._entry, self._credentials = name, entry, credentials
        self.instructions = ""
        self.notes: list[str] = []
        self._service: Service | None = None

    def offers(self) -> list[Offer]:
        service = self._service = self._service or Service(self.name, self._entry, self._credentials)
        operations, self.notes = operations_of(load_document(service), self._entry)
        uses = Counter(snake_case(operation.id) for operation in operations)
        offers: dict[str, Offer] = {}
        for operation in operations:
            name, route = snake_case(operation.id), snake_case(f"{operation.method} {operation.path}")
            if uses[name] > 1:  # told apart by their routes, not by their order, which may change
                by = snake_case(f"{operation.method} {operation.path.replace('{', 'by_')}")
                name = by if name == route else f"{name}_{by}"
            name = unused(f"{self.name}_{name}", offers)
            offers[name] = _offer(service, operation, name)
        return list(offers.values())

    def close(self) -> None:
        """Runs that hold its tools may still use the connections, which close with the last of them."""


def _offer(service: Service, operation: Operation, name: str) -> Offer:
    def send(ask: Ask, writes: bool, context: CallContext) -> Answer:
        base = service.secrets.resolve_url(service.entry.base_url) or operation.server
        if not base.lower().startswith(("http://", "https://")):
            raise ToolUnavailable(f"{service.name} has no http address. Set base_url in its entry")
        request, home = request_for(operation, base, ask.arguments), httpx2.URL(base)
        reply = _by_link(service, request, ask.link, home, context) if ask.link else None
        reply = reply or service.call(request, home, writes, context)
        links = {rel: link["url"] for rels, link in reply.response.links.items() for rel in str(rels).lower().split()}
        headers = {**reply.response.headers, "link": links} if operation.method != "HEAD" else {}
        return Answer(_value(service, reply, writes, context), len(reply.data), headers, str(reply.url))

    ids = _identifying(operation)
    named_a_read = names_a_read(operation.id) or names_a_read(operation.path.rstrip("/").rpartition("/")[2])
    return Offer(
        name=name,
        operation_id=operation.id,
        description=operation.description,
        parameters=tuple(
            Parameter(f.argument, f.schema, f.required, identifies=f in ids, in_path=f.place == "path")
            for f in operation.fields
        ),
        returns=operation.returns,
        writes=_writes(operation),
        likely_read=operation.method == "POST" and named_a_read and not names_a_change(operation.id),
        send=send,
        path=operation.path,
        tags=operation.tags,
        takes_more=operation.takes_more,
        key_argument=next((field.argument for field in operation.fields if _takes_a_key(field)), ""),
    )


def _by_link(service: Service, first: Request, link: str, home: httpx2.URL, context: CallContext) -> Reply:
    url = service.allowed(httpx2.URL(link), home, "has the list's next page at")
    if origin(url) == origin(home):
        try:
            return service.call(replace(first, url=url), home, False, context)
        except ToolError as error:
            if error.status != 405 or first.method == "GET":  # a search by POST may go on by GET
                raise
    return service.call(Request("GET", url), home, False, context)


def _value(service: Service, reply: Reply, writes: bool, context: CallContext) -> Json:
    try:
        value = reply.value()
    except (ValueError, RecursionError):
        failure = OutcomeUnknown if writes else ToolUnavailable
        raise failure(f"{service.name} answered with broken JSON", reply.response.status_code) from None
    if not isinstance(value, bytes):
        return value
    (headers := Message())["content-disposition"] = reply.response.headers.get("content-disposition", "")
    return as_file(value, reply.content_type, service.secrets.mask(headers.get_filename() or reply.url.path), context)


def _writes(operation: Operation) -> bool:
    if operation.method not in ("GET", "HEAD"):
        return True
    unnamed = operation.id.startswith(f"{operation.method.lower()} /")
    return names_a_change(operation.path.rstrip("/").rpartition("/")[2].split("{")[0] if unnamed else operation.id)


def _takes_a_key(field: Field) -> bool:
    said = field.place == "header" and "idempoten" in str(field.schema.get("description")).lower()
    return field.place != "path" and (said or names_a_key(field.name))


def _identifying(operation: Operation) -> list[Field]:
    """Once a path has said which record it is, the ids in a body are its content."""
    in_path = [field for field in operation.fields if field.place == "path"]
    places = ("query",) if in_path else ("query", "field")
    return in_path + [f for f in operation.fields if f.place in places and names_an_id(f.name, f.required)]
