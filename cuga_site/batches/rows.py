"""Give one row its run, and its run's outcome."""

from collections.abc import Collection
from functools import partial

from django.db import close_old_connections

from agent.background import Queue
from agent.models import Run, Step, Write
from agent.models.plain_sql import update
from agent.runs import leases, ledger
from agent.runs.interruptions import LeaseLost
from agent.runs.lifecycle import lease_end
from agent.runs.stored_calls import call_of
from agent.runs.trace import Call
from agent.tools.connections.rate_limit import TOO_MANY_REQUESTS
from agent.values import Json
from cuga_site.batches.models import Batch, Row
from cuga_site.runs.retry import carried_on
from cuga_site.runs.start import replay_fields
from cuga_site.runs.worker import work_under
from flows.models import FlowVersion


def run_row(row: Row, version: FlowVersion, written: Collection[str]) -> Call | None:
    """`written` are scopes that have writes. Returns the call that was told to slow down.

    The row stays pending until its run is stored, which is before its first write or else at its end.
    """
    close_old_connections()
    fields, carried = replay_fields(version, row.arguments), _carried_on(row, version)
    fields |= carried | {
        "request": fields["request"] | carried["request"] | {"batch": str(row.batch_id), "scope": row.scope}
    }
    run = Run(owner=row.batch.owner, queue=Queue.BATCH, approve_writes=True, **fields)
    lease = leases.in_memory(run, partial(_enter, row))
    lease.first_attempt = not (row.run_id or row.inherited_scope or row.scope in written)
    with leases.holding(lease):
        work_under(lease)
    if lease.unstored:
        raise LeaseLost
    row.run_id = run.pk
    if run.status != Run.Status.SUCCEEDED:
        row.state = Row.State.STARTED
        return settle(row)
    if row.state == Row.State.STARTED:
        _change(row, Row.State.STARTED, **_success(run))
    row.state = Row.State.SUCCEEDED
    return None


def settle(row: Row) -> Call | None:
    """Give a started row its run's outcome, if it has one. Returns the call that was told to slow down."""
    run, throttled = Run.objects.filter(pk=row.run_id).first() if row.run_id else None, None
    if run is None:
        outcome = {"state": Row.State.UNKNOWN, "error": "Its run was deleted before it ended."}
    elif run.status not in Run.ENDED:
        return None
    elif run.status == Run.Status.SUCCEEDED:
        outcome = _success(run)
    else:
        last, in_doubt = (
            run.steps.filter(kind=Step.Kind.CALL).last(),
            run.writes.filter(state=Write.State.OPEN).exists(),
        )
        throttled = call if last and (call := call_of(last)).status == TOO_MANY_REQUESTS and not in_doubt else None
        state = Row.State.UNKNOWN if in_doubt else Row.State.PENDING if throttled else Row.State.FAILED
        outcome = {"state": state, "error": run.error}
        ledger.keep_reads(run)
    _change(row, Row.State.STARTED, **outcome)
    vars(row).update(outcome)
    return throttled


def _enter(row: Row, run: Run) -> None:
    """The row and its run are stored together, so no row gets two runs, and none begins to write after a stop."""
    outcome = _success(run) if run.status == Run.Status.SUCCEEDED else {"state": Row.State.STARTED}
    may_go_on = run.status in Run.ENDED or update(
        Batch, {"id": row.batch_id, "lease": row.batch.lease}, due_at=lease_end()
    )
    if not (may_go_on and _change(row, Row.State.PENDING, run=run.pk, **outcome)):
        raise LeaseLost
    row.state = outcome["state"]


def _carried_on(row: Row, version: FlowVersion) -> dict[str, Json]:
    """The fields that tie a row's run to the attempts before it."""
    if (earlier := Run.objects.filter(pk=row.run_id).first() if row.run_id else None) is None:
        return {"request": {ledger.FRESH_READS: True} if row.inherited_scope else {}}
    tried = FlowVersion.objects.filter(pk=earlier.request["use"]["version_id"]).first()
    return carried_on(earlier, bool(tried and version.has_code_of(tried)), row.scope)


def _change(row: Row, expected: Row.State, **fields: Json) -> int:
    """Unless another worker has changed it meanwhile."""
    return update(Row, {"id": row.pk, "state": expected, "run": row.run_id}, **fields)


def _success(run: Run) -> dict[str, Json]:
    return {"state": Row.State.SUCCEEDED, "result": run.result, "error": ""}
