"""Describe an operation from a sample request, for a service that has no description."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import httpx2
from django.conf import settings

from agent.errors import Refused
from agent.tools.connections.credentials import Credentials
from agent.tools.connections.http import Request, Service
from agent.tools.connections.secrets import REFERENCE, is_secret
from agent.tools.entries.keys import Entry
from agent.tools.failures import check_reply
from agent.tools.learned_shapes import shape_of
from agent.tools.naming import snake_case, unused
from agent.tools.openapi.operations import FORM, OWN_HEADERS
from agent.tools.paging import names
from agent.tools.tool import CallContext, Schema, ToolError
from agent.values import Json

FOLDER = "openapi"
AN_ID = re.compile(r"\d+|(?=.*\d)[0-9a-fA-F-]{16,}|[A-Za-z]{2,10}[-_](?=\w*\d)\w+")
NAMED = re.compile(r"\{(\w+)=(.+)\}")
BROWSERS_OWN = re.compile(
    "sec-.*|accept-.*|if-.*|user-agent|referer|origin|priority|connection|cache-control|pragma|dnt"
)
A_CREDENTIAL = re.compile("(api|access|auth|private|app|client)?(key|token|secret)|password|sig(nature)?")


@dataclass(frozen=True)
class Sample:
    """A request, parted into what belongs to its server and what belongs to its operation."""

    keys: dict[str, Any]  # of the server's entry: its address, headers and credentials
    request: Request  # without those
    path: str
    operation: dict[str, Any]


def document_path(server: str) -> Path:
    return settings.CUGA_HOME / FOLDER / f"{server}.yaml"


def sample_of(request: Request) -> Sample:
    url = request.url
    keys: dict[str, Any] = {"base_url": f"{url.scheme}://{url.netloc.decode()}"}
    own = {name: value for name, value in request.headers.items() if name in ("content-type", "accept")}
    shared = {
        name.title(): re.sub(r"(?<!\S)\$([A-Z_][A-Z0-9_]*)$", r"${\1}", value)
        for name, value in request.headers.items()
        if name == "authorization" or not (name in OWN_HEADERS or BROWSERS_OWN.fullmatch(name))
    }
    keys |= {"headers": shared} if shared else {}
    query = []
    for name, value in url.params.multi_items():
        if A_CREDENTIAL.fullmatch(names.bare(name)) and "auth" not in keys and value:
            keys["auth"] = {"type": "query", "key": name, "value": value}
        else:
            query.append((name, value))
    path, example_path, parameters = _path(url)
    parameters += [_parameter(name, "query", value) for name, value in dict(query).items()]
    operation: dict[str, Any] = {"parameters": parameters} if parameters else {}
    if request.body:
        media_type = own.get("content-type", FORM).partition(";")[0]
        content = {media_type: {"schema": _body_schema(media_type, request.body.decode())}}
        operation["requestBody"] = {"required": True, "content": content}
    plain = Request(request.method, url.copy_with(path=example_path, params=query), own, request.body)
    return Sample(keys, plain, path, operation)


def tried(sample: Sample, server: str, entry: Entry) -> Json:
    """The reply. Raises ToolError."""
    service = Service(server, entry, Credentials(entry))
    try:
        reply = service.call(sample.request, sample.request.url, sample.request.method != "GET", CallContext()).value()
        check_reply(reply, False, entry.fails_when, about_errors=False)
    except (ToolError, ValueError) as error:
        raise ToolError(service.secrets.mask_error(str(error))) from None
    return service.secrets.mask(f"A file of {len(reply):,} bytes" if isinstance(reply, bytes) else reply)


def with_operation(document: Json, server: str, sample: Sample, name: str, summary: str, returns: Schema) -> Json:
    document = document or {"openapi": "3.1.0", "info": {"title": server, "version": "1"}, "paths": {}}
    paths, method = document.get("paths") or {}, sample.request.method.lower()
    if method in paths.get(sample.path, {}):
        raise Refused(f"{server} already has {method.upper()} {sample.path}. Edit its document to change that.")
    taken = (each.get("operationId") for item in paths.values() for each in item.values() if isinstance(each, dict))
    if snake_case(name) in (snake_case(str(other)) for other in taken):
        raise Refused(f"{server} already has an operation named {name}. Choose another name.")
    reply = {"description": "OK"} | ({"content": {"application/json": {"schema": returns}}} if returns else {})
    about = {"operationId": name} | ({"summary": summary} if summary else {})
    operation = about | sample.operation | {"responses": {"200": reply}}
    return {**document, "paths": {**paths, sample.path: {**paths.get(sample.path, {}), method: operation}}}


def _path(url: httpx2.URL) -> tuple[str, str, list[Json]]:
    """The path with variables, the path to try, and a parameter for each variable."""
    template, example, parameters = [""], [""], dict[str, Json]()
    for segment in url.path.split("/")[1:]:
        if named := NAMED.fullmatch(segment):
            name, segment = named.groups()
        elif "{" in segment:
            raise Refused(f"Give {segment} a value to try, as in {{order_id=17}}.")
        else:
            name = f"{snake_case(example[-1]).removesuffix('s')}_id".lstrip("_") if AN_ID.fullmatch(segment) else ""
        if name:
            name = unused(name, parameters)
            parameters[name] = _parameter(name, "path", segment) | {"required": True}
        template.append(f"{{{name}}}" if name else segment)
        example.append(segment)
    return "/".join(template), "/".join(example), list(parameters.values())


def _parameter(name: str, place: str, value: str) -> dict[str, Json]:
    kind = (
        "integer"
        if re.fullmatch("0|[1-9][0-9]{0,14}", value)
        else "boolean"
        if value in ("true", "false")
        else "string"
    )
    shown = value and not (is_secret(name, value) or REFERENCE.search(value))
    return {"name": name, "in": place, "schema": {"type": kind}} | (
        {"description": f"Such as {value}."} if shown else {}
    )


def _body_schema(media_type: str, body: str) -> Schema:
    if media_type == FORM:
        return {"type": "object", "properties": {name: {"type": "string"} for name, _ in parse_qsl(body, True)}}
    if "json" not in media_type:
        return {"type": "string"}
    try:
        value = json.loads(body)
    except ValueError as error:
        raise Refused(f"The body is not valid JSON ({error}).") from None
    if not isinstance(value, dict):
        return shape_of([value])
    return {"type": "object", "properties": {name: shape_of([item]) for name, item in value.items()}}
