"""What people do with guidelines. The admin, REST, MCP and the command line all call these."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from agent.errors import Refused
from agent.values import storable
from memory.backends.choice import own_backend
from memory.learning.merging import keep, supersede
from memory.learning.tip import Tip
from memory.models import Guideline, Namespace, Rivalry
from memory.models.guidelines import LONGEST_TEXT
from memory.recall import indexing, uses

Status = Guideline.Status
WORDING = {"content", "trigger"}


def add(tip: Tip, namespace: Namespace, approved: bool = True) -> tuple[Guideline, bool]:
    """The guideline that now says this, and whether it is new."""
    guideline, how = keep(_checked(tip), namespace, own_backend(), approved=approved)
    if approved and how != "added" and guideline.status != Status.ACTIVE:
        edit(guideline, status=Status.ACTIVE)
    indexing.index_soon([guideline, *guideline.supersedes.all()])
    return guideline, how == "added"


def edit(guideline: Guideline, **changes: object) -> Guideline:
    changed = {name for name, value in changes.items() if getattr(guideline, name) != value}
    for name in changed:
        setattr(guideline, name, changes[name])
    return save_edited(guideline, changed)


def reword(guideline: Guideline, content: str, trigger: str) -> Guideline:
    tip = _checked(Tip(content.replace("\r\n", "\n"), trigger.replace("\r\n", "\n")))
    return edit(guideline, content=tip.content, trigger=tip.trigger)


def save_edited(guideline: Guideline, changed: Iterable[str]) -> Guideline:
    """New words, or a return to service, start with a clean record."""
    reworded, revived = WORDING & set(changed), "status" in changed and guideline.status == Status.ACTIVE
    if reworded or revived:
        guideline.on_trial_since = timezone.now()
    guideline.learned &= not reworded
    with transaction.atomic():
        guideline.superseded_by = None if revived else guideline.superseded_by
        guideline.save()
        if reworded:
            Rivalry.objects.filter(Q(first=guideline) | Q(second=guideline), both_hold=True).delete()
        rivals = guideline.namespace.guidelines.filter(subject=guideline.subject, status=Status.ACTIVE, pinned=False)
        beaten = list(rivals.exclude(pk=guideline.pk)) if revived and guideline.subject else []
        for rival in beaten:
            supersede(rival, guideline)
    transaction.on_commit(lambda: indexing.index_soon([guideline, *beaten]))
    return guideline


def merge(guidelines: Sequence[Guideline]) -> Guideline:
    """The best supported one takes over the others' support, sources, triggers and record. They stay, as superseded."""
    live = [each for each in guidelines if each.status != Status.SUPERSEDED]
    if len(live) < 2 or len({each.namespace_id for each in live}) > 1:
        raise Refused("Choose two or more guidelines of one namespace that are not superseded.")
    kept, *others = sorted(
        live, key=lambda each: (each.status != Status.ACTIVE, not each.pinned, -each.support, each.pk)
    )
    triggers = "\n".join(dict.fromkeys(line for each in (kept, *others) for line in each.triggers))
    if len(triggers) > LONGEST_TEXT:
        raise Refused(f"Together their triggers have more than {LONGEST_TEXT:,} characters. Shorten them first.")
    sources = [pk for each in live for pk in each.sources.values_list("pk", flat=True)]
    general = any(each.category == Guideline.Category.PREFERENCE and not each.trigger for each in live)
    with transaction.atomic():
        kept.trigger, kept.category = ("", Guideline.Category.PREFERENCE) if general else (triggers, kept.category)
        kept.tools = list(dict.fromkeys(tool for each in live for tool in each.tools)) * all(g.tools for g in live)
        kept.stage = kept.stage if all(each.stage == kept.stage for each in others) else ""
        kept.support = max(1, sum(each.support for each in live) - len(sources) + len(set(sources)))
        kept.learned = all(each.learned for each in live)
        kept.save()
        uses.hand_over(others, kept)
        for other in others:
            kept.sources.add(*other.sources.only("pk"))
            supersede(other, kept)
    transaction.on_commit(lambda: indexing.index_soon(live))
    return kept


def _checked(tip: Tip) -> Tip:
    tip = replace(tip, content=storable(tip.content).strip(), trigger=storable(tip.trigger).strip())
    if not tip.content or max(len(tip.content), len(tip.trigger), len(tip.rationale)) > LONGEST_TEXT:
        raise Refused(f"A guideline needs content, and each of its texts has at most {LONGEST_TEXT:,} characters.")
    return tip
