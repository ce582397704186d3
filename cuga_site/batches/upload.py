"""Turn a table into a batch that waits for approval: match its columns, check every row, dry-run the first."""

import re
import tempfile
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import islice
from pathlib import Path

from django.contrib.auth.models import User

from agent.config import config
from agent.errors import Refused
from agent.models import Write
from agent.models.runs import current_day
from agent.runs.trace import is_marked, writes_made
from agent.tables import reading
from agent.tables.numbers import NumberColumn
from agent.tools.registry import toolbox_for
from agent.values import Json, preview, shorten, storable, to_json
from cuga_site.batches.models import RESULT_COLUMNS, Batch, Row
from cuga_site.runs.start import check_runnable
from flows.language.parameters import Parameter
from flows.models import FlowVersion, SavedFlow
from flows.replay.arguments import checked_arguments
from flows.replay.dry_run import try_live

PREVIEWED_ROWS, PREVIEWED_WRITES = 3, 20
ROWS_AT_A_TIME = 1000


def batch_from_upload(user: User, flow: SavedFlow, name: str, chunks: Iterable[bytes]) -> Batch:
    limit = config().limits.upload_mb
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / (re.sub(r"[^\w .()-]", "_", name)[-60:].strip(". ") or "table")
        with path.open("wb") as file:
            for chunk in chunks:
                if file.write(chunk) and file.tell() > limit * 2**20:
                    raise Refused(f"The file is larger than {limit} MB (limits.upload_mb).")
        return batch_from_file(user, flow, path)


def batch_from_file(user: User, flow: SavedFlow, path: Path) -> Batch:
    check_runnable(flow)
    version = flow.version
    columns, parameters, numbers = _survey(path, version.signature)
    batch = Batch.objects.create(
        owner=user,
        flow=flow.name,
        version=version,
        file_name=storable(path.name),
        columns=[name for name in columns if name not in RESULT_COLUMNS],
        parameters=parameters,
    )
    try:
        rows = _rows(batch, version, path, numbers)
        while chunk := list(islice(rows, ROWS_AT_A_TIME)):
            Row.objects.bulk_create(chunk)
        first = batch.rows.filter(state=Row.State.PENDING)[:PREVIEWED_ROWS]
        batch.preview, batch.status = [_dry_run(user, version, row) for row in first], Batch.Status.PREVIEW
        batch.save()
    except BaseException:
        batch.delete()
        raise
    return batch


def _survey(path: Path, signature: list[Parameter]) -> tuple[list[str], dict[str, str | None], dict[str, NumberColumn]]:
    """The columns, the one for each parameter, and how each numeric one spells its numbers."""
    numeric, limit = (
        {_plain(each.name) for each in signature if each.type in ("int", "float")},
        config().limits.batch_rows,
    )
    columns: dict[str, NumberColumn] = {}
    for count, row in enumerate(reading.read_rows(path), 1):
        if count > limit:
            raise Refused(f"{path.name} has over {limit:,} rows (limits.batch_rows). Split it.")
        for name, value in row.values.items():
            if name not in columns:
                columns[name] = NumberColumn(reading.has_decimal_commas(path))
            if _plain(name) in numeric:
                columns[name].see(value)
    if not columns:
        raise Refused(f"{path.name} has no rows below its headings.")
    parameters = {each.name: _column_for(each, list(columns), path) for each in signature}
    if not any(parameters.values()):
        wanted = ", ".join(parameters) or "no argument"
        raise Refused(f"No column of {path.name} is named like a parameter. The flow takes: {wanted}.")
    return list(columns), parameters, {name: column for name, column in columns.items() if _plain(name) in numeric}


def _column_for(parameter: Parameter, columns: list[str], path: Path) -> str | None:
    # A heading that stands twice gets its position appended when it is read.
    twice = {f"{name}_{position}" for position in range(1, len(columns) + 2) for name in columns}
    named = [
        name for name in columns if _plain(name.rpartition("_")[0] if name in twice else name) == _plain(parameter.name)
    ]
    exact = [name for name in columns if _plain(name) == _plain(parameter.name)]
    if len(named) > 1 and not any(name[-1].isdigit() for name in exact):
        raise Refused(f"{path.name} has more than one column for {parameter.name}. Keep one.")
    if not exact and parameter.required:
        found = shorten(", ".join(columns), 300)
        raise Refused(f"{path.name} has no column headed {parameter.name}, which the flow needs. It has: {found}.")
    return exact[0] if exact else None


def _written_by_others(user_id: int, batch_scope: str) -> set[str]:
    """Their replies are not this user's to see, so such rows cannot be carried on."""
    writes = Write.objects.filter(scope__startswith=batch_scope).perhaps_made()
    return set(writes.exclude(owner=user_id).values_list("scope", flat=True))


def _rows(batch: Batch, version: FlowVersion, path: Path, numbers: dict[str, NumberColumn]) -> Iterator[Row]:
    today, written_by_others = current_day(), cache(partial(_written_by_others, batch.owner_id))
    for read in reading.read_rows(path):
        values = to_json(read.values)
        row = Row(batch=batch, line=read.line, cells=[values.get(name) for name in batch.columns])
        if earlier := re.fullmatch(
            rf"(batch:[\da-f-]{{36}}:\d{{1,10}})/{version.flow_id}", str(values.get("batch_row"))
        ):
            row.inherited_scope = earlier[1]
        cells = {name: values.get(column) for name, column in batch.parameters.items() if column}
        given = {
            name: numbers[column].read(cell) if (column := batch.parameters[name]) in numbers else cell
            for name, cell in cells.items()
            if cell not in (None, "")
        }
        try:
            if row.inherited_scope and row.inherited_scope in written_by_others(row.inherited_scope.rpartition(":")[0]):
                raise Refused("Another user's batch made changes for this row. To repeat them, empty its batch_row.")
            row.arguments = checked_arguments(version, given, today, batch.owner_id)
        except Refused as refusal:
            row.state, row.error = Row.State.INVALID, str(refusal)
        yield row


def _dry_run(user: User, version: FlowVersion, row: Row) -> dict[str, Json]:
    trial = try_live(version, row.arguments, toolbox_for(user))
    error = trial.outcome.error
    result = "" if error or is_marked(trial.outcome.result) else preview(trial.outcome.result)
    writes = [shorten(str(write), 300) for write in writes_made(trial.calls)]
    more = [f"and {len(writes) - PREVIEWED_WRITES:,} more"] * (len(writes) > PREVIEWED_WRITES)
    shown = writes[:PREVIEWED_WRITES] + more
    return {"line": row.line, "arguments": row.arguments, "result": result, "writes": shown, "error": error}


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()
