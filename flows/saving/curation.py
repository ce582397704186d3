"""What an owner or an operator does to a saved flow. Its pages, the admin, REST and the command line all call these."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from django.contrib.auth.models import Group, User
from django.db import transaction
from django.db.models import QuerySet

from agent.errors import Conflict, Refused
from agent.models.deletion import still_there
from agent.tools import registry
from agent.values import preview, shorten
from flows.compatibility.dependents import settle_callers
from flows.compatibility.losses import example_lost, losses, pattern_lost
from flows.compatibility.names import check_name, check_shared_names
from flows.language.parameters import Example
from flows.models import FlowVersion, SavedFlow
from flows.programs.function import Draft, parameters_of, read_function, renamed
from flows.replay import drift
from flows.replay.dry_run import try_live
from flows.saving.examples import Evidence
from flows.saving.verify import Unverified, Verified, verify
from flows.saving.versions import (
    add_version,
    create_flow,
    draft_of,
    evidence_of,
    given_evidence,
    named_draft,
    within_limit,
)

LONGEST_DESCRIPTION = 2000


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


def side_effects(edit: Edit, verified: VerifiedEdit) -> list[str]:
    """What the new version does less, beyond the patterns and examples that the edit itself takes out."""
    base = verified.base
    meant = {pattern_lost(pattern) for pattern in base.patterns if pattern not in edit.patterns}
    meant |= {example_lost(example.task) for example in base.examples}
    return [loss for loss in losses(base, FlowVersion(**verified.verified.fields)) if loss not in meant]


def set_enabled(flow: SavedFlow, enabled: bool) -> None:
    flow.enabled = enabled
    flow.save(update_fields=["enabled", "updated_at"])


def describe(flow: SavedFlow, description: str) -> None:
    if len(description) > LONGEST_DESCRIPTION:
        raise Refused(f"A description has at most {LONGEST_DESCRIPTION:,} characters.")
    flow.description = description.strip()
    flow.save(update_fields=["description", "updated_at"])


def share(flow: SavedFlow, groups: Collection[Group]) -> list[SavedFlow]:
    """Returns the flows that called it and whose owners have now lost it. They are set aside."""
    with transaction.atomic():
        list(SavedFlow.objects.select_for_update().known_as(flow.names).order_by("pk").values("pk"))
        check_shared_names(flow, groups, flow.names)
        flow.groups.set(groups)
        return settle_callers(flow)


def groups_to_share_with(flow: SavedFlow) -> list[Group]:
    """A group that an operator has shared the flow with may stay."""
    return sorted({*flow.owner.groups.all(), *flow.groups.all()}, key=lambda group: group.name)


def groups_named(flow: SavedFlow, names: Collection[str]) -> set[Group]:
    allowed = {group.name: group for group in groups_to_share_with(flow)}
    if others := sorted(set(names) - allowed.keys()):
        raise Refused(f"You are not in a group {preview(others[0], 80)}. Yours are: {', '.join(allowed) or 'none'}.")
    return {allowed[name] for name in names}


def hand_over(flow: SavedFlow, owner: User, with_recordings: bool = False) -> list[SavedFlow]:
    """The recordings are the old owner's data, and are deleted unless they are given too. Returns what `share` does."""
    if owner.pk == flow.owner_id:
        return []
    with transaction.atomic():
        still_there(User.objects.select_for_update().filter(pk=owner.pk))
        still_there(SavedFlow.objects.select_for_update().filter(pk=flow.pk, owner=flow.owner_id))
        if SavedFlow.objects.visible_to(owner).known_as(flow.names).exclude(pk=flow.pk).exists():
            raise Conflict(f"{owner} has another flow by a name that this one has or had. Rename one of the two.")
        if hidden := flow.version.uses.exclude(pk__in=SavedFlow.objects.visible_to(owner)).first():
            raise Conflict(f"{flow.name} calls {hidden.name}, which {owner} cannot use. Share or hand that over first.")
        if not with_recordings:
            flow.examples.update(program="", recording=None)
            for pk, known in flow.versions.values_list("pk", "known_values"):
                described = {name: each for name, each in known.items() if each["closed"]}
                flow.versions.filter(pk=pk).update(known_values=described)
        flow.owner = owner
        flow.save(update_fields=["owner", "updated_at"])
        return settle_callers(flow)


def possible_owners(flow: SavedFlow) -> QuerySet[User]:
    teammates = User.objects.filter(groups__user=flow.owner_id, is_active=True).exclude(pk=flow.owner_id)
    return teammates.distinct().order_by("username")


def owner_named(flow: SavedFlow, username: str) -> User:
    if not (owner := possible_owners(flow).filter(username=username).first()):
        raise Refused("A flow can be handed to someone with whom you are in a group.")
    return owner


def duplicate(flow: SavedFlow, owner: User, name: str = "") -> SavedFlow:
    """The copy starts disabled, or else both would fit each task. Recordings are copied for their owner only."""
    name, toolbox, version = name or _free_name(flow.name, owner), registry.toolbox_for(owner), flow.version
    check_name(owner, name, toolbox)
    evidence = evidence_of(flow) if owner.pk == flow.owner_id else list(map(given_evidence, version.examples))
    draft = renamed(draft_of(version), name)
    verified = verify(draft, evidence, owner, toolbox, version.patterns)
    verified.fields.update({"model": version.model} if owner.pk == flow.owner_id else {})
    copy = SavedFlow(owner=owner, name=name, description=flow.description, enabled=False)
    return create_flow(copy, verified, FlowVersion.Origin.GIVEN, evidence)


def verify_again(flow: SavedFlow) -> None:
    """Check the flow on its recordings and on live data, writing nothing. Notes or clears drift. Raises Unverified."""
    version = flow.version
    for server in {relied["server"] for relied in version.tools.values()} - {""}:
        registry.refresh(server, flow.owner_id)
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
    taken, stem = owner.flows.all().all_names(), f"{name[:68]}_copy"
    return next(each for each in (stem, *(f"{stem}_{n}" for n in range(2, len(taken) + 3))) if each not in taken)


def _with_renamed_parameters(draft: Draft, old: list[str], new: list[str]) -> Draft:
    gone, added = [name for name in old if name not in new], [name for name in new if name not in old]
    names = dict(zip(gone, added, strict=False))
    dropped = set(gone) - names.keys()
    arguments = [{names.get(key, key): given[key] for key in given if key not in dropped} for given in draft.arguments]
    return replace(draft, arguments=arguments)
