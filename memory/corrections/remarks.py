"""Hear what a user says of a run, and have it read in the background."""

import logging
from contextlib import suppress
from datetime import timedelta
from functools import partial

from django.db.models import F, QuerySet
from django.utils import timezone

from agent.background import Queue, job, submit
from agent.config import config
from agent.errors import Refused
from agent.llm.endpoint import ModelError
from agent.models import Run
from agent.runs import wakeups
from agent.runs.earlier_runs import earlier_runs
from agent.values import storable
from agent.words import stems
from memory.corrections import preferences
from memory.corrections.programs import does_it_again, swaps_one_value
from memory.learning import by_model
from memory.learning.merging import note_rivals
from memory.learning.screening import kind_of
from memory.models import Precedent, Remark, Trajectory
from memory.namespaces import personal

log = logging.getLogger(__name__)

Kind = Remark.Kind
MEANT = "meant"  # in the request of the run that follows a rejected replay
NOTED = "noted"  # in the details of a run that only told memory something
MAX_ATTEMPTS, PAUSE = 3, timedelta(seconds=30)
FEWEST_WORDS = 4  # of what seems a rule


def hear_message(run: Run) -> None:
    """Call as the agent begins. The remark is read once the run has ended."""
    about = run.source if MEANT in run.request else earlier_runs(run).first()
    about = None if about and NOTED in about.details else about
    if (about and about.task != run.task) or preferences.OPENING.match(run.task):
        fields = {"namespace": personal(run.owner), "about": about, "due_at": timezone.now()}
        Remark.objects.get_or_create(answer=run, defaults=fields | {"text": run.request.get(MEANT, run.task)})


def hear_reason(run: Run, reason: str) -> None:
    """Why its user turned down a run's answer or one of its writes."""
    if (reason := storable(reason).strip()) and config().memory_enabled and not run.dry:
        fields = {"namespace": personal(run.owner), "due_at": timezone.now()}
        Remark.objects.get_or_create(about=run, answer=None, text=reason, defaults=fields)
        read_soon(run)


def hear_rating(run: Run, rating: str) -> None:
    """The thumb on the answer to a correction says whether the user accepts it."""
    if not (remark := Remark.objects.filter(answer=run).first()):
        return
    unclear = Remark.objects.filter(pk=remark.pk, kind=Kind.UNCLEAR)
    if rating == Trajectory.Rating.DOWN:
        preferences.withdraw(remark)
    elif rating and unclear.update(kind=Kind.UNREAD, due_at=timezone.now()):
        read_soon(run)


def read_soon(run: Run) -> None:
    if due().filter(namespace__owner=run.owner_id).exists():
        submit(Queue.AGENT, read_due, run.owner_id)


def due() -> QuerySet[Remark]:
    unended = (*Run.BUSY, Run.Status.WAITING)
    return Remark.objects.filter(due_at__lte=timezone.now()).exclude(answer__status__in=unended)


@job
def read_due(owner_id: int | None = None) -> None:
    while remark := (due().filter(namespace__owner=owner_id) if owner_id else due()).first():
        this = Remark.objects.filter(pk=remark.pk)
        lease_end = timezone.now() + timedelta(seconds=2 * config().model.timeout)
        if not this.filter(due_at=remark.due_at).update(due_at=lease_end, attempts=F("attempts") + 1):
            continue
        try:
            _read(remark)
            this.update(due_at=None)
        except Exception as error:
            log.warning("Remark %s could not be read yet: %s", remark.pk, error)
            this.update(due_at=timezone.now() + PAUSE if remark.attempts < MAX_ATTEMPTS else None)


def _read(remark: Remark) -> None:
    if not remark.kind:
        remark.kind, words = _reading(remark)
        if not Remark.objects.filter(pk=remark.pk, kind=Kind.UNREAD).update(kind=remark.kind):
            return  # its user has decided meanwhile
        if remark.about and remark.kind not in Remark.HARMLESS:  # for good, though the remark may expire
            Precedent.objects.filter(trajectory__run=remark.about).delete()
        if remark.kind == Kind.RULE and _is_accepted(remark):
            with suppress(Refused):
                preferences.remember(remark, words)
        elif remark.kind == Kind.FIX and (earlier := preferences.answered_by(remark.about)):
            preferences.withdraw(earlier)
        for run in filter(None, (remark.about, remark.answer)):
            wakeups.run_changed(run)
    if remark.guideline:
        note_rivals(remark.guideline, partial(by_model.relation_of, keep_going=lambda: None))


def _reading(remark: Remark) -> tuple[str, str]:
    if swaps_one_value(remark):
        return Kind.FIX, ""
    try:
        kind, words = by_model.reading_of(remark.about.task if remark.about else "", remark.text)
    except ModelError:
        if remark.attempts + 1 < MAX_ATTEMPTS:
            raise
        kind, words = Kind.UNCLEAR, ""
    if kind == Kind.RULE and sum(len(stem) > 1 for stem in stems(remark.text)) < 2:  # such as "that can't be right"
        return Kind.FIX, ""
    if kind == Kind.UNCLEAR and _seems_a_rule(remark):
        return Kind.RULE, ""
    return Kind.FIX if kind in Remark.HARMLESS and not remark.answer else kind, words


def _seems_a_rule(remark: Remark) -> bool:
    """Without the model's word. It is a reason, or the thumbs show a correction, and it names nothing in particular."""
    thumbed = _rating(remark.about) == Trajectory.Rating.DOWN or _rating(remark.answer) == Trajectory.Rating.UP
    corrects = not remark.answer or (thumbed and does_it_again(remark))
    return corrects and len(remark.text.split()) >= FEWEST_WORDS and kind_of(remark.text) == remark.text


def _is_accepted(remark: Remark) -> bool:
    """A reason needs no answer. An answer is accepted until its user says otherwise."""
    answer = remark.answer
    return not answer or (answer.status == Run.Status.SUCCEEDED and _rating(answer) != Trajectory.Rating.DOWN)


def _rating(run: Run | None) -> str:
    """As it is now, since the model takes its time."""
    details = Run.objects.filter(pk=run.pk).values_list("details", flat=True).first() if run else None
    return (details or {}).get("rating", "")
