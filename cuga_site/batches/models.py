"""A flow run over the rows of a table. Each row gets a run of its own, and so the journal's guarantees."""

import uuid

from django.conf import settings
from django.db import models
from django.utils import timezone

from agent.models import Run
from agent.models.fields import ExactJSONField
from flows.models import FlowVersion

RESULT_COLUMNS = ("batch_line", "batch_status", "batch_result", "batch_error", "batch_row")


class Batch(models.Model):
    class Status(models.TextChoices):
        READING = "reading"
        PREVIEW = "preview"  # it waits for its approval
        RUNNING = "running"
        PAUSED = "paused"  # a service asked us to slow down
        STOPPED = "stopped"
        FINISHED = "finished"

    ACTIVE = (Status.RUNNING, Status.PAUSED)

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="batches")
    flow = models.CharField(max_length=80)
    version = models.ForeignKey(FlowVersion, models.SET_NULL, null=True, related_name="+", help_text="As previewed.")
    file_name = models.CharField(max_length=255)
    columns = ExactJSONField(default=list)
    parameters = ExactJSONField(default=dict, help_text="The column of each parameter, or null for its default.")
    reading = ExactJSONField(default=dict, help_text="The sheet, its first rows, and the rows that were left out.")
    preview = ExactJSONField(default=list, help_text="[{line, arguments, result, writes, error}] from dry runs.")

    status = models.CharField(max_length=10, choices=Status, default=Status.READING)
    reason = models.TextField(blank=True, help_text="Why it is paused or stopped.")
    rows_at_once = models.PositiveSmallIntegerField(default=1, help_text="The most rows that run side by side.")
    pace = models.PositiveSmallIntegerField(default=1, help_text="How many do now: fewer after an HTTP 429.")
    failures_in_a_row = models.PositiveSmallIntegerField(default=0)
    pauses_in_a_row = models.PositiveSmallIntegerField(default=0)
    lease = models.UUIDField(null=True, blank=True)
    due_at = models.DateTimeField(null=True, blank=True, db_index=True, help_text="When the lease or the pause ends.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-created_at"]
        verbose_name_plural = "batches"

    def __str__(self) -> str:
        return f"{self.flow} over {self.file_name}"

    @property
    def scope(self) -> str:
        """What its rows' scopes start with."""
        return f"batch:{self.pk}:"

    @property
    def counts(self) -> dict[str, int]:
        """The number of rows in each state."""
        found = self.rows.order_by().values_list("state").annotate(models.Count("pk"))
        return dict.fromkeys(Row.State.values, 0) | dict(found)


class Upload(models.Model):
    """The file, kept until the batch starts, so that it can be read in another way."""

    batch = models.OneToOneField(Batch, models.CASCADE, primary_key=True)
    content = models.TextField(help_text="In base64.")

    def __str__(self) -> str:
        return self.batch.file_name


class Row(models.Model):
    class State(models.TextChoices):
        PENDING = "pending"
        STARTED = "started"  # its run is under way, or waits for a person
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        INVALID = "invalid"  # its cells are no arguments of the flow
        UNKNOWN = "unknown"  # a write may have taken effect, so a person has to say before it goes on

    TROUBLED = (State.FAILED, State.INVALID, State.UNKNOWN)

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="rows", db_index=False)
    line = models.PositiveIntegerField()
    cells = ExactJSONField(help_text="In the order of the batch's columns.")
    arguments = ExactJSONField(null=True, blank=True)
    state = models.CharField(max_length=10, choices=State, default=State.PENDING)
    run = models.ForeignKey(Run, models.SET_NULL, null=True, blank=True, related_name="+")
    result = ExactJSONField(null=True, blank=True)
    error = models.TextField(blank=True)
    inherited_scope = models.CharField(max_length=80, blank=True, help_text="Of the row whose results were uploaded.")

    class Meta:
        ordering = ["line"]
        constraints = [models.UniqueConstraint(fields=["batch", "line"], name="one_row_per_line")]
        indexes = [models.Index(fields=["batch", "state", "line"])]

    def __str__(self) -> str:
        return f"line {self.line}"

    @property
    def scope(self) -> str:
        """In the ledger, which keeps what an attempt wrote for the next one."""
        return self.inherited_scope or f"{self.batch.scope}{self.line}"
