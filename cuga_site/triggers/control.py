"""What a user does with a trigger. The pages, REST and the command line all call these."""

import base64
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cache
from zoneinfo import available_timezones

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery
from django.utils import timezone

from agent.config import config
from agent.encryption import encrypt
from agent.errors import Conflict, Refused
from agent.models import Run
from agent.models.deletion import DELETED_MEANWHILE, DeletedMeanwhile, delete_row
from agent.models.runs import current_zone
from agent.values import Json, preview
from cuga_site.accounts.models import hashed, new_secret
from cuga_site.runs.cancel import cancel_run
from cuga_site.runs.start import check_runnable, start_flow
from cuga_site.triggers import running
from cuga_site.triggers.arguments import arguments_for, check_arguments, is_wanted, taken_from
from cuga_site.triggers.cron import next_times
from cuga_site.triggers.models import Event, Trigger
from flows.models import FlowVersion, SavedFlow

time_zones = cache(available_timezones)


def triggers_of(user: User) -> QuerySet[Trigger]:
    return with_last_run(user.triggers.select_related("version__flow__current", "approved"))


def with_last_run(triggers: QuerySet[Trigger]) -> QuerySet[Trigger]:
    last = Event.objects.filter(trigger=OuterRef("pk"), run__isnull=False).order_by("-pk")[:1]
    columns = {"last_run": "run", "last_status": "run__status", "last_at": "run__created_at"}
    return triggers.annotate(**{name: Subquery(last.values(column)) for name, column in columns.items()})


def create(user: User, flow: SavedFlow, webhook: bool = False, **choices: Json) -> Trigger:
    if webhook == bool(choices.get("cron")):
        raise Refused("Give either `cron`, for a schedule, or `webhook: true`.")
    if user.triggers.count() >= (limit := config().triggers.per_user):
        raise Refused(f"You have {limit:,} triggers (triggers.per_user). Delete some first.")
    check_runnable(flow)
    defaults = {"time_zone": current_zone(), "max_writes": config().limits.always_allow_writes}
    trigger = Trigger(owner=user, flow_name=flow.name, version=flow.version, **defaults)
    if webhook:
        _give_address(trigger)
    _apply(trigger, flow.version, **choices)
    trigger.save(force_insert=True)
    return trigger


def change(trigger: Trigger, **choices: Json) -> None:
    """An approval is for the code that the user has accepted, and never for what a teammate has made of it since."""
    with _locked(trigger) as held:
        if "cron" in choices and bool(choices["cron"]) != bool(held.cron):
            raise Refused("A schedule cannot become a webhook, nor the other way round. Make a new trigger.")
        _apply(held, version_to_edit(held), **choices)
        held.save()


def version_to_edit(trigger: Trigger) -> FlowVersion:
    if trigger.version is None:
        raise Conflict(f"The flow {trigger.name} has been deleted.")
    flow = trigger.version.flow
    return flow.version if flow.owner_id == trigger.owner_id else trigger.version


def pause(trigger: Trigger) -> None:
    Trigger.objects.filter(pk=trigger.pk, paused="").update(paused="It was paused by hand.", next_at=None)


def resume(trigger: Trigger, version: int | None = None, discard: bool = False) -> None:
    """`version` accepts a teammate's changed flow. With `discard`, the deliveries that came meanwhile do not run."""
    with _locked(trigger) as held:
        if (current := running.current_version(held)).number == version:
            held.version = current
        check_arguments(held, running.accepted_version(held))
        if discard:
            held.events.filter(state=Event.State.PENDING).update(state=Event.State.IGNORED, error="You discarded it.")
        held.events.filter(rounds__gt=0).update(rounds=0)
        held.paused, held.failures_in_a_row = "", 0
        held.next_at = held.next_at or _next_at(held)
        if held.cron and (held_up := held.events.filter(state=Event.State.PENDING).first()):
            held.next_at = held_up.created_at  # the tick that met the obstacle is made up for
            held_up.delete()
        held.save()


def renew(trigger: Trigger) -> None:
    with _locked(trigger) as held:
        if held.cron:
            raise Refused("A schedule has no address.")
        _give_address(held)
        held.save()


def delete(trigger: Trigger) -> None:
    """Its open runs are stopped. All its runs stay on record."""
    pause(trigger)
    for event in trigger.events.filter(state=Event.State.STARTED, run__isnull=False).select_related("run"):
        with suppress(Conflict):
            cancel_run(event.run, "You deleted the run's trigger.")  # type: ignore[arg-type]
    delete_row(trigger)


def try_out(trigger: Trigger, payload: Json = None) -> Run:
    """A dry run with the arguments that a real one would get."""
    version = running.accepted_version(trigger)
    if not is_wanted(trigger, payload):
        raise Refused("The condition is not met, so this delivery would be left out.")
    arguments = arguments_for(trigger, version, taken_from(trigger, payload))
    return start_flow(trigger.owner, version.flow, arguments, dry=True, time_zone=trigger.time_zone)


def run_delivery(trigger: Trigger, event_id: int) -> None:
    """For one that has had no run, after the trigger was mended. The condition is not asked again."""
    with _locked(trigger) as held:
        unrun = held.events.filter(pk=event_id, state__in=[Event.State.INVALID, Event.State.IGNORED])
        if not unrun.filter(body__gt="").update(state=Event.State.PENDING, error=""):
            raise Conflict("Only a delivery that has had no run, and still has its payload, can be run.")


def new_signing_secret() -> str:
    """In the form of Standard Webhooks, which other senders take as any text."""
    return f"whsec_{base64.b64encode(secrets.token_bytes(24)).decode()}"


@contextmanager
def _locked(trigger: Trigger) -> Iterator[Trigger]:
    with transaction.atomic():
        if not (held := running.locked(trigger.pk)):
            raise DeletedMeanwhile(DELETED_MEANWHILE)
        yield held


def _apply(
    trigger: Trigger,
    version: FlowVersion,
    approve_writes: bool | None = None,
    secret: str | None = None,
    **choices: Json,
) -> None:
    before = trigger.cron, trigger.time_zone
    vars(trigger).update(choices)
    trigger.cron = " ".join(trigger.cron.split())
    if approve_writes is not None:
        trigger.approved = version if approve_writes else None
    if secret is not None:
        trigger.encrypted_secret = secret and encrypt(secret)
    if trigger.time_zone not in time_zones():
        raise Refused(f"{preview(trigger.time_zone, 80)} is no time zone. Give one such as Europe/Paris.")
    if not trigger.cron and not trigger.address_hash:
        raise Refused("Say when the schedule should run.")
    if trigger.cron and (trigger.from_payload or trigger.condition or trigger.encrypted_secret):
        raise Refused("A schedule gets no payload, so it takes no `from_payload`, `condition` or `secret`.")
    check_arguments(trigger, version)
    if before != (trigger.cron, trigger.time_zone):
        next_at = _next_at(trigger)  # which refuses a wrong schedule, paused or not
        trigger.next_at = None if trigger.paused else next_at


def _next_at(trigger: Trigger) -> datetime | None:
    return next_times(trigger.cron, trigger.time_zone, timezone.now())[0] if trigger.cron else None


def _give_address(trigger: Trigger) -> None:
    address = new_secret()
    trigger.address_hash, trigger.encrypted_address = hashed(address), encrypt(address)
