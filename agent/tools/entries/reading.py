"""Read servers' entries from mcp_servers.yaml, or from the text that the admin holds."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from agent.text_files import decode_text
from agent.tools.entries.keys import Entry, Keys
from agent.tools.entries.other_clients import MCP_SECTIONS, in_our_keys
from agent.tools.naming import identifier, snake_case

FILE_NAME = "mcp_servers.yaml"
RESERVED = "workspace"
EDITORS_OWN = ("inputs", "$schema")


class BadEntry(Exception):
    """The message names the key and the remedy, and never quotes a value, which may be a secret."""


class _AsTyped(yaml.SafeLoader):
    """010, 3.10 and NO stay the text that was typed. Each key knows whether it wants a number or a flag."""

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


def server_name(text: object) -> str:
    """The name as it starts the names of the server's tools."""
    return identifier(snake_case(str(text))).rstrip("_")


def validated(model: type[Keys], keys: object) -> Any:
    try:
        return model.model_validate(keys)
    except ValidationError as error:
        problems = [(".".join(map(str, e["loc"])), e["msg"].removeprefix("Value error, ")) for e in error.errors()]
        raise BadEntry("; ".join(f"{key}: {rule}" if key else rule for key, rule in problems)) from None


def parse_yaml(text: str) -> Any:
    """JSON too, with the comment lines that editors allow in it."""
    text = re.sub(r"(?m)^[ \t]*//.*$", "", text)
    with suppress(ValueError, RecursionError):
        return json.loads(text, parse_int=str, parse_float=str)
    try:
        return yaml.load(re.sub(r"(?m)^\t+", lambda tabs: "  " * len(tabs[0]), text), _AsTyped)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        raise BadEntry(f"this is not valid YAML{place}. Check the indentation and the quotes") from None


def checked(name: str, keys: object) -> Entry | str:
    """The entry, or what is wrong with it."""
    if name == RESERVED:
        return f"the name {RESERVED} belongs to the built-in file tools. Choose another"
    try:
        return validated(Entry, in_our_keys(_only_entry(parse_yaml(keys)) if isinstance(keys, str) else keys))
    except BadEntry as error:
        return f"its entry is wrong: {error}"


def read_entries(path: Path) -> dict[str, Entry | str]:
    """Each server in the file. What is wrong with the file as a whole stands under the file's name."""
    try:
        listed = _listed(parse_yaml(decode_text(path.read_bytes())) or {})
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, BadEntry) as error:
        return {FILE_NAME: str(error)}
    entries: dict[str, Entry | str] = {}
    for name, keys in listed:
        entries[name] = f"{FILE_NAME} names it twice. Rename one" if name in entries else checked(name, keys)
    return entries


def _only_entry(document: object) -> object:
    """A README shows a whole file, even for one server."""
    if not (isinstance(document, dict) and document.keys() & {"services", "mcp", *MCP_SECTIONS}):
        return document
    if len(listed := _listed(document)) != 1:
        raise BadEntry(f"it holds {len(listed)} servers. Add each by itself")
    return listed[0][1]


def _listed(document: object) -> list[tuple[str, object]]:
    if not isinstance(document, dict):
        raise BadEntry("its top-level keys should be services and mcpServers")
    listed: list[tuple[str, object]] = []
    for section, content in document.items():
        if section == "mcp" and isinstance(content, dict):
            listed += _listed(content if "servers" in content else {"servers": content})
        elif section in ("services", *MCP_SECTIONS):
            listed += _section(section, content)
        elif section not in EDITORS_OWN:
            raise BadEntry(f"its top-level keys should be services and mcpServers, not {str(section).split(':')[0]}")
    return listed


def _section(section: str, content: object) -> list[tuple[str, object]]:
    listed: list[tuple[str, object]] = []
    for group in content if isinstance(content, list) else [content or {}]:
        if not isinstance(group, dict):
            raise BadEntry(f"each item of {section} should be a name with its keys indented below it")
        for name, keys in group.items():
            keys = {"url": keys} if isinstance(keys, str) else keys
            if section != "services" and isinstance(keys, dict) and keys.get("type") in (None, "openapi"):
                keys = {**keys, "type": "mcp"}
            listed.append((server_name(name), keys))
    return listed
