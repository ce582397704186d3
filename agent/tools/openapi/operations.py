"""The operations of an OpenAPI 2.0, 3.0 or 3.1 document, in one form."""

import re
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urljoin, urlsplit

from agent.tools.entries.keys import Entry, Override
from agent.tools.naming import identifier, snake_case, unused
from agent.tools.openapi.documents import Document
from agent.tools.schemas import References, described, fields_of, kind_of
from agent.tools.tool import Schema

METHODS = ("get", "put", "post", "delete", "patch", "head", "options", "trace")
PLACES = ("path", "query", "header", "cookie", "formData", "body")
FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
OWN_HEADERS = ("accept", "authorization", "content-length", "content-type", "host", "transfer-encoding")
COLLECTION_STYLES = {"ssv": "spaceDelimited", "pipes": "pipeDelimited", "tsv": "tabDelimited"}
Node = dict[str, Any]


@dataclass(frozen=True)
class Field:
    name: str  # as the service spells it
    place: str  # path, query, header, cookie, field (of the body) or body (the whole of it)
    schema: Schema
    required: bool
    style: str = "form"  # "json" for a parameter that is sent as JSON text
    explode: bool = True
    argument: str = ""  # as code spells it


@dataclass(frozen=True)
class Operation:
    id: str
    method: str
    path: str
    server: str  # empty if the document names none
    description: str
    tags: tuple[str, ...]
    fields: tuple[Field, ...]
    media_type: str  # of the body; empty if there is none
    body_required: bool
    returns: Schema
    accepts_json: bool
    takes_more: bool  # its body may hold fields that are not described


def operations_of(document: Document, entry: Entry) -> tuple[list[Operation], list[str]]:
    """Also why others are left out."""
    references, operations, notes = document.references, [], []
    for path, listed in references.follow(document.content.get("paths")).items():
        item = references.follow(listed) if path.startswith("/") else {}
        for method in (key for key in item if key in METHODS):
            node = references.follow(item[method])
            name = str(node.get("operationId") or "")
            name = name if snake_case(name) else f"{method} {path}"
            try:
                if entry.includes(name):
                    operations.append(_operation(document, entry, name, method, path, item, node))
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                notes.append(f"{name} is left out, since its description cannot be used ({error})")
    return operations, notes


def _operation(
    document: Document, entry: Entry, name: str, method: str, path: str, item: Node, node: Node
) -> Operation:
    references, override = document.references, entry.override_of(name)
    listed = map(references.follow, [*(item.get("parameters") or ()), *(node.get("parameters") or ())])
    parameters = {(str(p["name"]), p["in"]): p for p in listed if "name" in p and p.get("in") in PLACES}
    for variable in re.findall(r"\{([^}]+)\}", path):
        parameters.setdefault((variable, "path"), {"name": variable, "in": "path", "type": "string"})
    fields = [_parameter(p, references) for (_, place), p in parameters.items() if place != "body"]
    body = references.follow(node.get("requestBody"))
    consumes = node.get("consumes") or document.content.get("consumes") or []
    if whole := next((p for p in parameters.values() if p["in"] == "body"), None):
        body = {**whole, "content": dict.fromkeys(consumes or ["application/json"], whole)}
    media_type, media = _preferred(body.get("content"))
    schema = described(references.plain(media.get("schema")), body.get("description"))
    if media_type:
        fields += _body_fields(schema, bool(body.get("required")))
    elif form := [field for field in fields if field.place == "field"]:
        files = any(field.schema.get("format") == "binary" for field in form)
        media_type = MULTIPART if files or (MULTIPART in consumes and FORM not in consumes) else FORM
    returns, accepts_json = _returns(node, references)
    summary, details = (" ".join(str(node.get(key) or "").split()) for key in ("summary", "description"))
    description = details if summary.rstrip(".") in details else f"{summary.rstrip('.')}. {details}".strip()
    return Operation(
        id=name,
        method=method.upper(),
        path=path.partition("#")[0],
        server=_server(document, node.get("servers") or item.get("servers")),
        description=override.description or description or summary,
        tags=tuple(map(str, tags)) if isinstance(tags := node.get("tags"), list) else (),
        fields=_named([field for field in fields if _offered(field, entry, override)]),
        media_type=media_type,
        body_required=bool(body.get("required")),
        returns=returns,
        accepts_json=accepts_json,
        takes_more="additionalProperties" in schema and all(field.place != "body" for field in fields),
    )


