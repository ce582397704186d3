"""Add a tip to a namespace and keep that clean: a duplicate adds support, and a contradiction supersedes."""

import logging
from collections.abc import Callable
from dataclasses import asdict
from operator import itemgetter

from django.db import transaction
from django.db.models import F, Q

from agent.config import config
from agent.llm import embeddings
from agent.models.deletion import delete_row, still_there
from memory.backend_protocol import LOADING_SECONDS, Backend
from memory.learning.duplicates import relation
from memory.learning.tip import Tip
from memory.models import Guideline, Namespace, Rivalry, Trajectory
from memory.models.guidelines import LONGEST_TEXT, fingerprint

log = logging.getLogger(__name__)

Status = Guideline.Status
Judge = Callable[[str, str], str]
COMPARED, MOST_LEARNED_TRIGGERS = 10, 4
LATEST, ON_ONE_TOPIC = 200, 0.55  # how many preferences a new one is held against, and the least similarity
LIVE = (Status.ACTIVE, Status.PENDING)


def keep(
    tip: Tip,
    namespace: Namespace,
    backend: Backend,
    source: Trajectory | None = None,
    judge: Judge | None = None,
    approved: bool = True,
) -> tuple[Guideline, str]:
    """The guideline, and whether it was "added", "confirmed" or "known". A tip without a source is a person's."""
    related = {} if _twin(tip, namespace) else _related(tip, namespace, backend, judge)
    with transaction.atomic():
        still_there(Namespace.objects.select_for_update().filter(pk=namespace.pk).values("pk"))  # one writer at a time
        held = namespace.guidelines.filter(status__in=LIVE)
        if same := _twin(tip, namespace) or held.filter(pk__in=related.get("same", ())).first():
            return same, _confirm(same, tip, source) if approved or source else "known"
        rivals = held.filter(subject=tip.subject) if tip.subject else held.filter(pk__in=related.get("opposite", ()))
        protected = any(rival.pinned or (source and not rival.learned) for rival in rivals)
        beaten = list(rivals.filter(status=Status.ACTIVE))
        guideline = Guideline(**asdict(tip) | {"tools": list(tip.tools)}, namespace=namespace, learned=bool(source))
        guideline.status = Status.ACTIVE if approved and not protected else Status.PENDING
        guideline.save()
        guideline.sources.add(*filter(None, [source]))
        for rival in beaten if guideline.status == Status.ACTIVE else ():
            supersede(rival, guideline)
        Rivalry.note((other.pk, guideline.pk) for other in held.filter(pk__in=related.get("rival", ())))
    return guideline, "added"


def supersede(old: Guideline, new: Guideline) -> None:
    old.status, old.superseded_by = Status.SUPERSEDED, new
    old.save()


def withdraw(source: Trajectory) -> None:
    """Take back what a trajectory taught. What rested on it alone goes."""
    with transaction.atomic():
        for guideline in source.guidelines.filter(learned=True, pinned=False, status__in=LIVE):
            guideline.sources.remove(source)
            guideline.support = max(0, guideline.support - 1)
            guideline.save()
            if not guideline.support:
                take_back(guideline)


def take_back(guideline: Guideline) -> list[Guideline]:
    """Delete it, as if it had never been added. Returns those that it had superseded, which hold again."""
    with transaction.atomic():
        for earlier in (revived := list(guideline.supersedes.filter(status=Status.SUPERSEDED))):
            earlier.status, earlier.superseded_by = Status.ACTIVE, None
            earlier.save()
        delete_row(guideline)
    return revived


def note_rivals(guideline: Guideline, judge: Judge) -> None:
    """Have the nearest of its owner's preferences compared with it, since two can conflict with no word in common."""
    held = guideline.namespace.guidelines.filter(status=Status.ACTIVE, learned=False).exclude(pk=guideline.pk)
    if others := list(held[:LATEST]):
        ours, *theirs = embeddings.embed([each.content for each in (guideline, *others)], LOADING_SECONDS)
        similarity, nearest = max(zip((float(ours @ each) for each in theirs), others, strict=True), key=itemgetter(0))
        comparable = similarity >= ON_ONE_TOPIC and _for_the_same_tasks(nearest.trigger, guideline.trigger)
        if comparable and judge(nearest.content, guideline.content) == "opposite":
            Rivalry.note([(nearest.pk, guideline.pk)])


