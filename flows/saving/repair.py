"""Repair a flow that is set aside, for drift or for a fault of its own, and offer the new version with its diff."""

import ast
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from agent.errors import RunError
from agent.runs.assignment import PREVIOUS
from agent.runs.execution import Execution, dry_run
from agent.runs.interruptions import Declined
from agent.runs.trace import writes_made
from agent.sandbox.interpreter import Program
from agent.values import Json, leaves, shorten
from flows.compatibility.losses import losses
from flows.models import FlowVersion, SavedFlow
from flows.programs.checks.verdicts import verdicts_in
from flows.programs.compare import ShapesDiffer
from flows.programs.generalize import Solved
from flows.programs.quoting.templates import with_escapes
from flows.programs.syntax import free_names
from flows.programs.transplant import transplanted
from flows.saving.as_functions import library_for, writers
from flows.saving.examples import Evidence, trace_of
from flows.saving.find_function import attempt, draft_flow
from flows.saving.save import as_successor, flow_as_it_was, report, store_version
from flows.saving.solving.dry_runs import solve_dry
from flows.saving.verify import Verified, verify
from flows.saving.versions import code_diff, draft_of, evidence_of, within_limit

Mended = tuple[Verified, list[Evidence]]


def repair(execution: Execution) -> None:
    mend(execution, flow_as_it_was(execution, execution.run.request["repair"]))


def mend(execution: Execution, flow: SavedFlow, added: Sequence[Evidence] = ()) -> None:
    """`added` are further examples, which have just been solved."""
    journal, former = execution.journal, evidence_of(flow)
    journal.note(f"Repairing {flow.name}: {flow.drift}")
    mended = _without_fault(execution, flow, former, added)
    verified, evidence = mended or _for_todays_tools(execution, flow, former, added)
    verified = as_successor(execution, flow, verified, evidence)
    lost = losses(flow.version, FlowVersion(**verified.fields))
    recorded = [(old, new) for old, new in zip(former, evidence, strict=False) if old.calls is not None]
    if changed := [old.task for old, new in recorded if _values(old) != _values(new)]:
        lost.append(
            f"It gives other values than before on {len(changed)} of {len(recorded)} examples, such as "
            f"“{shorten(changed[0], 80)}”. The data may have changed, or the repair may be wrong: look at the results."
        )
    elif recorded and not mended:
        count = f"{len(recorded)} of {len(former)}"
        verified = verified.having(f"Gives the same values as before the drift on {count} examples")
    question = {
        "text": f"{flow.name} needs a repair: {flow.drift} Use this repaired version?",
        "flow": flow.name,
        "diff": code_diff(flow.version.code, verified.fields["code"]),
        "checks": verified.fields["checks"],
        "losses": lost,
        "examples": verified.trials,
    }
    answered = journal.ask("repair", lambda: question)
    while answered.output["approve"] and _gist(answered.input) != _gist(question):  # an upgrade came between
        answered = journal.ask("repair", lambda: question)
    if not answered.output["approve"]:
        raise Declined(f"{flow.name} stays set aside.")
    report(
        execution, store_version(execution, flow, verified, FlowVersion.Origin.REPAIRED, evidence), verified, "Repaired"
    )


def _gist(question: dict[str, Json]) -> tuple[str, list[str]]:
    return question["diff"], question.get("losses", [])


def _without_fault(
    execution: Execution, flow: SavedFlow, former: list[Evidence], added: Sequence[Evidence]
) -> Mended | None:
    """Where the tools are as they were, so are the examples, and only the function has to be found again."""
    version, toolbox = flow.version, execution.toolbox
    if not version.fault:
        return None
    draft = with_escapes(draft_of(version), toolbox.tools)
    check = partial(verify, draft, former, flow.owner, toolbox, version.patterns)
    if not added and isinstance(mended := attempt(execution, "present code", check), Verified):
        return mended, former
    evidence = within_limit(list({given.task: given for given in [*former, *added]}.values()))
    return (draft_flow(execution, evidence, flow)[0], evidence) if any(given.program for given in evidence) else None


def _for_todays_tools(
    execution: Execution, flow: SavedFlow, former: list[Evidence], added: Sequence[Evidence]
) -> Mended:
    solved = list(added) or [_agents_solution(execution) or solve_dry(execution, former[0].task, None)]
    by_task = {given.task: given for given in solved}
    fresh = [by_task.get(given.task) or _solved_like(execution, flow, solved[0], given) for given in former]
    evidence = within_limit([*fresh, *(given for given in solved if given not in fresh)])
    verified, _ = draft_flow(execution, evidence, flow)
    _require_whole(execution, flow, verified)
    return verified, evidence


def _agents_solution(execution: Execution) -> Evidence | None:
    run = execution.run
    trace = trace_of(run.source) if run.source else None
    if not (run.source and trace and trace.blocks):
        return None
    evidence = Evidence.of_trace(trace, writers(run.owner, execution.toolbox))
    is_by_eye = verdicts_in(evidence.program, trace, evidence.words, execution.toolbox.tools)
    return None if is_by_eye or PREVIOUS in free_names(ast.parse(evidence.program)) else evidence


def _solved_like(execution: Execution, flow: SavedFlow, model: Evidence, former: Evidence) -> Evidence:
    def rehearse() -> Json:
        solved = Solved(model.words, model.program)
        try:
            program = transplanted(solved, [Solved(former.words, "")])[0].program
        except ShapesDiffer:
            return None
        still_valid = [call for call in former.calls or () if call.tool not in flow.drift and not call.writes]
        recorded = [*still_valid, *writes_made(model.calls or ())]
        library = library_for(execution.run.owner, free_names(ast.parse(program)))
        trial = dry_run(Program(program, former.moment, library.code), execution.toolbox, recorded)
        tried = replace(former, program=program, calls=tuple(trial.calls), result=trial.outcome.result)
        return {"program": program, "recording": tried.recording} if trial.outcome.finished else None

    if rehearsed := execution.journal.decide("example", rehearse):
        return Evidence.load(former.task, former.moment, **rehearsed)
    return solve_dry(execution, former.task, model)


def _require_whole(execution: Execution, flow: SavedFlow, verified: Verified) -> None:
    def writing(tools: dict[str, Json]) -> set[str]:
        return {name for name in tools if name in execution.toolbox.tools and execution.toolbox.tools[name].writes}

    before, after = writing(flow.version.tools), writing(verified.fields["tools"])
    if (before - after and not after - before) or (flow.version.writes and not after):
        lost = ", ".join(sorted(before - after)) or "the flow's writes"
        raise RunError(f"The repair leaves out {lost}, so it is not offered. Edit the flow, or teach it again.")


def _values(evidence: Evidence) -> list[str]:
    """What an example wrote, or else what it gave, whatever the fields are called now."""
    written = [call.arguments for call in writes_made(evidence.calls or ())]
    return sorted(str(value) for _, value in leaves(written or evidence.result))
