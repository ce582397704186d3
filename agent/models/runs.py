"""A run, and the steps that journal it."""

import secrets
import uuid
from datetime import date, datetime
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db import models
from django.utils import timezone

from agent.background import Queue
from agent.clock import Moment
from agent.config import config
from agent.models.deletion import still_there
from agent.models.fields import ExactJSONField
from agent.values import shorten


def current_instant() -> datetime:
    fixed = config().clock.fixed_at
    if fixed is None:
        return timezone.now()
    return fixed if fixed.tzinfo else fixed.replace(tzinfo=ZoneInfo(current_zone()))


def current_zone() -> str:
    return config().clock.time_zone or settings.TIME_ZONE


def current_day() -> date:
    return current_instant().astimezone(ZoneInfo(current_zone())).date()


def new_seed() -> int:
    return secrets.randbits(31)


def current_moment() -> Moment:
    return Moment(current_instant(), current_zone(), new_seed())


class Conversation(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="conversations")
    title = models.CharField(max_length=120)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-updated_at"]

    def __str__(self) -> str:
        return self.title


class Run(models.Model):
    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        WAITING = "waiting"
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        CANCELLED = "cancelled"

    class Route(models.TextChoices):
        AGENT = "agent"
        REPLAY = "replay"
        SAVE = "save"

    BUSY = (Status.QUEUED, Status.RUNNING)
    BROKEN_OFF = (Status.FAILED, Status.CANCELLED)
    ENDED = (Status.SUCCEEDED, *BROKEN_OFF)

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="runs")
    conversation = models.ForeignKey(Conversation, models.SET_NULL, null=True, blank=True, related_name="runs")
    source = models.ForeignKey(
        "self", models.SET_NULL, null=True, blank=True, related_name="sequels", help_text="The run saved or redone."
    )
    task = models.TextField()
    request = ExactJSONField(default=dict, blank=True, help_text="What was asked beyond the task.")
    approve_writes = models.BooleanField(default=False)
    dry = models.BooleanField(default=False, help_text="Writes are recorded and not made.")

    instant = models.DateTimeField(default=current_instant)
    time_zone = models.CharField(max_length=64, default=current_zone)
    seed = models.IntegerField(default=new_seed)

    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED)
    route = models.CharField(max_length=10, choices=Route, default=Route.AGENT)
    question = ExactJSONField(null=True, blank=True)
    answer = models.TextField(blank=True)
    result = ExactJSONField(null=True, blank=True)
    error = models.TextField(blank=True)
    details = ExactJSONField(default=dict, blank=True, help_text="What the chat shows beside the answer.")
    # No foreign key, since flows lie above the agent.
    flow = models.CharField(max_length=80, blank=True)
    flow_version_id = models.BigIntegerField(null=True, blank=True, db_index=True)
    arguments = ExactJSONField(null=True, blank=True)

    model_calls = models.PositiveIntegerField(default=0)
    tokens = models.PositiveIntegerField(default=0)
    model_seconds = models.FloatField(default=0)
    seconds = models.FloatField(default=0, help_text="Working time, without waits for a person.")

    queue = models.CharField(max_length=10, default=Queue.REPLAY.value)
    lease = models.UUIDField(null=True, blank=True)
    due_at = models.DateTimeField(null=True, blank=True, help_text="When the lease, the wake-up or the question ends.")
    recoveries = models.PositiveSmallIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True, blank=True)

    held_steps: "list[Step] | None" = None  # of a run that began in memory, whose worker knows all of them

    class Meta:
        ordering = ["-created_at"]
        indexes = [
            models.Index(fields=["owner", "-created_at"]),
            models.Index(fields=["-created_at"]),
            models.Index(fields=["due_at"], condition=models.Q(due_at__isnull=False), name="run_due"),
        ]

    def __str__(self) -> str:
        return shorten(self.task, 80)

    @property
    def moment(self) -> Moment:
        return Moment(self.instant, self.time_zone, self.seed)

    @property
    def journal(self) -> "list[Step]":
        return list(self.steps.all()) if self.held_steps is None else self.held_steps


class Step(models.Model):
    class Kind(models.TextChoices):
        DECISION = "decision"  # anything that might come out differently when the run resumes
        MODEL = "model"
        CODE = "code"
        CALL = "call"
        PREVIEW = "preview"  # a read that was made ahead of its turn, to list the writes for an approval
        QUESTION = "question"
        NOTE = "note"

    class State(models.TextChoices):
        OPEN = "open"  # a running block, an unanswered question, or a write's intent
        DONE = "done"
        FAILED = "failed"
        DRY = "dry"  # the reply is a stand-in
        REPEATED = "repeated"  # the reply is that of the same write, made earlier
        ASSUMED = "assumed"  # no reply came, and a person said that the write took effect

    run = models.ForeignKey(Run, models.CASCADE, related_name="steps", db_index=False)
    number = models.PositiveIntegerField()
    kind = models.CharField(max_length=10, choices=Kind)
    name = models.CharField(max_length=200)
    state = models.CharField(max_length=10, choices=State, default=State.DONE)
    input = ExactJSONField(null=True, blank=True)
    output = ExactJSONField(null=True, blank=True)
    preview = models.TextField(blank=True, help_text="A glimpse of a call's reply, which may be large.")
    abridged = models.BooleanField(default=False, help_text="The output is only a digest of the reply.")
    line = models.PositiveIntegerField(null=True, blank=True, help_text="Where in its code a call was made.")
    error = models.TextField(blank=True)
    writes = models.BooleanField(default=False)
    seconds = models.FloatField(default=0)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="one_step_per_number")]

    def __str__(self) -> str:
        return f"{self.number}. {self.kind} {self.name}"


def stored_run(run_id: uuid.UUID | str) -> Run:
    """With its owner."""
    return still_there(Run.objects.select_related("owner").filter(pk=run_id))
