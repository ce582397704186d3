"""Give each event one run, and learn from how it ended. All of it happens under the lock of the trigger's row."""

from dataclasses import asdict
from typing import Any
from uuid import UUID

from django.db import transaction
from django.dispatch import receiver

from agent.background import Queue, job, submit
from agent.config import config
from agent.errors import Conflict, Refused
from agent.models import Run
from agent.runs import ledger
from agent.runs.lifecycle import lease_end
from agent.runs.unattended import TRIGGER, Terms, is_postponed, terms_of
from agent.values import Json, canonical, digest
from cuga_site.notices.inbox import notify
from cuga_site.notices.models import Notice
from cuga_site.runs import worker
from cuga_site.runs.retry import retrying
from cuga_site.runs.start import check_runnable, replay_fields
from cuga_site.runs.sweep import EXPIRED
from cuga_site.triggers.arguments import arguments_for, taken_from
from cuga_site.triggers.loops import rounds_before
from cuga_site.triggers.models import Event, Trigger
from flows.models import FlowVersion, SavedFlow

OUTCOME = ("trigger", "state", *(f"run__{name}" for name in ("status", "result", "details", "source", "created_at")))
OPEN_RUNS = 20  # of one webhook, which wait for a person or for a service


def locked(trigger_id: UUID | str) -> Trigger | None:
    """With no join, whose rows PostgreSQL would not read again after waiting for the lock."""
    return next(iter(Trigger.objects.select_for_update().filter(pk=trigger_id).order_by()), None)


def current_version(trigger: Trigger) -> FlowVersion:
    """The version that the trigger's flow now has. Raises Conflict if it cannot run."""
    if not trigger.owner.is_active:
        raise Conflict("Its owner was deactivated.")
    if trigger.version is None:
        raise Conflict(f"The flow {trigger.name} has been deleted.")
    flow = trigger.version.flow
    if flow.owner_id != trigger.owner_id and not SavedFlow.objects.visible_to(trigger.owner).filter(pk=flow.pk):
        raise Conflict(f"The flow {flow.name} is no longer shared with you.")
    check_runnable(flow)
    return trigger.version if flow.current_id == trigger.version_id else flow.version


def awaits_acceptance(trigger: Trigger, current: FlowVersion) -> bool:
    """Someone else's new code does not run with this user's account until they have seen it."""
    return current.flow.owner_id != trigger.owner_id and not (trigger.version and current.has_code_of(trigger.version))


def accepted_version(trigger: Trigger) -> FlowVersion:
    if awaits_acceptance(trigger, current := current_version(trigger)):
        raise Conflict(f"{current.flow.owner} has changed the code of {current.flow.name}. Accept {current} to go on.")
    if (current.pk, current.flow.name) != (trigger.version_id, trigger.flow_name):
        trigger.version, trigger.flow_name = current, current.flow.name
        trigger.save(update_fields=["version", "flow_name"])
    return current


def pause(trigger: Trigger, reason: str) -> None:
    """For a cause that its owner has yet to hear of."""
    trigger.paused, trigger.next_at = reason, None
    trigger.save(update_fields=["paused", "next_at"])
    tell(trigger, Notice.Kind.PAUSED, "is paused", reason)


def tell(trigger: Trigger, kind: Notice.Kind, news: str, text: str, run: Run | None = None, about: str = "") -> None:
    title = f"The {'schedule' if trigger.cron else 'webhook'} of {trigger.name} {news}"
    notify(trigger.owner_id, kind, f"{trigger.pk}{about}", title, text, run or trigger.get_absolute_url())


def advance(trigger_id: UUID | str) -> None:
    with transaction.atomic():
        if trigger := locked(trigger_id):
            start_next(trigger)


def start_next(trigger: Trigger) -> None:
    """Deliveries run one at a time, in their order. One that waits for a person or a service holds up no other."""
    open_runs = settle(trigger)
    if trigger.paused or trigger.cron or len(open_runs) >= OPEN_RUNS:
        return
    if any(run.status in Run.BUSY and not is_postponed(run) for run in open_runs):
        return
    if event := trigger.events.filter(state=Event.State.PENDING).last():
        start(trigger, event)


def start(trigger: Trigger, event: Event) -> None:
    """The event and its run are stored together, so that no event gets two runs, or none."""
    try:
        version = accepted_version(trigger)
        if not trigger.cron:
            event.taken = taken_from(trigger, event.payload)
            _refuse_loop(event)
        fields = replay_fields(version, arguments_for(trigger, version, event.taken))
    except Conflict as obstacle:
        return pause(trigger, str(obstacle))
    except Refused as refusal:
        return fail_unrun(trigger, event, str(refusal))
    fields["request"]["scope"] = event.scope
    event.run = Run.objects.create(
        owner_id=trigger.owner_id, due_at=lease_end(), **_on_its_terms(trigger, event, fields)
    )
    event.state = Event.State.STARTED
    event.save(update_fields=["state", "run", "taken", "rounds"])
    return submit(Queue.TRIGGER, work, str(trigger.pk), str(event.run_id), owner=trigger.owner_id)