def _twin(tip: Tip, namespace: Namespace) -> Guideline | None:
    """Disabled and retired guidelines count too, so that they are not learned all over again."""
    twins = namespace.guidelines.filter(fingerprint=fingerprint(tip.content)).exclude(status=Status.SUPERSEDED)
    return twins.filter(Q(stage__in=["", tip.stage]) | Q(learned=True)).first()


def _related(tip: Tip, namespace: Namespace, backend: Backend, judge: Judge | None) -> dict[str, list[int]]:
    if tip.subject:
        return {}
    try:
        hits = backend.search(f"{tip.trigger} {tip.content}", [namespace], LOADING_SECONDS if judge else 0)
        nearest = [hit.id for hit in sorted(hits, key=lambda hit: -hit.score)[:COMPARED]]
        held = namespace.guidelines.filter(status__in=LIVE, stage__in={"", tip.stage})
        unsearchable = [*held.filter(status=Status.PENDING)[:COMPARED], *held.filter(indexed_with="")[:COMPARED]]
        others = list({*held.filter(pk__in=nearest), *unsearchable})
        texts = [tip.content, *(other.content for other in others)]
        if not others:
            return {}
        vectors = embeddings.embed(texts, LOADING_SECONDS if judge else 0)
    except Exception as error:
        log.info("A new guideline is compared by its text only: %s", error)
        return {}
    related: dict[str, list[int]] = {}
    for similarity, other in sorted(
        ((float(vectors[0] @ vectors[row]), other) for row, other in enumerate(others, 1)), key=lambda pair: -pair[0]
    ):
        found = relation(other.content, tip.content, similarity)
        if found in ("opposite", "rival", "unclear") and not _for_the_same_tasks(other.trigger, tip.trigger):
            continue
        if found == "unclear" and judge:
            found, judge = judge(other.content, tip.content), None  # about the nearest only
        related.setdefault(found, []).append(other.pk)
    return related


def _for_the_same_tasks(one: str, other: str) -> bool:
    """A guideline with no trigger is for any task. A trigger has a line for each kind."""
    ours, theirs = one.splitlines(), other.splitlines()
    return (
        not (ours and theirs)
        or (embeddings.embed(ours) @ embeddings.embed(theirs).T).max() >= config().memory.relevance_floor
    )


def _confirm(guideline: Guideline, tip: Tip, source: Trajectory | None) -> str:
    if source and (guideline.pk in source.recalled or guideline.sources.filter(pk=source.pk).exists()):
        return "known"  # a run that was told a guideline is no fresh evidence for it
    triggers = guideline.trigger.splitlines()
    wider = "\n".join([*triggers, tip.trigger]).strip()
    if tip.category == Guideline.Category.PREFERENCE and guideline.learned:
        guideline.category, guideline.learned = tip.category, False
        guideline.save()
    if guideline.category == Guideline.Category.PREFERENCE and not (source or (triggers and tip.trigger)):
        guideline.trigger = wider = ""  # one of the two is for any task
        guideline.save()
    open_to_it = not source or (guideline.learned and len(triggers) < MOST_LEARNED_TRIGGERS)
    reviewed = source and guideline.namespace.shared and guideline.status != Status.PENDING
    if open_to_it and not reviewed and tip.trigger not in guideline.trigger and len(wider) <= LONGEST_TEXT:
        guideline.trigger = wider
        guideline.save()
    Guideline.objects.filter(pk=guideline.pk).update(support=F("support") + 1)
    guideline.sources.add(*filter(None, [source]))
    guideline.refresh_from_db()
    return "confirmed"
