"""The agent's tools for files."""

import csv
import io
import json
from collections.abc import Callable
from pathlib import Path

from django.contrib.auth.models import User
from pydantic import TypeAdapter, ValidationError

from agent.config import config
from agent.errors import Refused
from agent.tables.cells import Choices, Unclear
from agent.tables.csv_export import BYTE_ORDER_MARK, safe_cell
from agent.tables.meaning import records
from agent.tables.reading import Table
from agent.text_files import decode_text
from agent.tools.builtin import workspace
from agent.tools.tool import CallContext, Parameter, Schema, Tool, ToolError
from agent.values import Json

WRITE_FILE = "workspace_write_file"
TEXT = {"type": "string"}
NAMES, ROWS = {"type": "array", "items": TEXT}, {"type": "array", "items": {"type": "object"}}
PATH = Parameter("path", TEXT, required=True, identifies=True)
SHEET, CONTENT = Parameter("sheet", TEXT), Parameter("content", {}, required=True)
OPTIONS = Parameter("options", {"type": "object"})


def workspace_tools(user: User) -> list[Tool]:
    def tool(name: str, about: str, takes: tuple[Parameter, ...], gives: Schema, act: Callable[..., Json]) -> Tool:
        def perform(arguments: dict[str, Json], context: CallContext) -> Json:
            try:
                return act(user, **arguments)
            except Refused as error:
                raise ToolError(str(error)) from None
            except OSError as error:
                raise ToolError(f"the file cannot be read ({error.strerror})") from None

        return Tool(f"workspace_{name}", about, takes, gives, act is _write, perform)

    return [
        tool("list_files", "The names of the user's files.", (), NAMES, _names),
        tool("read_file", "The whole text of a file.", (PATH,), TEXT, _text),
        tool("read_table", "The rows of a CSV, xlsx or JSON file, as dicts.", (PATH, SHEET, OPTIONS), ROWS, _rows),
        tool("write_file", "Save text, or a list of dicts as .csv or .json.", (PATH, CONTENT), TEXT, _write),
    ]


def _names(user: User) -> list[str]:
    return [file.name for file in workspace.list_files(user)]


def _text(user: User, path: str) -> str:
    try:
        return decode_text(_small_enough(user, path).read_bytes())
    except ValueError:
        raise Refused(f"{path} is not text. Read a spreadsheet with workspace_read_table.") from None


def _rows(user: User, path: str, sheet: str | None = None, options: dict[str, Json] | None = None) -> list[Json]:
    file, chosen = _small_enough(user, path), {"sheet": sheet, **(options or {})}
    try:
        as_text = TypeAdapter(list[str]).validate_python(chosen.pop("as_text", []))
        return records(Table(file.name, file.read_bytes(), Choices(**chosen)).read(), as_text)
    except ValidationError as error:
        problem = error.errors()[0]
        raise Refused(f"options has a wrong {(*problem['loc'], 'as_text')[0]}: {problem['msg']}.") from None
    except Unclear as doubt:
        how = 'sheet="…"' if doubt.choice == "sheet" else f'options={{"{doubt.choice}": …}}'
        raise Refused(f"{file.name}: {doubt} Pass {how}.") from None


def _small_enough(user: User, name: str) -> Path:
    path, limit = workspace.find_file(user, name), config().limits.reply_mb
    if path.stat().st_size > limit * 2**20:
        raise Refused(f"{name} is larger than {limit} MB. Split it, or raise limits.reply_mb.")
    return path


def _write(user: User, path: str, content: Json) -> str:
    return workspace.store_file(user, path, [file_contents(path, content)], if_taken="number old").name


def file_contents(path: str, content: Json) -> bytes:
    """What a call with these arguments writes."""
    suffix = Path(workspace.checked_name(path)).suffix.lower()
    if suffix in (".xlsx", ".xls", ".pdf", ".docx"):
        raise Refused(f"Only text can be written, not {suffix}. Use .csv, .json or .txt.")
    if isinstance(content, str):
        text = content
    elif suffix == ".csv" and isinstance(content, list):
        text = _as_csv(content)
    elif suffix != ".json" and isinstance(content, list) and all(isinstance(line, str) for line in content):
        text = "".join(f"{line}\n" for line in content)
    else:
        text = json.dumps(content, ensure_ascii=False, indent=2)
    marked = suffix == ".csv" and not text.isascii() and not text.startswith(BYTE_ORDER_MARK)
    return (BYTE_ORDER_MARK * marked + text).encode()


def _as_csv(rows: list[Json]) -> str:
    if rows and all(isinstance(row, dict) for row in rows):
        columns = list(dict.fromkeys(name for row in rows for name in row))
        rows = [columns, *([row.get(name) for name in columns] for row in rows)]
    text = io.StringIO()
    csv.writer(text).writerows(map(safe_cell, row if isinstance(row, list) else [row]) for row in rows)
    return text.getvalue()