def fail_unrun(trigger: Trigger, event: Event, reason: str) -> None:
    """A sender's odd events pause nothing, since those that fit should go on. A schedule's would all be alike."""
    event.state, event.error = Event.State.INVALID, reason
    event.save(update_fields=["state", "error"])
    if trigger.cron:
        return pause(trigger, f"Its arguments no longer fit the flow. {reason}")
    return tell(trigger, Notice.Kind.FAILURE, "could not use a delivery", reason, about="invalid")


@job
def work(trigger_id: str, run_id: str) -> None:
    worker.work(run_id, Queue.TRIGGER)
    advance(trigger_id)


def settle(trigger: Trigger) -> list[Run]:
    """Give the events whose runs have ended their outcome. Returns the runs that are still open."""
    started = list(trigger.events.filter(state=Event.State.STARTED).select_related("run").only(*OUTCOME).reverse())
    for event in started:
        if event.run is None:
            _end(event, Event.State.FAILED, "Its run was deleted before it ended.")
        elif event.run.status == Run.Status.SUCCEEDED:
            _end(event, Event.State.SUCCEEDED)
            _note_success(trigger, event.run)
        elif event.run.status in Run.ENDED:
            _end(event, Event.State.FAILED, event.run.error)
            _note_failure(trigger, event.run)
    return [event.run for event in started if event.run and event.state == Event.State.STARTED]


@receiver(retrying)
def _retry_on_todays_terms(run: Run, fields: dict[str, Any], **_: object) -> None:
    if not (terms := terms_of(run)):
        return
    trigger = locked(terms.id)
    if not (trigger and (event := trigger.events.filter(pk=terms.event).first())):
        fields["approve_writes"] = False  # that approval went with the trigger
        return
    if settle(trigger) and trigger.cron:
        raise Conflict("Another run of this schedule is open. Try again once that has ended.")
    version, used = accepted_version(trigger), run.request["use"]
    if version.pk != used["version_id"]:
        fields["request"] |= replay_fields(version, used["arguments"])["request"] | {ledger.FRESH_READS: True}
    _on_its_terms(trigger, event, fields).update(route=Run.Route.REPLAY, flow=version.flow.name)
    trigger.events.filter(pk=event.pk).update(state=Event.State.STARTED, run=fields["id"], error="")


def _on_its_terms(trigger: Trigger, event: Event, fields: dict[str, Any]) -> dict[str, Any]:
    terms = Terms(str(trigger.pk), event.pk, trigger.max_writes, trigger.skip_hours * trigger.skip_repeats)
    fields["request"][TRIGGER] = asdict(terms)
    fields.update(queue=Queue.TRIGGER, time_zone=trigger.time_zone, approve_writes=trigger.approve_writes)
    return fields


def _refuse_loop(event: Event) -> None:
    event.rounds = rounds_before(event)
    if event.rounds >= (limit := config().triggers.rounds):
        raise Conflict(
            f"Its own changes seem to set it off: {limit} deliveries in a row each followed from the run before. "
            "Add a condition that leaves those out."
        )


def _end(event: Event, state: Event.State, error: str = "") -> None:
    event.state, event.error = state, error
    event.save(update_fields=["state", "error"])


def _note_success(trigger: Trigger, run: Run) -> None:
    result = digest(canonical(run.result))
    wanted = {
        Trigger.Notify.ALWAYS.value: True,
        Trigger.Notify.NOT_EMPTY.value: not _is_empty(run.result),
        Trigger.Notify.CHANGED.value: result != trigger.result_digest,
    }
    if wanted.get(trigger.notify):
        about = str(run.pk) if trigger.notify == Trigger.Notify.CHANGED else result  # a change back is news too
        tell(trigger, Notice.Kind.RESULT, "has a result", run.answer, run, about)
    trigger.failures_in_a_row, trigger.result_digest = 0, result
    # A retry keeps the arguments of its first attempt, so what came since then has yet to be covered.
    if not run.source_id:
        trigger.succeeded_at = max(run.created_at, trigger.succeeded_at or run.created_at)
    trigger.save(update_fields=["failures_in_a_row", "result_digest", "succeeded_at"])


def _note_failure(trigger: Trigger, run: Run) -> None:
    if run.status == Run.Status.CANCELLED and not run.error.startswith(EXPIRED):  # then somebody meant to stop it
        return
    tell(trigger, Notice.Kind.FAILURE, "failed", run.error, run)
    trigger.failures_in_a_row += 1
    trigger.save(update_fields=["failures_in_a_row"])
    try:
        current_version(trigger)
        if trigger.failures_in_a_row >= config().triggers.failures:
            raise Conflict(f"{trigger.failures_in_a_row} runs in a row failed. The last: {run.error}")
    except Conflict as obstacle:
        if not trigger.paused:
            pause(trigger, str(obstacle))


def _is_empty(result: Json) -> bool:
    return all(map(_is_empty, result.values())) if isinstance(result, dict) else not result
