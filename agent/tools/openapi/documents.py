"""Fetch and parse an OpenAPI document, and the files that it refers to."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import urljoin, urlsplit
from urllib.request import url2pathname

import httpx2
import yaml

from agent.config import config
from agent.text_files import decode_text
from agent.tools.connections.credentials import in_home
from agent.tools.connections.http import Request, Service, Terms
from agent.tools.schemas import References
from agent.tools.tool import CallContext, ToolError, ToolUnavailable

MAX_FILES = 2000
MAX_NESTING, MAX_ALIASED = 200, 2_000_000
SCALARS = {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "[-+]?[0-9]+",
    "float": r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?",
    "merge": "<<",
}
TEXTS = ("name", "operationId", "summary", "description", "title", "url", "host", "basePath")
VALUES = ("enum", "default", "const", "example")


@dataclass(frozen=True)
class Document:
    content: dict[str, Any]
    address: str  # a file's address starts with file:
    references: References


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """OpenAPI is YAML 1.2, in which `no`, `12:30` and dates are text. So is each key, and whatever has to be text."""

    yaml_implicit_resolvers: ClassVar[dict[str, Any]] = {}

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[str, Any]:
        self.flatten_mapping(node)
        parts = {str(key.value): value for key, value in node.value}
        types = _as_typed(parts["type"]) if "type" in parts else None
        types = set(map(str, types)) - {"None", "null"} if isinstance(types, list) else {types}
        mapping = {}
        for key, part in parts.items():
            wants_text = key in TEXTS or (key in VALUES and types == {"string"})
            wants_text |= key == "required" and isinstance(part, yaml.SequenceNode)
            text = _as_typed(part) if wants_text or (key in VALUES and types == {None}) else None
            mapping[key] = text if text and (wants_text or _is_altered(text)) else self.construct_object(part, deep)
        return mapping


for _tag, _pattern in SCALARS.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$"), None)
_Loader.add_constructor("tag:yaml.org,2002:int", lambda _, node: int(node.value))


def _as_typed(node: yaml.Node) -> Any:
    """The text of a scalar, or of each in a list of scalars. None for null, and for anything else."""
    if isinstance(node, yaml.SequenceNode) and all(isinstance(item, yaml.ScalarNode) for item in node.value):
        return [_as_typed(item) for item in node.value]
    return node.value if isinstance(node, yaml.ScalarNode) and not node.tag.endswith(":null") else None


def _is_altered(text: str | list[str | None]) -> bool:
    """Whether reading it as a number would lose something, as of 010 and 3.10."""
    return any(re.fullmatch(r"0\d+|\d+\.\d+0", item or "") for item in (text if isinstance(text, list) else [text]))


def load_document(service: Service) -> Document:
    address = service.secrets.resolve_url(service.entry.url)
    if not re.match("(?i)https?://|file:", address):
        address = in_home(address).absolute().as_uri()
    content = parse_document(_fetched(service, address), "the document")
    if not isinstance(content, dict) or not (content.get("openapi") or content.get("swagger")):
        raise ToolError("url does not lead to an OpenAPI document. For an MCP server, set transport")
    fetched: list[str] = []

    def sibling(other: str) -> Any:
        # A document from the network must not read local files, nor send us to other hosts.
        if urlsplit(other)[:2] != urlsplit(address)[:2]:
            return None
        fetched.append(other)
        if len(fetched) > MAX_FILES:
            raise ToolError(f"the document refers to more than {MAX_FILES:,} files")
        part = parse_document(_fetched(service, other), other.rpartition("/")[2])
        _anchor(part, other, own=other)
        return part

    _anchor(content, address, own="")
    return Document(content, address, References(content, sibling))


def _fetched(service: Service, address: str) -> bytes:
    limit = config().limits.document_mb
    if not address.startswith("file:"):
        home = httpx2.URL(service.secrets.resolve_url(service.entry.base_url) or address)
        terms = Terms(home, CallContext().within(config().limits.tool_seconds), limit, paced=False)
        return service.read(Request("GET", httpx2.URL(address)), terms).data
    path = Path(url2pathname(urlsplit(address).path))
    try:
        if path.stat().st_size > limit * 2**20:
            raise ToolError(f"{path} is larger than {limit} MB. Raise limits.document_mb")
        return path.read_bytes()
    except OSError as error:
        raise ToolUnavailable(f"{path} cannot be read ({error.strerror})") from None


def parse_document(data: bytes, name: str) -> Any:
    try:
        text = decode_text(data)
        if re.match(r'\s*\{\s*"', text):
            return json.loads(text)
        _check_yaml(text, name)
        return yaml.load(text, _Loader)
    except RecursionError:
        raise ToolError(f"{name} is nested more than {MAX_NESTING} levels deep") from None
    except (ValueError, yaml.YAMLError) as error:
        why = " ".join(str(error).split())[:200]
        raise ToolError(f"{name} is neither JSON nor YAML ({why}). Point url at the OpenAPI document") from None


def _check_yaml(text: str, name: str) -> None:
    """PyYAML's C code recurses into each level, and a few lines of aliases can stand for billions."""
    opened: list[tuple[str | None, int]] = []  # the anchor of each open list or mapping, and the count at its start
    sizes: dict[str | None, int] = {}
    count = aliased = 0
    for event in yaml.parse(text, _Loader):
        count += 1
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, count))
            sizes[event.anchor] = MAX_ALIASED + 1  # an alias inside its own anchor has no end
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = count - start
        elif isinstance(event, yaml.AliasEvent):
            count, aliased = count + sizes.get(event.anchor, 0), aliased + sizes.get(event.anchor, 0)
        if len(opened) > MAX_NESTING:
            raise RecursionError
        if aliased > MAX_ALIASED:
            raise ToolError(f"{name} has aliases that stand for more than {MAX_ALIASED:,} values. Use $ref")


def _anchor(content: Any, address: str, own: str) -> None:
    """Make each reference name its file, so that it means the same wherever it is followed from."""
    pending, seen = [content], set()
    while pending:
        node = pending.pop()
        if not isinstance(node, dict | list) or id(node) in seen:
            continue
        seen.add(id(node))
        if isinstance(node, dict) and isinstance(reference := node.get("$ref"), str):
            node["$ref"] = own + reference if reference.startswith("#") else urljoin(address, reference)
        pending.extend(node.values() if isinstance(node, dict) else node)
