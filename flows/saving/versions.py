"""Every change to a saved flow. A version never changes: an edit, a further example or a repair adds one."""

import difflib
from collections.abc import Sequence
from dataclasses import replace

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Max

from agent.errors import Conflict, Refused
from agent.llm.endpoint import model_name
from agent.models.deletion import delete_row, still_there
from agent.models.runs import current_moment
from agent.tools.registry import toolbox_for
from agent.tools.tool import MODEL_TOOLS
from agent.values import Json
from flows.compatibility.dependents import callers_of, described, settle_callers
from flows.compatibility.names import check_name, check_name_is_free
from flows.language.parameters import Example
from flows.models import FlowExample, FlowVersion, SavedFlow
from flows.programs.function import Draft, InvalidFunction, named_as, parameters_of, read_function
from flows.saving.examples import Evidence
from flows.saving.verify import Coincidental, Unverified, Verified, verify

MAX_EXAMPLES = 50
YEARS = range(1900, 3000)


def define_flow(
    owner: User,
    name: str,
    code: str,
    examples: Sequence[Example],
    description: str = "",
    patterns: Sequence[str] = (),
    may_set_aside: bool = False,
) -> SavedFlow:
    """Make a flow from code that a person or another installation wrote.

    One that is right only by coincidence is refused, or else stored and set aside, so that it can be repaired.
    """
    toolbox = toolbox_for(owner)
    check_name(owner, name, toolbox)
    evidence = within_limit([given_evidence(example) for example in examples])
    draft = named_draft(name, code, [example.arguments for example in examples])
    try:
        verified = verify(draft, evidence, owner, toolbox, patterns)
    except Coincidental as error:
        if not may_set_aside:
            raise
        verified = error.version
    flow = SavedFlow(owner=owner, name=name, description=description)
    return create_flow(flow, verified, FlowVersion.Origin.GIVEN, evidence)


def create_flow(flow: SavedFlow, verified: Verified, origin: str, evidence: Sequence[Evidence]) -> SavedFlow:
    with transaction.atomic():
        # One of two saves under one name has to lose.
        still_there(User.objects.select_for_update().filter(pk=flow.owner_id))
        check_name_is_free(flow.owner, flow.name)
        flow.save()
        add_version(flow, verified, origin, evidence)
    return flow


def add_version(flow: SavedFlow, verified: Verified, origin: str, evidence: Sequence[Evidence]) -> FlowVersion:
    with transaction.atomic():
        flow.name = still_there(SavedFlow.objects.select_for_update().filter(pk=flow.pk)).name
        number = (flow.versions.aggregate(last=Max("number"))["last"] or 0) + 1
        fields = verified.fields | {"code": named_as(verified.fields["code"], flow.name)}  # in case of a rename since
        examples = _stored_examples(flow, evidence)
        if verified.fields["tools"].keys() & set(MODEL_TOOLS) and "model" not in fields:
            fields["model"] = _model_behind(flow, examples)
        version = FlowVersion.objects.create(flow=flow, number=number, origin=origin, **fields)
        version.uses.set(SavedFlow.objects.filter(pk__in=verified.uses))
        version.evidence.set(examples)
        activate(flow, version)
    return version


def activate(flow: SavedFlow, version: FlowVersion) -> None:
    """Put a version to use. With an earlier one, this rolls back."""
    flow.current, flow.drift = version, version.fault
    flow.save(update_fields=["current", "drift", "updated_at"])


def delete_flow(flow: SavedFlow) -> list[SavedFlow]:
    """Returns the flows of other users that called it, which are now set aside."""
    with transaction.atomic():
        if own := described(callers_of(flow).filter(owner=flow.owner_id), flow.owner_id):
            raise Conflict(f"{flow.name} is used by {', '.join(own)}. Those have to be deleted or edited first.")
        cut_off = settle_callers(flow, deleted=True)
        delete_row(flow)
    return cut_off


def _stored_examples(flow: SavedFlow, evidence: Sequence[Evidence]) -> list[FlowExample]:
    """Versions share an example for as long as its recording is the same."""
    present = {example.task: example for example in flow.version.evidence.all()} if flow.current_id else {}

    def stored(given: Evidence) -> FlowExample:
        if given.task in present and Evidence.of_example(present[given.task]) == given:
            return present[given.task]
        fields = {"task": given.task, "program": given.program, "recording": given.recording, **vars(given.moment)}
        return FlowExample.objects.create(flow=flow, **fields)

    return list(map(stored, evidence))


def _model_behind(flow: SavedFlow, examples: list[FlowExample]) -> str:
    """Recordings that are kept hold the answers of the model that they were made with."""
    kept = set(flow.version.evidence.exclude(program="")) if flow.current_id and flow.version.model else set()
    return flow.version.model if set(examples) <= kept else model_name()


def evidence_of(flow: SavedFlow) -> list[Evidence]:
    """The examples of the current version, in its order."""
    by_task = {example.task: example for example in flow.version.evidence.all()}
    if any(example["task"] not in by_task for example in flow.version.taught):
        raise Conflict(f"{flow.name} was deleted or changed meanwhile.")
    return [Evidence.of_example(by_task[example["task"]]) for example in flow.version.taught]


def draft_of(version: FlowVersion) -> Draft:
    return Draft(version.code, [example.arguments for example in version.examples], tuple(map(str, version.constants)))


def within_limit(evidence: list[Evidence]) -> list[Evidence]:
    if len({given.task for given in evidence}) < len(evidence):
        raise Refused("Two examples have the same task. Keep one of them.")
    if len(evidence) > MAX_EXAMPLES:
        raise Refused(f"A flow has at most {MAX_EXAMPLES} examples.")
    return evidence


def code_diff(old: str, new: str) -> str:
    return "\n".join(list(difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm="", n=20))[3:])


def texts_of(code: str, patterns: Sequence[str], examples: Sequence[Example]) -> dict[str, str]:
    """The parts of a version that people edit, in the form in which they are compared."""
    taught = "\n".join(f"{example.task} → {example.arguments}" for example in examples)
    return {"patterns": "\n".join(patterns), "examples": taught, "code": code}


def diffs(old: dict[str, str], new: dict[str, str]) -> dict[str, str]:
    return {part: code_diff(old[part], new[part]) for part in new if old[part] != new[part]}


def version_diffs(old: FlowVersion | None, new: FlowVersion) -> dict[str, str]:
    return diffs(*(texts_of(each.code, each.patterns, each.examples) for each in (old, new))) if old else {}


def named_draft(name: str, code: str, arguments: list[dict[str, Json]]) -> Draft:
    code = code.replace("\r\n", "\n").strip() + "\n"
    try:
        function = read_function(code)
        parameters_of(function)
    except InvalidFunction as error:
        raise Unverified(str(error)) from None
    if function.name != name:
        raise Unverified(f"The function has to be named like the flow: {name}, not {function.name}.")
    return Draft(code, arguments)


def given_evidence(example: Example) -> Evidence:
    """An example that was never solved here, set on the day that it was given."""
    if example.today.year not in YEARS:  # dates are reckoned forwards and backwards from it
        raise Refused(f"An example's `today` has to lie in the years {YEARS[0]} to {YEARS[-1]}.")
    now = current_moment()
    return Evidence(example.task, replace(now, instant=now.instant + (example.today - now.today)))
