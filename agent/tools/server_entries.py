"""A server's entry, as mcp_servers.yaml and the admin give it."""

import difflib
import re
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from agent.text_files import decode_text
from agent.tools.naming import identifier, snake_case

FILE_NAME = "mcp_servers.yaml"
RESERVED = "workspace"


class BadEntry(Exception):
    """The message names the key and the remedy, and never quotes a value, which may be a secret."""


class Keys(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise ValueError("should be a mapping of keys to values")
        for key in given.keys() - cls.model_fields.keys():
            nearest = difflib.get_close_matches(str(key), cls.model_fields, 1)
            advice = f"Did you mean {nearest[0]}?" if nearest else f"The keys are {', '.join(cls.model_fields)}"
            raise ValueError(f"unknown key {str(key).split(':')[0]}. {advice}")
        return {key: value for key, value in given.items() if value is not None}


class Auth(Keys):
    type: Literal["bearer", "basic", "header", "api-key", "query", "oauth2"]
    value: str = Field(default="", repr=False)
    key: str = ""
    token_url: str = ""
    client_id: str = ""
    client_secret: str = Field(default="", repr=False)
    refresh_token: str = Field(default="", repr=False)
    scope: str = ""

    @model_validator(mode="after")
    def complete(self) -> Self:
        needed = ["value", "key"] if self.type in ("header", "query") else ["value"]
        if self.type == "oauth2":
            needed = ["token_url", "client_id", "refresh_token" if self.refresh_token else "client_secret"]
        if missing := [name for name in needed if not getattr(self, name)]:
            raise ValueError(f"type {self.type} needs {' and '.join(missing)}")
        return self


class Override(Keys):
    operation_id: str
    description: str = ""
    drop_query_parameters: list[str] = []
    drop_request_body_parameters: list[str] = []


class Entry(Keys):
    type: Literal["openapi", "mcp"] = "openapi"
    url: str = Field(default="", repr=False)
    command: str = ""
    args: list[str] = Field(default=[], repr=False)
    env: dict[str, str] = Field(default={}, repr=False)
    cwd: str = ""
    transport: Literal["stdio", "sse", "http"] | None = None
    description: str = ""
    include: list[str] = []
    api_overrides: list[Override] = []
    auth: Auth | None = None
    base_url: str = Field(default="", repr=False)
    ca_file: str = ""
    calls_per_second: float | None = Field(default=None, gt=0)

    @field_validator("env", mode="before")
    @classmethod
    def flags_as_text(cls, env: Any) -> Any:
        if not isinstance(env, dict):
            return env
        return {name: str(value).lower() if isinstance(value, bool) else value for name, value in env.items()}

    @model_validator(mode="after")
    def reachable(self) -> Self:
        if bool(self.url) == bool(self.command):
            raise ValueError("give either url or command")
        if self.transport and (self.transport == "stdio") != bool(self.command):
            raise ValueError(f"transport {self.transport} needs {'a url' if self.command else 'a command'}")
        return self

    @property
    def is_mcp(self) -> bool:
        return self.type == "mcp" or bool(self.command or self.transport)

    def includes(self, *names: str) -> bool:
        return not self.include or not set(map(snake_case, self.include)).isdisjoint(map(snake_case, names))

    def override_of(self, name: str) -> Override:
        matching = (given for given in self.api_overrides if snake_case(given.operation_id) == snake_case(name))
        return next(matching, None) or Override(operation_id=name)


def server_name(text: object) -> str:
    """The name as it starts the names of the server's tools."""
    return identifier(snake_case(str(text))).rstrip("_")


def entry_from(keys: object) -> Entry:
    try:
        return Entry.model_validate(keys)
    except ValidationError as error:
        problems = [(".".join(map(str, e["loc"])), e["msg"].removeprefix("Value error, ")) for e in error.errors()]
        raise BadEntry("; ".join(f"{key}: {rule}" if key else rule for key, rule in problems)) from None


def parse_yaml(text: str) -> Any:
    try:
        return yaml.safe_load(re.sub(r"(?m)^\t+", lambda tabs: "  " * len(tabs[0]), text))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        raise BadEntry(f"this is not valid YAML{place}. Check the indentation and the quotes") from None


def checked(name: str, keys: object) -> Entry | str:
    """The entry, or what is wrong with it."""
    if name == RESERVED:
        return f"the name {RESERVED} belongs to the built-in file tools. Choose another"
    try:
        return entry_from(parse_yaml(keys) if isinstance(keys, str) else keys)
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


def _listed(document: object) -> list[tuple[str, object]]:
    if not isinstance(document, dict) or document.keys() - {"services", "mcpServers"}:
        raise BadEntry("its top-level keys should be services and mcpServers")
    listed: list[tuple[str, object]] = []
    for section, content in document.items():
        for group in content if isinstance(content, list) else [content or {}]:
            if not isinstance(group, dict):
                raise BadEntry(f"each item of {section} should be a name with its keys indented below it")
            for name, keys in group.items():
                keys = {"url": keys} if isinstance(keys, str) else keys
                if section == "mcpServers" and isinstance(keys, dict):
                    keys = _as_mcp(keys)
                listed.append((server_name(name), keys))
    return listed


def _as_mcp(keys: dict[str, Any]) -> dict[str, Any]:
    """Other MCP clients' files give the transport as `type`."""
    transport = {"transport": keys["type"]} if keys.get("type") in ("stdio", "sse", "http") else {}
    return {**transport, **keys, "type": "mcp"}
