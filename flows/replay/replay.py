"""Replay flows against live data, and tell apart the ways in which that can go wrong."""

import logging
import time
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import partial

from django.contrib.auth.models import User
from django.db import connection

from agent.config import config
from agent.errors import Refused, RunError
from agent.models import Run, Step
from agent.models.caching import cached
from agent.runs.execution import Execution
from agent.runs.trace import FLOW, Block, Call, writes_made
from agent.runs.unattended import TRIGGER
from agent.sandbox.coverage import noting_lines
from agent.sandbox.interpreter import Program
from agent.tools import registry
from agent.tools.tool import Toolbox
from agent.values import Json
from flows.language.words import quotations
from flows.models import Allowance, FlowVersion, SavedFlow, allowance_for
from flows.programs.function import call_of, named_as
from flows.replay import drift, untried, value_checks
from flows.replay.arguments import checked_arguments
from flows.replay.charts import remembered_charts
from flows.replay.departed_tools import with_departed
from flows.replay.dry_run import try_live
from flows.replay.reply_shapes import shaped_for
from flows.replay.write_replies import wary_of_writes

log = logging.getLogger(__name__)

OUTAGE, DRIFT, ARGUMENTS, LOST_REPLY = "outage", "drift", "arguments", "lost reply"
REFUSED, NOTHING, FAILED, IGNORED = "refused", "nothing", "failed", "ignored filter"
VERDICTS = {  # what became of the flow, and what to do where no agent takes over
    DRIFT: ("no longer fits its tools and is set aside", "Its owner can repair it at /flows/{}/."),
    ARGUMENTS: ("cannot take these arguments", "Correct them, and run it again."),
    REFUSED: ("was refused", "Mend what the reply names, or change the arguments, and then try again."),
    NOTHING: ("found nothing for these arguments", "Check how they are written."),
    FAILED: ("failed on this data", "Give the task to the agent in the chat, or have its owner edit the flow."),
}
TRIED_EXAMPLES = 3
PLAINLY = {"StopIteration": "No record fits", "IndexError: list index out of range": "No record fits"}


@dataclass(frozen=True)
class Use:
    """One flow, for a task or for one part of a chain."""

    flow_id: int
    flow: str
    version_id: int
    task: str
    arguments: dict[str, Json]
    said: dict[str, str] = field(default_factory=dict)  # the words of the task that each argument was read from


class Derailed(Exception):
    """The flow cannot finish this task, though the agent may. The message says why."""

    def __init__(self, reason: str, writes_done: Sequence[Call]) -> None:
        super().__init__(reason)
        self.writes_done = writes_done


def replay(execution: Execution, uses: Sequence[Use]) -> None:
    """Run each flow in turn. A chain's result is the list of its flows' results."""
    run, calls = execution.run, list[Call]()
    run.route, run.flow, run.flow_version_id = Run.Route.REPLAY, uses[0].flow, uses[0].version_id
    run.arguments, run.details["flows"] = uses[0].arguments, []
    results = []
    for use in uses:
        version = _still_usable(run, use)
        with execution.needing({name: relied["server"] for name, relied in version.tools.items()}):
            results.append(_replay_one(execution, use, version, calls))
    run.arguments = run.details["flows"][0]["arguments"]
    run.result = results if len(uses) > 1 else results[0]
    log.info("Replayed %s in %.0f ms", ", ".join(use.flow for use in uses), execution.journal.seconds * 1000)


def replay_by_name(execution: Execution) -> None:
    """Whoever names a flow wants that flow, so no agent takes over."""
    try:
        replay(execution, [Use(**execution.run.request["use"])])
    except Derailed as derailed:
        raise RunError(str(derailed)) from None