def _parameter(node: Node, references: References) -> Field:
    place = "field" if node["in"] == "formData" else node["in"]
    media_type, media = _preferred(node.get("content"))
    schema = described(references.plain(media.get("schema") or node.get("schema") or node), node.get("description"))
    style = node.get("style") or ("simple" if place in ("path", "header") else "form")
    explode = bool(node.get("explode", style == "form"))
    if "type" in node:  # OpenAPI 2.0
        collection = node.get("collectionFormat", "csv")
        style, explode = COLLECTION_STYLES.get(collection, style), collection == "multi"
    required = place == "path" or node.get("required") is True
    return Field(str(node["name"]), place, schema, required, "json" if "json" in media_type else style, explode)


def _body_fields(schema: Schema, body_required: bool) -> list[Field]:
    fields, required = fields_of(schema)
    if not fields or any(kind_of(option) not in ("", "object", "null") for option in schema.get("anyOf", ())):
        return [Field("body", "body", schema, body_required)]
    return [Field(name, "field", f, name in required) for name, f in fields.items() if not f.get("readOnly")]


def _offered(field: Field, entry: Entry, override: Override) -> bool:
    """False for what the operator dropped, and for what we fill in ourselves."""
    name = field.name.lower()
    if field.place == "header" and name in (*OWN_HEADERS, *map(str.lower, entry.headers)):
        return False
    if (auth := entry.auth) and field.place in ("header", "query"):
        key = auth.key or ("api_key" if auth.type == "api-key" else "")
        if name == key.lower() or (name in ("token", "access_token") and auth.type in ("bearer", "oauth2")):
            return False
    dropped = {"query": override.drop_query_parameters, "field": override.drop_request_body_parameters}
    return field.name not in dropped.get(field.place, ())


def _named(fields: list[Field]) -> tuple[Field, ...]:
    named: dict[str, Field] = {}
    for field in sorted(fields, key=lambda field: field.place != "path"):
        name = identifier(field.name)
        if name in named:
            name = unused(f"{'body' if field.place == 'field' else field.place}_{name}", named)
        named[name] = replace(field, argument=name)
    return tuple(sorted(named.values(), key=lambda field: not field.required))


def _preferred(content: Any) -> tuple[str, Node]:
    if not isinstance(content, dict) or not content:
        return "", {}
    kind = min(content, key=lambda k: (k != "application/json", "json" not in k, k != FORM, k != MULTIPART))
    return "application/json" if "*" in kind and "octet" not in kind else kind, content[kind] or {}


def _returns(node: Node, references: References) -> tuple[Schema, bool]:
    responses = references.follow(node.get("responses"))
    codes = sorted(code for code in responses if code.startswith("2")) or ["default"]
    for code in codes:
        response = references.follow(responses.get(code))
        media_type, media = _preferred(response.get("content"))
        if media_type and "json" not in media_type:
            return {"type": "string"} if media_type.startswith("text/") else {}, False
        if schema := media.get("schema") or response.get("schema"):
            return references.plain(schema), True
    return {"type": "null"} if codes == ["204"] else {}, False


def _server(document: Document, own: list[Node] | None) -> str:
    content, found_at = document.content, urlsplit(document.address)
    remote = found_at.scheme != "file"
    if "swagger" in content:
        schemes = content.get("schemes") or []
        same_host = remote and content.get("host") in (None, found_at.netloc)
        scheme = found_at.scheme if same_host else "https" if "https" in schemes or not schemes else schemes[0]
        url = (f"{scheme}://{content['host']}" if content.get("host") else "") + (content.get("basePath") or "/")
    else:
        server = (own or content.get("servers") or [{}])[0]
        url = str(server.get("url") or "/")
        for name, variable in (server.get("variables") or {}).items():
            url = url.replace(f"{{{name}}}", str(variable.get("default", "")))
    if found_at.scheme == "https":  # behind a TLS proxy, a service names itself as http
        url = re.sub(rf"^http://{re.escape(found_at.netloc)}(?=/|$)", f"https://{found_at.netloc}", url)
    return urljoin(document.address, url) if remote else url if "://" in url else ""
