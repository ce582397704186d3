"""Save a run as a flow, or add examples to one."""

import ast
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from django.db import transaction

from agent.background import Queue, submit
from agent.errors import RunError
from agent.models import Run, Step
from agent.runs.execution import Execution
from agent.runs.interruptions import Declined
from agent.values import shorten
from flows.compatibility.losses import losses, with_former_declarations, with_former_patterns
from flows.models import FlowVersion, SavedFlow
from flows.programs.function import Draft, renamed
from flows.programs.naming import flow_name
from flows.programs.syntax import free_names
from flows.recognition.paraphrases import learn_wordings
from flows.recognition.recognise import recognise
from flows.replay import drift
from flows.replay.charts import hand_on_charts
from flows.saving.examples import Evidence
from flows.saving.find_function import attempt, draft_flow
from flows.saving.proposals import evidence_from, runs_with
from flows.saving.solving.dry_runs import solve_dry
from flows.saving.solving.first_example import first_example
from flows.saving.solving.fresh_example import second_opinion
from flows.saving.verify import Unverified, Verified, verify
from flows.saving.versions import add_version, code_diff, create_flow, draft_of, evidence_of, within_limit

MAX_NEW_EXAMPLES = 10
REPORTED = (
    "patterns",
    "parameters",
    "code",
    "plan",
    "checks",
    "constants",
    "sources",
    "untried",
    "writes",
    "model",
    "origin",
    "number",
)
ASK_FOR_EXAMPLES = "Give another example of this kind of task, with other values, so that I can see what may change."


def save(execution: Execution) -> None:
    run, journal = execution.run, execution.journal
    if "extend" in run.request:
        flow = flow_as_it_was(execution, run.request["extend"])
        precedent = None if _drift_of(execution, flow) else evidence_of(flow)[0]
        return _extend(execution, flow, _solved(execution, run.request["examples"], precedent))

    if (source := run.source) is None:
        raise RunError("The run to save has been deleted.")
    is_proposed = "runs" in run.request
    evidence = _from_recordings(execution) if is_proposed else _from_examples(execution, source)
    verified, origin = draft_flow(execution, evidence)
    if twin := _twin_to_extend(execution, verified):
        return _extend(execution, twin, evidence, verified)

    if not is_proposed:
        verified, origin, evidence = _with_second_opinion(execution, verified, origin, evidence)
    journal.note("Verified. Storing the flow")
    with transaction.atomic():  # with its step, so that a crash neither loses the flow nor stores it twice
        version_id = journal.decide("stored", lambda: _create(execution, source, verified, origin, evidence))
    return report(execution, version_id, verified, "Saved")


def flow_as_it_was(execution: Execution, flow_id: int) -> SavedFlow:
    """The flow with the version that it had when this run first looked, which a resume has to see again."""
    flow = SavedFlow.objects.filter(pk=flow_id, owner=execution.run.owner).first()
    if flow is None:
        raise RunError("The flow has been deleted.")
    flow.current = flow.versions.get(pk=execution.journal.decide("version", lambda: flow.current_id))
    return flow


def store_version(
    execution: Execution, flow: SavedFlow, verified: Verified, origin: str, evidence: Sequence[Evidence]
) -> int:
    def store() -> int:
        if not SavedFlow.objects.filter(pk=flow.pk, current=flow.current).exists():
            raise RunError(f"{flow.name} was changed meanwhile, so nothing was saved. Try again.")
        return add_version(flow, verified, origin, evidence).pk

    with transaction.atomic():
        return execution.journal.decide("stored", store)


def report(execution: Execution, version_id: int, verified: Verified, verb: str) -> None:
    run, version = execution.run, FlowVersion.objects.select_related("flow").get(pk=version_id)
    run.flow, run.flow_version_id = version.flow.name, version.pk
    run.result = {"flow": run.flow, **{name: getattr(version, name) for name in REPORTED}, "examples": verified.trials}
    run.answer = f"{verb} {run.flow}: {version.patterns[0]}"
    execution.journal.note(run.answer)
    if "runs" not in run.request:  # a proposal is saved with no model call at all
        submit(Queue.LEARNING, learn_wordings, version.pk)


def _from_examples(execution: Execution, source: Run) -> list[Evidence]:
    first = first_example(execution, source)
    tasks = _further_tasks(execution, first)
    execution.journal.note(f'Saving "{shorten(first.task, 120)}" as a flow')
    return [first, *_solved(execution, [task for task in tasks if task != first.task], first)]


def _from_recordings(execution: Execution) -> list[Evidence]:
    ids = execution.run.request["runs"]
    if len(runs := runs_with(ids)) < len(ids):
        raise RunError("A run that this flow was proposed from has expired or been deleted. Save a new run instead.")
    execution.journal.note(f"Saving {len(runs)} runs as a flow")
    return evidence_from(runs, execution.toolbox)


def _further_tasks(execution: Execution, first: Evidence) -> list[str]:
    if "examples" in execution.run.request:
        return execution.run.request["examples"]
    answer = execution.journal.ask("examples", lambda: {"text": ASK_FOR_EXAMPLES, "task": first.task}).output
    if not answer["approve"]:
        raise Declined("Nothing was saved.")
    return answer["examples"]


def _solved(execution: Execution, tasks: list[str], precedent: Evidence | None) -> list[Evidence]:
    solved: list[Evidence] = []
    for task in dict.fromkeys(tasks):
        solved.append(solve_dry(execution, task, precedent or next(iter(solved), None)))
    return solved