def _replay_one(execution: Execution, use: Use, version: FlowVersion, calls: list[Call]) -> Json:
    run, journal, started = execution.run, execution.journal, time.perf_counter()
    ready = journal.decide("flow", lambda: _preflight(execution, version, use))
    if "trouble" in ready:
        raise _trouble(execution, version, calls, **ready)

    approvals = execution.calls.approvals
    approvals.allowance, approvals.may_remember, approvals.remember = (
        ready["allowance"],
        TRIGGER not in run.request,
        False,
    )
    call = f"\nresult = {call_of(use.flow, ready['arguments'])}"
    program = Program(
        version.code + call, run.moment, version.library, traced=noting_lines(version.code) + call, ending=call
    )
    parts, approvals.untried, approvals.tried = ready.get("untried", []), {}, set()
    if parts:
        program = untried.watched(program, [part["key"] for part in parts], partial(untried.enter, approvals, parts))

    def watch(call: Call) -> str:
        untried.enter_if_empty(approvals, parts, call)
        return _watch(execution, version, call) or _unknown_value(execution, version, call, ready["arguments"])[1]

    execution.calls.origin = f"{use.flow}, {version}"
    plain = execution.toolbox
    execution.toolbox = _as_taught(plain, version)
    block, outcome = execution.run_block(FLOW, program, watch)
    execution.toolbox = plain
    execution.calls.origin = ""
    paths = run.details.setdefault("paths", {})
    paths[str(version.pk)] = {"reached": list(outcome.reached), "failed_at": outcome.inner_line}
    if approvals.remember and not allowance_for(run.owner, version):
        Allowance.objects.get_or_create(user=run.owner, version=version)
    if approvals.tried and (allowance := allowance_for(run.owner, version)):
        allowance.tried = sorted({*allowance.tried, *approvals.tried})
        allowance.save(update_fields=["tried"])
    approvals.allowance, approvals.may_remember, approvals.untried = 0, False, {}
    calls += block.calls
    if block.error:
        raise _trouble(
            execution,
            version,
            calls,
            **journal.decide("diagnosis", lambda: _diagnose(execution, version, block, ready["arguments"])),
        )

    if not run.dry and not journal.upcoming(Step.Kind.DECISION, "flow"):  # or it was counted before a resume
        seconds = time.perf_counter() - started if run.details["flows"] else journal.seconds
        journal.also_store(
            partial(_count, version.flow_id, "replays = replays + 1, replay_seconds = replay_seconds + %s", seconds)
        )
    shown = {"flow": use.flow, "version": version.number, "arguments": ready["arguments"]}
    run.details["flows"].append(shown | {"first_seconds": version.flow.first_seconds, "model": version.model})
    if isinstance(outcome.result, list | dict) and (charts := remembered_charts(run.owner_id, version.flow)):
        run.details["charts"] = charts
    return outcome.result


def _as_taught(toolbox: Toolbox, version: FlowVersion) -> Toolbox:
    toolbox = shaped_for(with_departed(toolbox, version.tools), f"{version.library}\n{version.code}", version.tools)
    return wary_of_writes(toolbox, version)


def _still_usable(run: Run, use: Use) -> FlowVersion:
    """Asked at each resume too, since a run may wait for days."""
    version = _version(use.version_id)
    if version is None or not version.flow.enabled:
        raise RunError(f"The flow {use.flow} has been {'disabled' if version else 'deleted'}. Send the task again.")
    flow = version.flow
    if flow.name != use.flow:  # it was renamed meanwhile
        version = copy(version)
        version.code = named_as(version.code, use.flow)
    if flow.owner_id != run.owner_id and not _is_shared_with(run.owner, flow.pk):
        raise RunError(f"The flow {use.flow} has been unshared. Send the task again.")
    return version


@cached
def _version(pk: int) -> FlowVersion | None:
    return FlowVersion.objects.select_related("flow").filter(pk=pk).first()


@cached
def _is_shared_with(user: User, flow_id: int) -> bool:
    return SavedFlow.objects.visible_to(user).filter(pk=flow_id).exists()


@cached
def _disabled_helper(version: FlowVersion) -> SavedFlow | None:
    return version.uses.filter(enabled=False).first()


_allowance = cached(allowance_for)


def _count(flow_id: int, counting: str, *amounts: float) -> None:
    """In plain SQL, which the cache does not take for a change of the flow."""
    with connection.cursor() as cursor:
        cursor.execute(f"UPDATE {SavedFlow._meta.db_table} SET {counting} WHERE id = %s", [*amounts, flow_id])


def _preflight(execution: Execution, version: FlowVersion, use: Use) -> dict[str, Json]:
    run = execution.run
    if version.library and (disabled := _disabled_helper(version)):
        return {"trouble": OUTAGE, "reason": f"It uses the flow {disabled.name}, which is disabled."}
    if found := _trouble_with_tools(execution, version):
        return found
    try:
        arguments = checked_arguments(version, use.arguments, run.moment.today, run.owner_id)
    except Refused as error:
        return {"trouble": ARGUMENTS, "reason": str(error)}
    quoted = [use.task[start + 1 : end - 1] for start, end in quotations(use.task)] if use.said else []
    arguments |= {name: text for name, text in use.said.items() if text in quoted and use.arguments[name] == text}
    allowed = _allowance(run.owner, version) if version.writes and TRIGGER not in run.request else None
    ready = {"arguments": arguments, "allowance": config().limits.always_allow_writes if allowed else 0}
    asks = version.writes and not (run.approve_writes or run.dry)
    parts = [part for part in version.untried if asks and not (allowed and part["key"] in allowed.tried)]
    return ready | {"untried": parts} if parts else ready


def _trouble_with_tools(execution: Execution, version: FlowVersion) -> dict[str, str]:
    if reason := drift.unavailable(version.tools, execution.toolbox):
        return {"trouble": OUTAGE, "reason": reason}
    if reason := drift.changed_description(version.tools, execution.toolbox):
        return {"trouble": DRIFT if _speaks_for_all(execution, version) else FAILED, "reason": reason}
    return {}


def _speaks_for_all(execution: Execution, version: FlowVersion) -> bool:
    """A teammate's own account may see other tools and replies, and the owner's is not theirs to check that with."""
    tools, servers = execution.toolbox.tools.values(), _servers_of(version)
    own_account = any(tool.per_user and tool.server in servers for tool in tools)
    return version.flow.owner_id == execution.run.owner_id or not own_account


