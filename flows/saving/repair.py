"""Repair a flow that is set aside, for drift or for a fault of its own, and offer the new version with its diff."""

import ast
from dataclasses import replace

from agent.errors import RunError
from agent.runs.execution import Execution, dry_run
from agent.runs.interruptions import Declined
from agent.runs.trace import writes_made
from agent.sandbox.interpreter import Program
from agent.values import Json, leaves
from flows.models import FlowVersion, SavedFlow
from flows.programs.compare import ShapesDiffer
from flows.programs.generalize import Solved
from flows.programs.quoting.templates import with_escapes
from flows.programs.syntax import free_names
from flows.programs.transplant import transplanted
from flows.saving.as_functions import library_for, writers
from flows.saving.examples import Evidence, trace_of
from flows.saving.generalize import attempt, draft_flow
from flows.saving.save import flow_as_it_was, report, solve_dry, store_version
from flows.saving.verify import Verified, verify
from flows.saving.versions import code_diff, draft_of, evidence_of


def repair(execution: Execution) -> None:
    journal, flow = execution.journal, flow_as_it_was(execution, execution.run.request["repair"])
    former = evidence_of(flow)
    journal.note(f"Repairing {flow.name}: {flow.drift}")
    verified, evidence = _without_fault(execution, flow, former) or _for_todays_tools(execution, flow, former)
    question = {
        "text": f"{flow.name} was set aside: {flow.drift} Use this repaired version?",
        "flow": flow.name,
        "diff": code_diff(flow.version.code, verified.fields["code"]),
        "checks": verified.fields["checks"],
        "examples": verified.trials,
    }
    answered = journal.ask("repair", lambda: question)
    while answered.output["approve"] and answered.input["diff"] != question["diff"]:  # an upgrade came between
        answered = journal.ask("repair", lambda: question)
    if not answered.output["approve"]:
        raise Declined(f"{flow.name} stays set aside.")
    report(
        execution, store_version(execution, flow, verified, FlowVersion.Origin.REPAIRED, evidence), verified, "Repaired"
    )


def _without_fault(
    execution: Execution, flow: SavedFlow, former: list[Evidence]
) -> tuple[Verified, list[Evidence]] | None:
    """Where the tools are as they were, so are the examples, and only the function has to be found again."""
    version, toolbox = flow.version, execution.toolbox
    if not version.fault:
        return None
    draft = with_escapes(draft_of(version), toolbox.tools)
    mended = attempt(execution, "present code", lambda: verify(draft, former, flow.owner, toolbox, version.patterns))
    if isinstance(mended, Verified):
        return mended, former
    return (draft_flow(execution, former, flow)[0], former) if any(given.program for given in former) else None


def _for_todays_tools(execution: Execution, flow: SavedFlow, former: list[Evidence]) -> tuple[Verified, list[Evidence]]:
    model = _agents_solution(execution) or solve_dry(execution, former[0].task, None)
    fresh = [_solved_like(execution, flow, model, given) for given in former]
    evidence = fresh if any(given.task == model.task for given in former) else [*fresh, model]
    verified, _ = draft_flow(execution, evidence, flow)
    _require_whole(execution, flow, verified)
    unchanged = sum(
        _values(old) == _values(new) for old, new in zip(former, fresh, strict=True) if old.calls is not None
    )
    return verified.having(
        f"Gives the same values as before the drift on {unchanged} of {len(former)} examples"
    ), evidence


def _agents_solution(execution: Execution) -> Evidence | None:
    run = execution.run
    trace = trace_of(run.source) if run.source else None
    return Evidence.of_trace(trace, writers(run.owner, execution.toolbox)) if trace and trace.blocks else None


def _solved_like(execution: Execution, flow: SavedFlow, model: Evidence, former: Evidence) -> Evidence:
    if former.task == model.task:
        return model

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
