"""What an owner or an operator does to a saved flow. The admin, REST and the command line all call these."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from django.contrib.auth.models import Group, User
from django.db import transaction

from agent.errors import Conflict
from agent.tools import registry
from agent.values import shorten
from flows.language.parameters import Example
from flows.models import FlowVersion, SavedFlow
from flows.programs.function import Draft, parameters_of, read_function, renamed
from flows.replay import drift
from flows.replay.dry_run import try_live
from flows.saving.examples import Evidence
from flows.saving.verify import Unverified, Verified, verify
from flows.saving.versions import (
    add_version,
    check_name,
    create_flow,
    draft_of,
    evidence_of,
    given_evidence,
    named_draft,
    within_limit,
)


@dataclass(frozen=True)
class Edit:
    code: str
    patterns: Sequence[str] = ()  # without any, they are learned from the examples
    examples: Sequence[Example] | None = None  # None keeps them
    new_results: bool = False  # the recordings no longer apply, and are given up


@dataclass(frozen=True)
class VerifiedEdit:
    base: FlowVersion
    verified: Verified
    evidence: list[Evidence]


def verify_edit(flow: SavedFlow, edit: Edit) -> VerifiedEdit:
    """This may read live data, so call it outside any transaction. Raises Unverified."""
    version = flow.version
    examples = version.examples if edit.examples is None else edit.examples
    recorded = {} if edit.new_results else {given.task: given for given in evidence_of(flow)}
    evidence = within_limit([recorded.get(example.task) or given_evidence(example) for example in examples])
    draft = named_draft(flow.name, edit.code, [example.arguments for example in examples])
    draft = replace(draft, fixed=draft_of(version).fixed)
    old = [parameter.name for parameter in version.signature]
    new = [parameter.name for parameter in parameters_of(read_function(draft.code))]
    outdated = set(old) != set(new) and list(edit.patterns) == version.patterns
    draft, toolbox = _with_renamed_parameters(draft, old, new), registry.toolbox_for(flow.owner)
    verified = verify(draft, evidence, flow.owner, toolbox, () if outdated else edit.patterns)
    return VerifiedEdit(version, verified, evidence)


def store_edit(flow: SavedFlow, edit: VerifiedEdit) -> FlowVersion:
    with transaction.atomic():
        if not SavedFlow.objects.select_for_update().filter(pk=flow.pk, current=edit.base).exists():
            raise Conflict(f"{flow.name} was changed meanwhile, so nothing was saved. Look at it, then edit it again.")
        return add_version(flow, edit.verified, FlowVersion.Origin.GIVEN, edit.evidence)


def set_enabled(flow: SavedFlow, enabled: bool) -> None:
    flow.enabled = enabled
    flow.save(update_fields=["enabled", "updated_at"])


def share(flow: SavedFlow, groups: Collection[Group]) -> None:
    with transaction.atomic():
        list(SavedFlow.objects.select_for_update().filter(name=flow.name).order_by("pk").values("pk"))
        check_sharing(flow, groups)
        flow.groups.set(groups)


def check_sharing(flow: SavedFlow, groups: Collection[Group]) -> None:
    """A shared name is unique whatever the groups, so that it stays so when people change groups."""
    if groups and SavedFlow.objects.filter(name=flow.name, groups__isnull=False).exclude(pk=flow.pk).exists():
        raise Conflict(f"Someone else shares a flow named {flow.name}. Duplicate this one under a new name, to share.")


def duplicate(flow: SavedFlow, owner: User, name: str = "") -> SavedFlow:
    """The copy starts disabled, or else both would fit each task. Recordings are copied for their owner only."""
    name, toolbox, version = name or _free_name(flow.name, owner), registry.toolbox_for(owner), flow.version
    check_name(owner, name, toolbox)
    evidence = evidence_of(flow) if owner.pk == flow.owner_id else list(map(given_evidence, version.examples))
    draft = renamed(draft_of(version), name)
    verified = verify(draft, evidence, owner, toolbox, version.patterns)
    copy = SavedFlow(owner=owner, name=name, description=flow.description, enabled=False)
    return create_flow(copy, verified, FlowVersion.Origin.GIVEN, evidence)


def verify_again(flow: SavedFlow) -> None:
    """Check the flow on its recordings and on live data, writing nothing. Notes or clears drift. Raises Unverified."""
    version = flow.version
    for server in {relied["server"] for relied in version.tools.values()} - {""}:
        registry.refresh(server)
    toolbox = registry.toolbox_for(flow.owner)
    if reason := drift.unavailable(version.tools, toolbox):
        raise Unverified(reason)
    changed, problems = drift.changed_description(version.tools, toolbox) or version.fault, list[str]()
    for example in version.examples:
        if not changed:
            trial = try_live(version, example.arguments, toolbox)
            error = trial.outcome.error
            changed = drift.changed_replies(version.tools, toolbox, trial.calls, error)
            problems += [f'For "{shorten(example.task, 80)}" the code fails on live data: {error}.'] * bool(error)
    if changed != flow.drift and (changed or not problems):
        flow.drift = changed
        flow.save(update_fields=["drift", "updated_at"])
    if changed or problems:
        raise Unverified(*[f"It is set aside until it is repaired: {changed}"] if changed else problems)
    verify_edit(flow, Edit(version.code, version.patterns))


def _free_name(name: str, owner: User) -> str:
    taken, stem = set(owner.flows.values_list("name", flat=True)), f"{name[:68]}_copy"
    return next(each for each in (stem, *(f"{stem}_{n}" for n in range(2, len(taken) + 3))) if each not in taken)


def _with_renamed_parameters(draft: Draft, old: list[str], new: list[str]) -> Draft:
    gone, added = [name for name in old if name not in new], [name for name in new if name not in old]
    names = dict(zip(gone, added, strict=False))
    dropped = set(gone) - names.keys()
    arguments = [{names.get(key, key): given[key] for key in given if key not in dropped} for given in draft.arguments]
    return replace(draft, arguments=arguments)
