import uuid

from django.db import models
from django.utils import timezone

from agent.models import Run
from agent.models.fields import ExactJSONField
from agent.values import shorten
from memory.models.namespaces import Namespace


class Outcome(models.TextChoices):
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    UNKNOWN = "unknown"  # nobody said, or the run was stopped, or a service was down


class Trajectory(models.Model):
    """How a task went, as OpenAI chat messages."""

    class State(models.TextChoices):
        OPEN = "open"  # its run is still going
        QUEUED = "queued"
        ANALYSED = "analysed"
        SKIPPED = "skipped"

    class Rating(models.TextChoices):
        UP = "up"
        DOWN = "down"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    namespace = models.ForeignKey(Namespace, models.CASCADE, related_name="trajectories")
    run = models.OneToOneField(Run, models.SET_NULL, null=True, blank=True, related_name="trajectory")
    task = models.TextField(blank=True)
    messages = ExactJSONField(default=list, blank=True)
    metadata = ExactJSONField(default=dict, blank=True, help_text="Whatever else an import or a client gave.")
    digest = models.CharField(max_length=16, blank=True, help_text="Tells an import what it has brought before.")
    recalled = models.JSONField(default=list, blank=True, help_text="The ids of the guidelines in its prompts.")
    outcome = models.CharField(max_length=10, choices=Outcome, default=Outcome.UNKNOWN)
    rating = models.CharField(max_length=4, choices=Rating, blank=True)

    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    analysis = models.TextField(blank=True, help_text="What came of it, or why nothing did.")
    attempts = models.PositiveSmallIntegerField(default=0)
    due_at = models.DateTimeField(null=True, blank=True, help_text="When a worker may next take it.")
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        ordering = ["-created_at"]
        verbose_name_plural = "trajectories"
        indexes = [models.Index(fields=["state", "due_at"])]
        constraints = [
            models.UniqueConstraint(
                fields=["namespace", "digest"], condition=~models.Q(digest=""), name="one_trajectory_per_digest"
            )
        ]

    def __str__(self) -> str:
        return shorten(self.task, 80) or str(self.pk)

    @property
    def verdict(self) -> str:
        """The outcome, unless the user says otherwise."""
        return verdict(self.outcome, self.rating)


class Precedent(models.Model):
    """The code of a run that succeeded, to show the model for a like task."""

    trajectory = models.OneToOneField(Trajectory, models.CASCADE, related_name="precedent")
    task = models.TextField(blank=True, help_text="Empty while the code does no whole task, as after a follow-up.")
    program = models.TextField()
    functions = models.JSONField(default=list, help_text="The tools and flows that it calls.")
    rules = models.JSONField(default=list, help_text="The fingerprints of the people's guidelines that it follows.")
    model = models.CharField(max_length=300, blank=True)
    vector = models.BinaryField(default=bytes)
    times_used = models.PositiveIntegerField(default=0)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return shorten(self.task, 80)


def verdict(outcome: str, rating: str) -> str:
    return {"up": Outcome.SUCCEEDED.value, "down": Outcome.FAILED.value}.get(rating, outcome)
