"""A flow that runs by itself, and the ticks and deliveries that set it off. Each of those gets an ordinary run."""

import json
import uuid

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from agent.encryption import decrypt
from agent.models import Run
from agent.models.fields import ExactJSONField
from agent.runs.unattended import SCOPE
from agent.values import Json
from cuga_site.triggers.cron import in_words
from flows.models import FlowVersion

MOST_SKIP_HOURS = 24 * 366
KEPT_PAYLOADS = 20  # of a webhook's latest deliveries, besides those that wait or went wrong


class Trigger(models.Model):
    class Notify(models.TextChoices):
        NEVER = "never", "Never"
        ALWAYS = "always", "After each run"
        NOT_EMPTY = "not_empty", "When it is not empty"
        CHANGED = "changed", "When it has changed"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="triggers")
    flow_name = models.CharField("flow", max_length=80, help_text="As it was last known.")
    version = models.ForeignKey(FlowVersion, models.SET_NULL, null=True, related_name="+", help_text="As accepted.")
    arguments = ExactJSONField(default=dict, blank=True, help_text="A date such as “yesterday” is counted at each run.")
    last_success = models.CharField(
        max_length=200, blank=True, help_text="The parameter that takes the time of the last run that succeeded."
    )
    time_zone = models.CharField(max_length=64)

    cron = models.CharField(max_length=200, blank=True, help_text="Five fields. A webhook has none.")
    next_at = models.DateTimeField("next run", null=True, blank=True, db_index=True)
    missed_at = models.DateTimeField(null=True, blank=True, help_text="The last time that was reported as missed.")

    address_hash = models.CharField(max_length=64, blank=True, db_index=True)
    encrypted_address = models.TextField(blank=True)
    encrypted_secret = models.TextField(blank=True, help_text="With one, each delivery has to be signed.")
    from_payload = ExactJSONField(default=dict, blank=True, help_text="A JMESPath expression for each parameter.")
    condition = models.TextField(blank=True, help_text="A JMESPath expression. Deliveries that fail it are left out.")
    refusal = models.TextField(blank=True, help_text="Why the last delivery was turned away, if it was.")

    approved = models.ForeignKey(
        FlowVersion, models.SET_NULL, null=True, blank=True, related_name="+", help_text="It may write without asking."
    )
    max_writes = models.PositiveIntegerField(help_text="The writes in one run that need no approval.")
    skip_repeats = models.BooleanField(default=False, help_text="Leave out a write that was made to the same record.")
    skip_hours = models.FloatField(default=24 * 30, help_text="How long a write counts as a repeat.")
    notify = models.CharField(max_length=10, choices=Notify, default=Notify.NEVER, help_text="When to send the result.")

    paused = models.TextField(blank=True, help_text="Why it does not run.")
    failures_in_a_row = models.PositiveIntegerField(default=0)
    succeeded_at = models.DateTimeField(null=True, blank=True, help_text="When the last run that succeeded began.")
    result_digest = models.CharField(max_length=16, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return f"{self.name}, {self.when[0].lower()}{self.when[1:]}"

    def get_absolute_url(self) -> str:
        return reverse("trigger", args=[self.pk])

    @property
    def name(self) -> str:
        return self.version.flow.name if self.version else self.flow_name

    @property
    def when(self) -> str:
        return f"{in_words(self.cron)} ({self.time_zone})" if self.cron else "On a webhook"

    @property
    def path(self) -> str | None:
        address = decrypt(self.encrypted_address)
        return address and reverse("webhook", args=[address])

    @property
    def approve_writes(self) -> bool:
        """Whether the approval holds for the code that the flow now has."""
        return bool(self.approved and self.version and self.approved.has_code_of(self.version.flow.version))


class Event(models.Model):
    """A tick of a schedule, or a delivery to a webhook."""

    class State(models.TextChoices):
        PENDING = "pending"
        STARTED = "started"  # its run is under way, or waits
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        IGNORED = "ignored"  # by the condition, or by its owner
        INVALID = "invalid"  # it gives no arguments for the flow

    trigger = models.ForeignKey(Trigger, models.CASCADE, related_name="events", db_index=False)
    key = models.CharField(max_length=64, help_text="The tick's time, or a hash of the delivery's id.")
    body = models.TextField(blank=True, help_text="A delivery's JSON, for as long as it is kept.")
    taken = ExactJSONField(default=dict, help_text="The arguments that the payload gave.")
    state = models.CharField(max_length=10, choices=State, default=State.PENDING)
    error = models.TextField(blank=True)
    run = models.ForeignKey(Run, models.SET_NULL, null=True, blank=True, related_name="+")
    rounds = models.PositiveIntegerField(default=0, help_text="Events in a row that a trigger's writes led to.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]
        constraints = [models.UniqueConstraint(fields=["trigger", "key"], name="one_event_per_key")]
        indexes = [models.Index(fields=["state", "trigger"]), models.Index(fields=["trigger", "-id"])]

    def __str__(self) -> str:
        return f"event {self.pk}"

    @property
    def payload(self) -> Json:
        return json.loads(self.body or "null")

    @property
    def scope(self) -> str:
        """In the ledger, which keeps what an attempt wrote for the next one."""
        return f"{SCOPE}{self.trigger_id}:{self.pk}"
