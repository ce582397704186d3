import uuid
from typing import Any

from django.conf import settings
from django.db import models
from django.utils import timezone

from agent.models.fields import ExactJSONField
from agent.models.runs import Run


def unless_scope_is_wider(collector: Any, field: Any, writes: Any, using: str) -> None:
    """A write goes with its run, unless a further attempt has to know of it."""
    own = models.Q(scope__startswith=Write.RUN_SCOPE)
    models.CASCADE(collector, field, writes.filter(own), using)
    models.SET_NULL(collector, field, writes.exclude(own), using)


class WriteQuerySet(models.QuerySet["Write"]):
    def perhaps_made(self) -> "WriteQuerySet":
        """Those that took effect, and those whose outcome is unknown."""
        return self.exclude(state=Write.State.FAILED)


class Write(models.Model):
    """A line of the ledger: one call that was sent to change something."""

    class State(models.TextChoices):
        OPEN = "open", "unknown"
        DONE = "done", "took effect"
        FAILED = "failed", "failed"
        ASSUMED = "assumed", "took effect, as a person said"

    MADE = (State.DONE, State.ASSUMED)
    RUN_SCOPE = "run:"

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False)
    run = models.ForeignKey(Run, unless_scope_is_wider, null=True, related_name="writes", db_index=False)
    step = models.PositiveIntegerField(help_text="The number of the run's step that sent it.")
    scope = models.CharField(max_length=80, db_index=True, help_text="Within this, it is made at most once.")
    tool = models.CharField(max_length=200)
    arguments = ExactJSONField()
    record = models.TextField(blank=True, help_text="The arguments that say which record it touches.")
    key = models.UUIDField(default=uuid.uuid4, help_text="Its idempotency key.")
    approval = models.CharField(max_length=20, help_text="How the run's owner allowed it.")
    origin = models.CharField(max_length=100, blank=True, help_text="The flow and version that made it.")
    state = models.CharField("outcome", max_length=10, choices=State, default=State.OPEN)
    reply = ExactJSONField(null=True, blank=True)
    error = models.TextField(blank=True)
    reads = ExactJSONField(default=list, blank=True, help_text="The calls that led to it, kept for a further attempt.")
    created_at = models.DateTimeField(default=timezone.now)

    objects = WriteQuerySet.as_manager()

    class Meta:
        default_permissions = ("view",)
        constraints = [models.UniqueConstraint(fields=["run", "step"], name="one_write_per_step")]
        indexes = [models.Index(fields=["owner", "-created_at"]), models.Index(fields=["-created_at"])]

    def __str__(self) -> str:
        return f"{self.tool}, {self.get_state_display()}"
