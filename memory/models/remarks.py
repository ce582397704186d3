from django.db import models
from django.utils import timezone

from agent.models import Run
from agent.values import shorten
from memory.models.guidelines import Guideline
from memory.models.namespaces import Namespace


class Remark(models.Model):
    """What a user said of a run: their next message, or their reason for a thumb down or for declining a write."""

    class Kind(models.TextChoices):
        UNREAD = ""
        RULE = "rule"  # it holds for other tasks too
        FIX = "fix"  # it mends this task only
        MORE = "more"  # it builds on an answer that was right
        OTHER = "other"
        UNCLEAR = "unclear"  # the model did not say

    HARMLESS = (Kind.MORE, Kind.OTHER)  # after any other, the run counts as corrected

    namespace = models.ForeignKey(Namespace, models.CASCADE, related_name="remarks")
    about = models.ForeignKey(Run, models.CASCADE, null=True, blank=True, related_name="remarks")
    answer = models.OneToOneField(Run, models.CASCADE, null=True, blank=True, related_name="remark")
    text = models.TextField()
    kind = models.CharField(max_length=10, choices=Kind, blank=True)
    guideline = models.ForeignKey(Guideline, models.SET_NULL, null=True, blank=True, related_name="remarks")
    attempts = models.PositiveSmallIntegerField(default=0)
    due_at = models.DateTimeField(null=True, blank=True, db_index=True, help_text="When a worker may next read it.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return shorten(self.text, 80)

    @property
    def run(self) -> Run | None:
        """The run on whose card it shows."""
        return self.answer or self.about