def _servers_of(version: FlowVersion) -> set[str]:
    return {relied["server"] for relied in version.tools.values()} - {""}


def _watch(execution: Execution, version: FlowVersion, call: Call) -> str:
    return drift.changed_reply(version.tools, execution.toolbox.tools[call.tool], call)


def _unknown_value(
    execution: Execution, version: FlowVersion, call: Call, arguments: dict[str, Json]
) -> tuple[str, str]:
    """The kind of trouble and its reason, if any. Only a value that was read from a task can be a mere description."""
    relied = version.tools.get(call.tool, {})
    taught = [value for example in version.taught for value in example["arguments"].values()]
    untaught = [value for value in arguments.values() if value not in taught]
    if reason := value_checks.ignored_filter(relied, execution.toolbox.tools[call.tool], call, untaught):
        return IGNORED, reason
    was_read = "use" not in execution.run.request
    return NOTHING, value_checks.unlisted_value(relied, call, arguments, version.writes) if was_read else ""


def _diagnose(execution: Execution, version: FlowVersion, block: Block, arguments: dict[str, Json]) -> dict[str, str]:
    for trouble, reason in (_unknown_value(execution, version, call, arguments) for call in block.calls[-1:]):
        if reason == block.error:
            return {"trouble": trouble, "reason": reason}
    if block.calls and block.calls[-1].outage:
        return {"trouble": OUTAGE, "reason": f"{block.calls[-1].tool} failed: {block.calls[-1].error}"}
    if assumed := [call for call in block.calls if call.stand_in and not execution.run.dry]:
        lost = f"{assumed[-1].tool} took effect, but its reply was lost, and the rest cannot be done without it"
        return {"trouble": LOST_REPLY, "reason": f"{lost} ({block.error}). Finish this one in the service."}
    changed = _watch(execution, version, block.calls[-1]) if block.calls else ""
    for server in _servers_of(version):
        registry.refresh(server, execution.run.owner_id)
    execution.reload_tools()
    if found := _trouble_with_tools(execution, version):
        return found
    changed = changed or drift.changed_replies(version.tools, execution.toolbox, block.calls, block.error)
    if changed and _speaks_for_all(execution, version) and _shows_on_examples(version, block.calls[-1].tool):
        return {"trouble": DRIFT, "reason": changed}
    if block.calls and (last := block.calls[-1]).error and last.error in block.error:
        return {"trouble": NOTHING if last.status == 404 else REFUSED, "reason": f"{last.tool} failed: {last.error}"}
    if block.error in PLAINLY and not changed:
        lacks = (value_checks.unlisted_value(version.tools.get(c.tool, {}), c, arguments, True) for c in block.calls)
        return {"trouble": NOTHING, "reason": next(filter(None, lacks), PLAINLY[block.error])}
    return {"trouble": FAILED, "reason": changed or block.error}


def _shows_on_examples(version: FlowVersion, tool: str) -> bool:
    """One odd record, or one user's file, must not set a flow aside for all."""
    toolbox, answered = registry.toolbox_for(version.flow.owner, _servers_of(version)), False
    for example in version.examples[:TRIED_EXAMPLES]:
        trial = try_live(version, example.arguments, toolbox)
        if drift.changed_replies(version.tools, toolbox, trial.calls, trial.outcome.error):
            return True
        answered |= any(call.tool == tool and call.reply and not call.stand_in for call in trial.calls)
    # Where the examples tell nothing, as of a write, a service is taken to have changed.
    return not answered and bool(version.tools.get(tool, {}).get("server"))


def _trouble(execution: Execution, version: FlowVersion, calls: list[Call], trouble: str, reason: str) -> Exception:
    run, flow, done = execution.run, copy(version.flow), writes_made(calls)

    def record() -> None:
        if trouble == DRIFT and flow.current_id == version.pk:
            flow.drift = reason
            flow.save(update_fields=["drift", "updated_at"])
        if not run.dry:
            _count(flow.pk, "failures = failures + 1")

    execution.journal.decide(trouble, record)
    execution.calls.after_failure = True
    reason = reason if reason.endswith("?") else reason.rstrip(".") + "."
    made = f" It had made {len(done)} of its writes by then." if done else ""
    if trouble in (LOST_REPLY, IGNORED):  # an agent would meet the same, and might act on it
        return RunError(f"The flow {flow.name} stopped. {reason}{made}")
    if trouble == OUTAGE:
        return RunError(
            f"The flow {flow.name} could not run. {reason}{made} The flow is unchanged. Try again once that is fixed."
        )
    if trouble == DRIFT:
        run.details["set_aside"] = flow.name
    if trouble == DRIFT and flow.owner_id == run.owner_id and "use" not in run.request:
        run.details["drifted"] = {"id": flow.pk, "name": flow.name}
    verdict, advice = VERDICTS[trouble]
    run.details["derailed"] = f"The flow {flow.name} {verdict}. {reason}{made}"
    return Derailed(f"{run.details['derailed']} {advice.format(flow.name)}", done)
