"""A flow as a JSON file: stable under diff, and with no recorded reply."""

import json
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from agent.errors import Refused
from agent.models.runs import current_day
from agent.runs.assignment import checked_task
from agent.text_files import decode_text
from agent.values import Json, canonical, digest, to_json
from flows.language.parameters import Example
from flows.models import SavedFlow
from flows.programs.function import calling

FORMAT_VERSION = 1
MAX_BYTES = 5 * 2**20


class BadFile(Refused):
    pass


class _Example(BaseModel):
    model_config = ConfigDict(extra="forbid")

    task: str
    arguments: dict[str, Any] = {}
    today: date | None = None


class _Fields(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format_version: int
    name: str
    description: str = Field("", max_length=2000)
    owner: str = ""
    patterns: list[str] = []
    examples: list[_Example] = Field(min_length=1)
    code: str
    # These follow from the above, and are there for the reader.
    version: Any = None
    plan: Any = None
    parameters: Any = None
    tools: Any = None
    uses: Any = None

    @field_validator("code", mode="before")
    @classmethod
    def join_lines(cls, code: Any) -> Any:
        return "\n".join(code) if isinstance(code, list) and all(isinstance(line, str) for line in code) else code


@dataclass(frozen=True)
class FileFlow:
    name: str
    description: str
    owner: str
    code: str
    patterns: list[str]
    examples: list[Example]


def document_of(flow: SavedFlow) -> dict[str, Json]:
    version = flow.version
    used = list(version.uses.all()) if version.library else []
    code = calling(version.code, {name: each.name for each in used for name in each.names}) if used else version.code
    return {
        "format_version": FORMAT_VERSION,
        "name": flow.name,
        "description": flow.description,
        "owner": flow.owner.username,
        "version": version.number,
        "patterns": version.patterns,
        "parameters": version.parameters,
        "plan": version.plan,
        "code": code.removesuffix("\n").split("\n"),
        "examples": version.taught,
        "tools": sorted(version.tools),
        "uses": sorted(each.name for each in used),
    }


def as_text(document: Json) -> str:
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def digest_of(document: Json) -> str:
    """An editor that only reformats a file does not change this."""
    return digest(canonical(document))


def read_document(path: Path) -> Json:
    try:
        with path.open("rb") as file:
            return parse_document(file.read(MAX_BYTES + 1))
    except OSError as error:
        raise BadFile(f"It cannot be read: {error.strerror}.") from None


def parse_document(data: bytes) -> Json:
    if len(data) > MAX_BYTES:
        raise BadFile(f"It is over {MAX_BYTES >> 20} MB, which no flow is.")
    try:
        return to_json(json.loads(decode_text(data), object_pairs_hook=_without_repeats))
    except json.JSONDecodeError as error:
        raise BadFile(f"It is not JSON: {error.msg} on line {error.lineno}, column {error.colno}.") from None
    except (ValueError, RecursionError) as error:
        raise BadFile(f"It cannot be read: {error}.") from None


def flow_in(document: Json) -> FileFlow:
    number = document.get("format_version") if isinstance(document, dict) else None
    if not isinstance(number, int | float) or number < 1:
        raise BadFile("It has no format_version, so it is not a flow file of cuga-flows.")
    if number > FORMAT_VERSION:
        raise BadFile(f"Its format_version is {number}, and this release reads up to {FORMAT_VERSION}. Upgrade first.")
    try:
        fields = _Fields.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        raise BadFile(f"{'.'.join(map(str, first['loc']))}: {first['msg']}.") from None
    examples = [
        Example(checked_task(each.task), each.arguments, each.today or current_day()) for each in fields.examples
    ]
    code = fields.code.replace("\r\n", "\n").strip() + "\n"
    return FileFlow(fields.name, fields.description, fields.owner, code, fields.patterns, examples)


def _without_repeats(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    record: dict[str, Json] = {}
    for key, value in pairs:
        if key in record:
            raise ValueError(f"the key {key[:80]!r} stands twice")
        record[key] = value
    return record
