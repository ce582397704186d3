import re
from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import models
from django.utils import timezone

from agent.models import Run
from agent.runs.assignment import STAGES
from agent.values import digest, shorten
from memory.models.namespaces import Namespace
from memory.models.trajectories import Outcome, Trajectory

LONGEST_TEXT = 1000
MAX_TOOLS = 20


def fingerprint(content: str) -> str:
    """Equal for texts that differ only in spacing, a first capital and a full stop. Other capitals may be the point."""
    plain = re.sub(r"\s+", " ", content).strip().rstrip(".!")
    return digest(plain[:1].lower() + plain[1:])


class Guideline(models.Model):
    class Category(models.TextChoices):
        STRATEGY = "strategy"
        RECOVERY = "recovery"
        OPTIMIZATION = "optimization"
        PREFERENCE = "preference"  # a person's own words, and never something learned

    class Status(models.TextChoices):
        ACTIVE = "active"
        PENDING = "pending"  # until someone who may change its namespace approves it
        DISABLED = "disabled"
        SUPERSEDED = "superseded"
        RETIRED = "retired"  # it went with failure

    namespace = models.ForeignKey(Namespace, models.CASCADE, related_name="guidelines")
    content = models.TextField(max_length=LONGEST_TEXT, help_text="What the model is told.")
    trigger = models.TextField(max_length=LONGEST_TEXT, blank=True, help_text="The kind of task that it is for.")
    rationale = models.TextField(max_length=LONGEST_TEXT, blank=True)
    category = models.CharField(max_length=12, choices=Category, default=Category.STRATEGY)
    stage = models.CharField(
        max_length=20, choices=[(stage, stage) for stage in STAGES], blank=True, help_text="Empty means every stage."
    )
    tools = models.JSONField(default=list, blank=True, help_text="It is recalled only where one of these exists.")
    status = models.CharField(max_length=10, choices=Status, default=Status.ACTIVE)
    pinned = models.BooleanField(default=False, help_text="Comes first, and is never retired or superseded.")

    learned = models.BooleanField(default=False, help_text="No person has written or edited it.")
    subject = models.CharField(max_length=16, blank=True, help_text="Equal for fixes of the same mistake.")
    sources = models.ManyToManyField(Trajectory, blank=True, related_name="guidelines")
    support = models.PositiveIntegerField(default=1, help_text="How often it was found independently.")
    superseded_by = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="supersedes")
    metadata = models.JSONField(default=dict, blank=True, help_text="Whatever else an Evolve client gave.")
    entity_id = models.CharField(max_length=100, blank=True, help_text="Its id in Evolve, if that learned it.")

    revision = models.PositiveIntegerField(default=0)
    fingerprint = models.CharField(max_length=16)
    indexed_with = models.CharField(max_length=300, blank=True, db_index=True, help_text="Empty until it is indexed.")
    created_at = models.DateTimeField(default=timezone.now)
    on_trial_since = models.DateTimeField(default=timezone.now, help_text="Earlier uses do not count against it.")
    accessed_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-pk"]
        indexes = [
            models.Index(fields=["namespace", "fingerprint"]),
            models.Index(fields=["namespace", "subject"]),
            models.Index(fields=["namespace", "category"], name="guideline_category"),
        ]

    def __str__(self) -> str:
        return shorten(self.content, 80)

    def save(self, *args: Any, **kwargs: Any) -> None:
        """Any change is a new revision, which the index has yet to see. One that was deleted stays deleted."""
        kwargs["force_update"] = not self._state.adding
        self.fingerprint, self.indexed_with, self.revision = fingerprint(self.content), "", self.revision + 1
        super().save(*args, **kwargs)

    @property
    def triggers(self) -> list[str]:
        """One for each kind of task that it is for. Without any, it is for the tasks that read like its content."""
        return [line for line in self.trigger.splitlines() if line.strip()] or [" ".join(self.content.split())]

    def clean(self) -> None:
        if long := [name for name in ("content", "trigger", "rationale") if len(getattr(self, name)) > LONGEST_TEXT]:
            raise ValidationError({long[0]: f"It has more than {LONGEST_TEXT:,} characters."})
        names = isinstance(self.tools, list) and all(isinstance(tool, str) for tool in self.tools)
        if not names or len(self.tools) > MAX_TOOLS:
            raise ValidationError({"tools": f"Give a list of at most {MAX_TOOLS} names."})
        if not isinstance(self.metadata, dict):
            raise ValidationError({"metadata": "It should be an object."})


class Rivalry(models.Model):
    """Two guidelines that seem to conflict. No prompt gets both, unless their owner says that both hold."""

    first = models.ForeignKey(Guideline, models.CASCADE, related_name="+", help_text="The one with the lower id.")
    second = models.ForeignKey(Guideline, models.CASCADE, related_name="+")
    both_hold = models.BooleanField(default=False)

    class Meta:
        ordering = ["-pk"]
        constraints = [models.UniqueConstraint(fields=["first", "second"], name="one_rivalry_per_pair")]

    def __str__(self) -> str:
        return f"{self.first_id} or {self.second_id}"

    @staticmethod
    def note(pairs: Iterable[tuple[int, int]]) -> None:
        rows = [Rivalry(first_id=min(pair), second_id=max(pair)) for pair in pairs]
        Rivalry.objects.bulk_create(rows, ignore_conflicts=True)


class Use(models.Model):
    """A guideline stood in a run's prompt, and this is how the run ended."""

    guideline = models.ForeignKey(Guideline, models.CASCADE, related_name="uses")
    content = models.TextField(blank=True, help_text="As the run was told it.")
    merged_into = models.ForeignKey(
        Guideline, models.SET_NULL, null=True, blank=True, related_name="+", help_text="The one that it now counts for."
    )
    run = models.ForeignKey(Run, models.SET_NULL, null=True, blank=True, related_name="guideline_uses")
    trajectory = models.ForeignKey(Trajectory, models.SET_NULL, null=True, blank=True, related_name="uses")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+")
    outcome = models.CharField(max_length=10, choices=Outcome)
    rating = models.CharField(max_length=4, choices=Trajectory.Rating, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"{self.guideline_id}: {self.outcome}"
