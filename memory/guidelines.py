"""What people do with guidelines. The admin, REST, MCP and the command line all call these."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from django.db import transaction
from django.utils import timezone

from agent.errors import Refused
from agent.values import storable
from memory.backends.choice import own_backend
from memory.learning.merging import keep, supersede
from memory.learning.tip import Tip
from memory.models import Guideline, Namespace, Use
from memory.models.guidelines import LONGEST_TEXT
from memory.recall import indexing

Status = Guideline.Status
WORDING = {"content", "trigger"}


def add(tip: Tip, namespace: Namespace, approved: bool = True) -> tuple[Guideline, bool]:
    """The guideline that now says this, and whether it is new."""
    tip = replace(tip, content=storable(tip.content).strip(), trigger=storable(tip.trigger).strip())
    if not tip.content or max(len(tip.content), len(tip.trigger), len(tip.rationale)) > LONGEST_TEXT:
        raise Refused(f"A guideline needs content, and each of its texts has at most {LONGEST_TEXT:,} characters.")
    guideline, how = keep(tip, namespace, own_backend(), approved=approved)
    if approved and how != "added" and guideline.status != Status.ACTIVE:
        edit(guideline, status=Status.ACTIVE)
    indexing.index_soon([guideline, *guideline.supersedes.all()])
    return guideline, how == "added"


def edit(guideline: Guideline, **changes: object) -> Guideline:
    changed = {name for name, value in changes.items() if getattr(guideline, name) != value}
    for name in changed:
        setattr(guideline, name, changes[name])
    return save_edited(guideline, changed)


def save_edited(guideline: Guideline, changed: Iterable[str]) -> Guideline:
    """New words, or a return to service, start with a clean record."""
    reworded, revived = WORDING & set(changed), "status" in changed and guideline.status == Status.ACTIVE
    if reworded or revived:
        guideline.on_trial_since = timezone.now()
    guideline.learned &= not reworded
    with transaction.atomic():
        guideline.superseded_by = None if revived else guideline.superseded_by
        guideline.save()
        rivals = guideline.namespace.guidelines.filter(subject=guideline.subject, status=Status.ACTIVE, pinned=False)
        beaten = list(rivals.exclude(pk=guideline.pk)) if revived and guideline.subject else []
        for rival in beaten:
            supersede(rival, guideline)
    transaction.on_commit(lambda: indexing.index_soon([guideline, *beaten]))
    return guideline


def merge(guidelines: Sequence[Guideline]) -> Guideline:
    """The best supported one takes over the others' support, sources, triggers and uses. They stay, as superseded."""
    live = [each for each in guidelines if each.status != Status.SUPERSEDED]
    if len(live) < 2 or len({each.namespace_id for each in live}) > 1:
        raise Refused("Choose two or more guidelines of one namespace that are not superseded.")
    kept, *others = sorted(
        live, key=lambda each: (each.status != Status.ACTIVE, not each.pinned, -each.support, each.pk)
    )
    triggers = "\n".join(dict.fromkeys(line for each in (kept, *others) for line in each.trigger.splitlines()))
    with transaction.atomic():
        kept.trigger = triggers if len(triggers) <= LONGEST_TEXT else kept.trigger
        kept.tools = list(dict.fromkeys(tool for each in live for tool in each.tools)) * all(g.tools for g in live)
        kept.stage = kept.stage if all(each.stage == kept.stage for each in others) else ""
        kept.support = sum(each.support for each in live)
        kept.save()
        Use.objects.filter(guideline__in=others).update(guideline=kept)
        for other in others:
            kept.sources.add(*other.sources.only("pk"))
            supersede(other, kept)
    transaction.on_commit(lambda: indexing.index_soon(live))
    return kept