def _with_second_opinion(
    execution: Execution, verified: Verified, origin: str, evidence: list[Evidence], flow: SavedFlow | None = None
) -> tuple[Verified, str, list[Evidence]]:
    """Where the agent is right and the flow is not, the fresh example joins the others."""
    outcome = second_opinion(execution, verified, evidence, partial(solve_dry, execution))
    if isinstance(outcome, Verified):
        return outcome, origin, evidence
    evidence = within_limit([*evidence, outcome])
    return *draft_flow(execution, evidence, flow), evidence


def _twin_to_extend(execution: Execution, verified: Verified) -> SavedFlow | None:
    user, journal = execution.run.owner, execution.journal

    def find() -> dict[str, object] | None:
        own, tasks = (
            SavedFlow.objects.filter(owner=user).values("pk", "name"),
            [each["task"] for each in verified.trials],
        )
        matches = [recognise(user, task, execution.run.moment.today) for task in tasks]
        matching = [match.uses[0].flow_id for match in matches if match.decision == "replay" and len(match.uses) == 1]
        same_code = own.filter(current__fingerprint=verified.fields["fingerprint"])
        twin = (
            same_code.first()
            or own.filter(pk__in=matching).first()
            or own.filter(current__evidence__task__in=tasks).first()
        )
        return dict(twin) if twin else None

    if not (twin := journal.decide("duplicate", find)):
        return None
    text = f"Your flow {twin['name']} already does this. Add these examples to it, instead of saving a second flow?"
    if journal.ask("extend", lambda: {"text": text, "flow": twin["name"]}).output["approve"]:
        return flow_as_it_was(execution, twin["pk"])
    return None


def _extend(execution: Execution, flow: SavedFlow, added: list[Evidence], twin: Verified | None = None) -> None:
    if drifted := _drift_of(execution, flow):
        from flows.saving.repair import mend  # which builds on this module

        flow.drift = drifted
        return mend(execution, flow, added)
    tasks = {given.task for given in added}
    evidence = within_limit([*(given for given in evidence_of(flow) if given.task not in tasks), *added])
    verified = attempt(execution, "present code", lambda: _with_same_code(execution, flow, evidence, twin))
    origin = flow.version.origin
    if not isinstance(verified, Verified):
        verified, origin = draft_flow(execution, evidence, flow)
        verified, origin, evidence = _with_second_opinion(execution, verified, origin, evidence, flow)
    verified = as_successor(execution, flow, verified, evidence)
    if lost := losses(flow.version, FlowVersion(**verified.fields)):
        text = f"With these examples, {flow.name} would do less than it does now. Save it anyway?"
        question = {"text": text, "losses": lost, "diff": code_diff(flow.version.code, verified.fields["code"])}
        if not execution.journal.ask("losses", lambda: question).output["approve"]:
            raise Declined(f"Nothing was saved, and {flow.name} stays as it is.")
    return report(execution, store_version(execution, flow, verified, origin, evidence), verified, "Extended")


def as_successor(execution: Execution, flow: SavedFlow, verified: Verified, evidence: Sequence[Evidence]) -> Verified:
    """With the flow's former types, defaults and patterns, as far as they pass the checks."""
    old, found = flow.version, FlowVersion(**verified.fields)
    if (code := with_former_declarations(old, found)) != found.code:
        draft = replace(draft_of(found), code=code)
        declared = attempt(
            execution, "former signature", lambda: verify(draft, evidence, flow.owner, execution.toolbox)
        )
        verified = declared if isinstance(declared, Verified) else verified
    patterns = with_former_patterns(old, FlowVersion(**verified.fields))
    return replace(verified, fields={**verified.fields, "patterns": patterns})


def _drift_of(execution: Execution, flow: SavedFlow) -> str:
    """Why the flow no longer fits its tools, also where no replay has met that yet."""
    relied, toolbox = flow.version.tools, execution.toolbox

    def look() -> str:
        return flow.drift or ("" if drift.unavailable(relied, toolbox) else drift.changed_description(relied, toolbox))

    return execution.journal.decide("set aside", look)


def _with_same_code(execution: Execution, flow: SavedFlow, evidence: list[Evidence], twin: Verified | None) -> Verified:
    version, user = flow.version, execution.run.owner
    known = {example["task"]: example["arguments"] for example in version.taught}
    if twin and twin.fields["fingerprint"] == version.fingerprint:
        names = [parameter.name for parameter in version.signature]
        known |= {each["task"]: dict(zip(names, each["arguments"].values(), strict=True)) for each in twin.trials}
    for given in (given for given in evidence if given.task not in known):
        uses = recognise(user, given.task, given.moment.today).uses
        if [use.flow_id for use in uses] != [flow.pk]:
            raise Unverified("The arguments of a new example are unknown.")
        known[given.task] = uses[0].arguments
    draft = replace(draft_of(version), arguments=[known[given.task] for given in evidence])
    return verify(draft, evidence, user, execution.toolbox)


def _create(execution: Execution, source: Run, verified: Verified, origin: str, evidence: list[Evidence]) -> int:
    user = execution.run.owner
    taken = {*SavedFlow.objects.visible_to(user).all_names(), *execution.toolbox.tools, "match"}
    name = flow_name(verified.fields["patterns"], taken | free_names(ast.parse(verified.fields["code"])))
    code = renamed(Draft(verified.fields["code"], []), name).code
    executing = sum(source.steps.filter(kind=Step.Kind.CODE).values_list("seconds", flat=True))
    flow = SavedFlow(
        owner=user,
        name=name,
        first_planning_seconds=max(source.seconds - executing, 0),
        first_execution_seconds=executing,
        first_tokens=source.tokens,
    )
    create_flow(flow, replace(verified, fields={**verified.fields, "code": code}), origin, evidence)
    hand_on_charts(source, flow)
    return flow.version.pk
