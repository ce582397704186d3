"""Turn a table into a batch that waits for approval: match its columns, check every row, dry-run the first."""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cache, partial
from itertools import islice

from django.contrib.auth.models import User

from agent.config import config
from agent.errors import Conflict, Refused
from agent.models import Write
from agent.models.deletion import delete_rows
from agent.models.runs import current_day
from agent.runs.trace import is_marked, writes_made
from agent.tables.cells import Choices, Unclear
from agent.tables.reading import Table
from agent.tools.registry import toolbox_for
from agent.values import Json, preview, shorten
from cuga_site.batches.columns import Mapped, ReadRow, headed_like, mapped_columns, read_rows
from cuga_site.batches.models import RESULT_COLUMNS, Batch, Row, Upload
from cuga_site.batches.ordering import always_overlaps, footprint_for
from cuga_site.batches.worker import current_version
from cuga_site.runs.start import check_runnable
from flows.models import FlowVersion, SavedFlow
from flows.replay.arguments import checked_arguments
from flows.replay.dry_run import try_live

PREVIEWED_ROWS, PREVIEWED_WRITES = 3, 20
SHOWN_ROWS, SHOWN_COLUMNS, SHOWN_LEFT_OUT = 5, 30, 20
ROWS_AT_A_TIME = 1000


@dataclass(frozen=True)
class Settings:
    """What the user says of a file, beyond what it shows by itself."""

    choices: Choices = field(default_factory=Choices)
    columns: Mapping[str, str | None] = field(default_factory=dict)  # by parameter
    asks: bool = False  # an ambiguous file gives a batch that holds the question, and no refusal


def batch_from_upload(
    user: User, flow: SavedFlow, name: str, chunks: Iterable[bytes], settings: Settings | None = None
) -> Batch:
    check_runnable(flow)
    settings, version = settings or Settings(), flow.version
    table = Table(re.sub(r"[^\w .()-]", "_", name)[-60:].strip(". ") or "table", _content(chunks), settings.choices)
    batch = Batch(owner=user, flow=flow.name, version=version, file_name=table.name)
    try:
        _read(table, version, settings)
        batch.parameters = mapped_columns(table, version.signature, settings.columns)
        rows = read_rows(table, version, batch.parameters)
    except Unclear as doubt:
        if not settings.asks:
            raise
        batch.reason, batch.parameters, rows = str(doubt), _likely_columns(table, version, settings), iter(())
        batch.reading = {"asks": doubt.choice}
    batch.columns = [name for name in table.columns if name not in RESULT_COLUMNS]
    batch.reading = batch.reading | _as_read(table) | {"choices": asdict(settings.choices)}
    batch.rows_at_once = 1 if always_overlaps(footprint_for(user, version)) else config().limits.batch_rows_at_once
    batch.save(force_insert=True)
    try:
        Upload.objects.create(batch=batch, content=b64encode(table.data).decode())
        stored = _rows(batch, version, rows)
        while chunk := list(islice(stored, ROWS_AT_A_TIME)):
            Row.objects.bulk_create(chunk)
        first = batch.rows.filter(state=Row.State.PENDING)[:PREVIEWED_ROWS]
        batch.preview, batch.status = [_dry_run(user, version, row) for row in first], Batch.Status.PREVIEW
        batch.save()
    except BaseException:
        batch.delete()
        raise
    return batch


def read_again(batch: Batch, settings: Settings) -> Batch:
    """A new batch takes the old one's place, so that an approval is always for the rows that were shown."""
    upload, started = Upload.objects.filter(batch=batch).first(), "The batch has started. Upload the file again."
    if not upload:
        raise Conflict(started)
    flow = current_version(batch).flow
    anew = batch_from_upload(batch.owner, flow, batch.file_name, [b64decode(upload.content)], settings)
    if not delete_rows(Batch.objects.filter(pk=batch.pk, status=Batch.Status.PREVIEW)):
        anew.delete()
        raise Conflict(started)
    return anew


def _content(chunks: Iterable[bytes]) -> bytes:
    content, limit = bytearray(), config().limits.upload_mb
    for chunk in chunks:
        content += chunk
        if len(content) > limit * 2**20:
            raise Refused(f"The file is larger than {limit} MB (limits.upload_mb).")
    return bytes(content)


def _read(table: Table, version: FlowVersion, settings: Settings) -> None:
    required = [each for each in version.signature if each.required] or version.signature
    if RESULT_COLUMNS[-1].encode() in table.data[: 2**16]:  # each row of a batch's results has been taken for data
        table.choices = replace(table.choices, summary_rows="read")
    table.read([settings.columns.get(each.name) or each.name for each in required])
    if not table.rows:
        raise Refused(f"{table.name} has no rows below its headings.")
    if len(table.rows) > (limit := config().limits.batch_rows):
        raise Refused(f"{table.name} has over {limit:,} rows (limits.batch_rows). Split it.")


def _likely_columns(table: Table, version: FlowVersion, settings: Settings) -> Mapped:
    found = {each.name: headed_like(table, each.name) for each in version.signature}
    chosen = {name: column for name, column in settings.columns.items() if column in table.columns and name in found}
    return {name: columns[0] if len(columns) == 1 else None for name, columns in found.items()} | chosen


def _as_read(table: Table) -> dict[str, Json]:
    """The top of the sheet, and what was made of it."""
    lines = table.lines or table.rows
    above = sum(line.number <= (table.header_row or 0) for line in lines[:100])
    shown = (
        lines[: 2 * SHOWN_ROWS] if table.header_row is None else lines[max(above - SHOWN_ROWS, 0) : above + SHOWN_ROWS]
    )
    width = min(max((line.filled[-1] + 1 for line in shown if line.filled), default=0), SHOWN_COLUMNS)
    return {
        "sheets": table.sheets,
        "sheet": table.sheet,
        "header_row": table.header_row,
        "first_rows": [
            {"line": line.number, "cells": [shorten(line.at(index).text, 60) for index in range(width)]}
            for line in shown
        ],
        "left_out": [{"line": line, "as": what} for line, what in sorted(table.left_out.items())[:SHOWN_LEFT_OUT]],
        "left_out_count": len(table.left_out),
    }


def _written_by_others(user_id: int, batch_scope: str) -> set[str]:
    """Their replies are not this user's to see, so such rows cannot be carried on."""
    writes = Write.objects.filter(scope__startswith=batch_scope).perhaps_made()
    return set(writes.exclude(owner=user_id).values_list("scope", flat=True))


def _rows(batch: Batch, version: FlowVersion, rows: Iterator[ReadRow]) -> Iterator[Row]:
    today, written_by_others = current_day(), cache(partial(_written_by_others, batch.owner_id))
    for read in rows:
        row = Row(batch=batch, line=read.line, cells=[read.cells[name] for name in batch.columns])
        if earlier := re.fullmatch(
            rf"(batch:[\da-f-]{{36}}:\d{{1,10}})/{version.flow_id}", str(read.cells.get("batch_row"))
        ):
            row.inherited_scope = earlier[1]
        try:
            if read.problem:
                raise Refused(read.problem)
            if row.inherited_scope and row.inherited_scope in written_by_others(row.inherited_scope.rpartition(":")[0]):
                raise Refused("Another user's batch made changes for this row. To repeat them, empty its batch_row.")
            row.arguments = checked_arguments(version, read.given, today, batch.owner_id)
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
