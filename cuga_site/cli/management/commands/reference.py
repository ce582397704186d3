"""The manual's reference pages, made from the code."""

import importlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import click
from django.core.management.base import BaseCommand, CommandParser
from drf_spectacular.generators import SchemaGenerator
from pydantic.fields import FieldInfo

from agent.config import Config
from agent.values import Json
from cuga_site.cli import COMMANDS

SETTINGS = """\
# Settings

<!-- Written by `make docs` from agent/config.py. -->

Settings are read at start from `settings.toml` in the home. `CUGA_<SECTION>__<KEY>` overrides one, as in
`CUGA_LIMITS__TURNS=4`. A wrong value or an unknown key stops the start, and is named with the nearest right one. Keys
that only IBM's CUGA knows get one warning and are ignored.

| Variable | Meaning |
|---|---|
| `CUGA_HOME` | The home, by default the current folder |
| `OPENAI_API_KEY`, `OPENAI_BASE_URL`, `MODEL_NAME` | The [model](models.md). Without the first two, the local one |
| `DATABASE_URL` | PostgreSQL with pgvector, in place of SQLite |
| `REDIS_URL` | Redis or Valkey, to [share the work](deployment.md) among processes |
| `CUGA_SECRET_KEY` | Signs sessions, and encrypts users' secrets. By default it is made once, and kept in `.cuga/` |"""
COMMAND_LINE = """\
# Commands

<!-- Written by `make docs` from cuga_site/cli/. -->

Each command works on the home in `CUGA_HOME`, by default the current folder. `cuga COMMAND --help` says the same."""
ROUTES = """\
# REST routes

<!-- Written by `make docs` from the API's schema. -->

All routes are under `/api/v1/`. [REST, MCP and the command line](api.md) says how to call them, and a running server
describes each field at `/api/v1/docs/`. A field in bold is required."""
PLAIN = {"get": "Read it.", "post": "Add one.", "put": "Set it.", "patch": "Change it.", "delete": "Delete it."}


class Command(BaseCommand):
    help = "Write the reference pages into a folder."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", type=Path)

    def handle(self, folder: Path, **options: Any) -> None:
        pages = {
            "settings.md": [SETTINGS, *_sections()],
            "commands.md": [COMMAND_LINE, *_commands()],
            "routes.md": [ROUTES, *_routes()],
        }
        for name, lines in pages.items():
            (folder / name).write_text("\n".join(lines) + "\n")


def _sections() -> Iterator[str]:
    for name, section in Config():
        yield f"\n## [{name}]\n\n| Key | Default | Meaning |\n|---|---|---|"
        for key, field in type(section).model_fields.items():
            default = "not set" if field.default is None else f"`{json.dumps(field.default)}`"
            yield f"| `{key}` | {default} | {field.description}{_choices(field)} |"


def _choices(field: FieldInfo) -> str:
    choices = [f"`{choice}`" for choice in get_args(field.annotation) if isinstance(choice, str)]
    return f" One of {', '.join(choices)}." if choices else ""


def _commands() -> Iterator[str]:
    for name in COMMANDS:
        yield f"\n## cuga {name}"
        command = getattr(importlib.import_module(f"cuga_site.cli.{name}"), name)
        parts = command.commands if isinstance(command, click.Group) else {"": command}
        for part, each in parts.items():
            context = click.Context(each, info_name=f"cuga {name} {part}".strip(), terminal_width=110)
            text = re.sub(r"\n  --help .*", "", each.get_help(context)).removesuffix("\n\nOptions:")
            yield f"\n```text\n{text}\n```"


def _routes() -> Iterator[str]:
    schema, heading, said = SchemaGenerator().get_schema(public=True), "", set()
    for path, operations in sorted(schema["paths"].items()):
        route = path.removeprefix("/api/v1/")
        if route.partition("/")[0] != heading:
            heading = route.partition("/")[0]
            yield f"\n## {heading}\n\n| Call | What it does | Takes |\n|---|---|---|"
        for method, operation in operations.items():
            about = " ".join(operation.get("description", "").split())
            about = PLAIN[method] if about in said else about  # a route without words of its own has its resource's
            said.add(about)
            yield f"| `{method.upper()} {route}` | {about} | {', '.join(_fields(operation, schema))} |"


def _fields(operation: Json, schema: Json) -> Iterator[str]:
    yield from (f"`?{each['name']}`" for each in operation.get("parameters", ()) if each["in"] == "query")
    for media in list(operation.get("requestBody", {}).get("content", {}).values())[:1]:
        body = schema["components"]["schemas"].get(media["schema"].get("$ref", "").rpartition("/")[2], media["schema"])
        for name in body.get("properties", ()):
            yield f"**`{name}`**" if name in body.get("required", ()) else f"`{name}`"
