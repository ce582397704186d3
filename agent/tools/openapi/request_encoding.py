"""Turn a call's arguments into a request. Whatever a value holds, it stays one value."""

import json
import mimetypes
import re
from urllib.parse import quote

import httpx2

from agent.tools.connections.http import Request
from agent.tools.openapi.operations import FORM, Field, Operation
from agent.tools.schemas import allows_null
from agent.tools.tool import ToolError
from agent.values import Json

DELIMITERS = {"spaceDelimited": "%20", "pipeDelimited": "%7C", "tabDelimited": "%09"}


def request_for(operation: Operation, base: str, arguments: dict[str, Json]) -> Request:
    given = [(field, arguments[field.argument]) for field in operation.fields if field.argument in arguments]
    place, named = "field" if operation.media_type else "query", {field.argument for field in operation.fields}
    given += [(Field(key, place, {}, False, argument=key), v) for key, v in arguments.items() if key not in named]
    given = [(f, value) for f, value in given if value is not None or f.required or _takes_null(operation, f)]
    base, _, fixed = base.partition("?")
    path, _, literal = operation.path.partition("?")
    query, cookies = [part for part in (fixed, literal) if part], []
    headers = {"Accept": "application/json, */*;q=0.5"} if operation.accepts_json else {}
    for field, value in given:
        if value is None and field.place not in ("field", "body"):
            raise ToolError(f"{field.argument} needs a value, not None")
        if field.place == "path":
            path = path.replace(f"{{{field.name}}}", _in_path(field, value))
        elif field.place == "query":
            query += _pairs(field, value)
        elif field.place == "cookie":
            cookies += _pairs(field, value)
        elif field.place == "header":
            headers[field.name] = _in_header(field, value)
    if cookies:
        headers["Cookie"] = "; ".join(cookies)
    try:
        url = httpx2.URL(base.rstrip("/") + path + (f"?{'&'.join(query)}" if query else ""))
    except httpx2.InvalidURL:
        raise ToolError("these arguments do not fit into a URL. Pass shorter ones") from None
    content = [(field, value) for field, value in given if field.place in ("field", "body")]
    if not content and not operation.body_required:
        return Request(operation.method, url, headers)
    media_type, body = _body(operation.media_type, content)
    return Request(operation.method, url, headers | {"Content-Type": media_type}, body)


def _takes_null(operation: Operation, field: Field) -> bool:
    """For any other argument, None means that it is left out."""
    return field.place == "field" and "json" in operation.media_type and allows_null(field.schema)


def _text(value: Json) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value if isinstance(value, str) else json.dumps(value)


def _escaped(value: Json) -> str:
    return quote(_text(value), safe="")


def _parts(field: Field, value: Json, escape: bool = True) -> list[str]:
    spell = _escaped if escape else _text
    if field.style == "json":
        return [spell(json.dumps(value))]
    if isinstance(value, dict):
        joint = "=" if field.explode else ","
        return [f"{spell(key)}{joint}{spell(item)}" for key, item in value.items() if item is not None]
    return [spell(item) for item in value] if isinstance(value, list) else [spell(value)]


def _in_path(field: Field, value: Json) -> str:
    parts, name = _parts(field, value), _escaped(field.name)
    # Some servers decode %2F before they route, so a dot segment is refused even inside a value.
    if not "".join(parts) or any({".", ".."} & set(re.split("%2F|%5C", part)) for part in parts):
        raise ToolError(f"{field.argument} cannot be empty or hold . or .. as a path segment")
    if field.style == "label":
        return "." + ("." if field.explode else ",").join(parts)
    if field.style == "matrix" and field.explode:
        return "".join(f";{part}" if isinstance(value, dict) else f";{name}={part}" for part in parts)
    return (f";{name}=" if field.style == "matrix" else "") + ",".join(parts)


def _in_header(field: Field, value: Json) -> str:
    text = ",".join(_parts(field, value, escape=False)).strip(" ")
    if not (text.isascii() and text.isprintable()):
        raise ToolError(f"{field.argument} is sent as a header, so it must be one line of ASCII")
    return text


def _pairs(field: Field, value: Json) -> list[str]:
    name = _escaped(field.name)
    if field.style == "deepObject":
        return _nested(name, value)
    parts = _parts(field, value)
    if field.explode and field.style != "json":
        return parts if isinstance(value, dict) else [f"{name}={part}" for part in parts]
    delimiter = DELIMITERS.get(field.style, ",")
    return [f"{name}={delimiter.join(part.replace(',', delimiter) for part in parts)}"] if parts else []


def _nested(name: str, value: Json) -> list[str]:
    if not isinstance(value, dict | list):
        return [] if value is None else [f"{name}={_escaped(value)}"]
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return [pair for key, item in items for pair in _nested(f"{name}%5B{_escaped(key)}%5D", item)]


def _body(media_type: str, content: list[tuple[Field, Json]]) -> tuple[str, bytes]:
    whole = content[0][1] if content and content[0][0].place == "body" else {f.name: v for f, v in content}
    if "json" in media_type:
        return media_type, json.dumps(whole).encode()
    if not isinstance(whole, dict):
        return media_type, _text(whole).encode()
    described = {field.name: field for field, _ in content if field.place == "field"}
    fields = [(described.get(name) or Field(name, "field", {}, False), value) for name, value in whole.items()]
    if media_type.startswith(FORM):
        pairs = (_nested(_escaped(f.name), v) if isinstance(v, dict) else _pairs(f, v) for f, v in fields)
        return media_type, "&".join(pair for group in pairs for pair in group).encode()
    if not media_type.startswith("multipart/"):
        raise ToolError(f"this operation takes {media_type}, which cannot be built from fields")
    parts = [_form_part(f, item) for f, value in fields for item in (value if isinstance(value, list) else [value])]
    encoded = httpx2.Request("POST", "/", files=parts)
    return encoded.headers.get("Content-Type", media_type), encoded.read()


def _form_part(field: Field, value: Json) -> tuple[str, tuple[str | None, bytes, str | None]]:
    """A file is given as its text, or as {"filename": ..., "content": ...}."""
    schema = field.schema.get("items", field.schema)
    media_type = "" if "contentEncoding" in schema else schema.get("contentMediaType", "")
    named = isinstance(value, dict) and value.keys() == {"filename", "content"} and "properties" not in schema
    if not (named or media_type or schema.get("format") == "binary"):
        return field.name, (None, _text(value).encode(), None)
    file = value if isinstance(value, dict) and "content" in value else {"content": value}
    name = str(file.get("filename", field.name))
    return field.name, (name, _text(file["content"]).encode(), mimetypes.guess_type(name)[0] or media_type or None)
