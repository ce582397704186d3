"""JSON Schemas without references, from documents that have them."""

from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from agent.tools.tool import Schema

KEPT: dict[str, Any] = {  # with the type that each has to have. A keyword of another type is left out.
    "type": str | list,
    "enum": list,
    "format": str,
    "description": str,
    "default": object,
    "minimum": int | float,
    "maximum": int | float,
    "readOnly": bool,
    "writeOnly": bool,
    "contentMediaType": str,
    "contentEncoding": str,
}
MAX_DEPTH = 8
MAX_NODES = 1500  # schemas that all refer to each other would otherwise unfold without end


class References:
    """References into a document, and into the files that `fetch` gives by their absolute address."""

    def __init__(self, document: Any, fetch: Callable[[str], Any] | None = None) -> None:
        self._documents, self._fetch = {"": document}, fetch
        self._plain: dict[str, Schema] = {}

    def follow(self, node: Any) -> dict[str, Any]:
        seen = set()
        while isinstance(node, dict) and isinstance(reference := node.get("$ref"), str) and reference not in seen:
            seen.add(reference)
            target = self._target(reference)
            node = {**(target if isinstance(target, dict) else {}), **{k: v for k, v in node.items() if k != "$ref"}}
        return node if isinstance(node, dict) else {}

    def plain(self, schema: Any) -> Schema:
        """Unfolded as deep as the budget allows, with cycles cut."""
        key = schema["$ref"] if isinstance(schema, dict) and schema.keys() == {"$ref"} else None
        if key in self._plain:
            return self._plain[key]
        for depth in (MAX_DEPTH, 4, 3, 2, 1):
            budget = [MAX_NODES]
            plain = self._unfold(schema, depth, (), budget)
            if budget[0] > 0:
                break
        if key:
            self._plain[key] = plain
        return plain

    def _target(self, reference: str) -> Any:
        address, _, pointer = reference.partition("#")
        if address not in self._documents:
            self._documents[address] = self._fetch(address) if self._fetch else None
        node = self._documents[address]
        try:
            for part in pointer.split("/")[1:]:
                part = unquote(part).replace("~1", "/").replace("~0", "~")
                node = node[int(part)] if isinstance(node, list) else node[part]
        except (LookupError, TypeError, ValueError):
            return None
        return node

    def _unfold(self, given: Any, depth: int, trail: tuple[str, ...], budget: list[int]) -> Schema:
        if isinstance(given, list):  # older drafts list an array's possible items
            given = {"anyOf": given}
        node = self.follow(given)
        budget[0] -= 1
        plain = {key: node[key] for key, kind in KEPT.items() if key in node and isinstance(node[key], kind)}
        if isinstance(plain.get("type"), list):
            plain["type"] = _names(plain["type"])
        if "const" in node:
            plain["enum"] = [node["const"]]
        if plain.get("type") == "file":
            plain |= {"type": "string", "format": "binary"}
        if "type" not in plain and ("properties" in node or "items" in node):
            plain["type"] = "object" if "properties" in node else "array"
        reference = given.get("$ref") if isinstance(given, dict) else None
        if reference in trail or depth < 0 or budget[0] < -MAX_NODES:
            return plain
        trail = (*trail, reference) if isinstance(reference, str) else trail
        if isinstance(fields := node.get("properties"), dict):
            plain["properties"] = {name: self._unfold(f, depth - 1, trail, budget) for name, f in fields.items()}
        if isinstance(node.get("required"), list):
            plain["required"] = _names(node["required"])
        for key in ("items", "additionalProperties"):
            if node.get(key) and node[key] is not True:
                plain[key] = self._unfold(node[key], depth - 1, trail, budget)
        if node.get("additionalProperties") in (True, {}):
            plain["additionalProperties"] = {}
        for part in node.get("allOf") or ():
            plain = _merged(self._unfold(part, depth, trail, budget), plain)
        options = [self._unfold(part, depth, trail, budget) for part in node.get("oneOf") or node.get("anyOf") or ()]
        plain = _with_options(plain, options)
        return _nullable(plain) if node.get("nullable") or node.get("x-nullable") else plain


def kind_of(schema: Schema) -> str:
    """The schema's type, null aside. Empty if it has none, or several."""
    kind = schema.get("type", "")
    kinds = [name for name in kind if name != "null"] if isinstance(kind, list) else [kind]
    return kinds[0] if len(kinds) == 1 else ""


def allows_null(schema: Schema) -> bool:
    if "anyOf" in schema and "type" not in schema:
        return any(map(allows_null, schema["anyOf"]))
    return "null" in schema["type"] if "type" in schema else None in schema.get("enum", [None])


def fields_of(schema: Schema) -> tuple[dict[str, Schema], set[str]]:
    """An object's fields, those of all its alternatives included, and the ones that each alternative requires."""
    fields, required = dict(schema.get("properties", {})), set(schema.get("required", ()))
    alternatives = [fields_of(option) for option in schema.get("anyOf", ()) if option.get("type") != "null"]
    for more, _ in alternatives:
        for name, field in more.items():
            known = fields.get(name, field)
            fields[name] = known if known == field else {"anyOf": [*known.get("anyOf", [known]), field]}
    if alternatives:
        required |= set.intersection(*(names for _, names in alternatives))
    return {name: described(field) for name, field in fields.items()}, required


def described(schema: Schema, beside: object = None) -> Schema:
    """With all that is said of it in one description: beside it, on it, or else on its alternatives or items."""
    inner = [] if schema.get("description") else [*schema.get("anyOf", ()), schema.get("items", {})]
    texts = [str(text).strip() for text in (beside, *(part.get("description") for part in (schema, *inner))) if text]
    return {**schema, "description": " ".join(dict.fromkeys(texts))} if texts else schema


def is_shapeless(schema: Schema) -> bool:
    if kind_of(schema) == "array":
        return is_shapeless(schema.get("items", {}))
    described = schema.get("properties") or schema.get("anyOf") or schema.get("additionalProperties")
    return not described and kind_of(schema) in ("", "object")


def _names(listed: list[Any]) -> list[str]:
    return [name for name in listed if isinstance(name, str)]


def _merged(base: Schema, more: Schema) -> Schema:
    merged = base | more
    if "properties" in base and "properties" in more:
        ours = base["properties"]
        merged["properties"] = ours | {name: _merged(ours.get(name, {}), f) for name, f in more["properties"].items()}
    if "required" in base and "required" in more:
        merged["required"] = list(dict.fromkeys([*base["required"], *more["required"]]))
    return merged


def _with_options(plain: Schema, options: list[Schema]) -> Schema:
    real = [option for option in options if option.get("type") != "null"]
    if len(real) == 1:
        return _nullable(_merged(real[0], plain)) if len(options) > 1 else _merged(real[0], plain)
    return {**plain, "anyOf": options} if real else plain


def _nullable(schema: Schema) -> Schema:
    if isinstance(schema.get("type"), str):
        return {**schema, "type": [schema["type"], "null"]}
    return {**schema, "anyOf": [*schema["anyOf"], {"type": "null"}]} if "anyOf" in schema else schema
