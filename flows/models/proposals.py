"""Flows that a user's repeated runs suggest."""

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

from agent.models import Run
from agent.models.fields import ExactJSONField
from flows.models.flows import SavedFlow


class ProposalQuerySet(models.QuerySet["Proposal"]):
    def open(self) -> "ProposalQuerySet":
        """Those that still have their runs, and are neither dismissed nor saved. Each has what it would have saved."""
        saves = Run.objects.filter(route=Run.Route.SAVE, source__solution__proposal=models.OuterRef("pk"))
        twins = SavedFlow.objects.filter(
            owner=models.OuterRef("owner"), current__fingerprint=models.OuterRef("fingerprint")
        )
        unsaved = self.exclude(models.Exists(saves.exclude(status__in=Run.BROKEN_OFF))).exclude(models.Exists(twins))
        later = models.Q(solutions__is_first=False)
        counted = unsaved.filter(dismissed=False).annotate(
            count=models.Count("solutions"),
            seconds=models.Sum("solutions__run__seconds", filter=later, default=0),
            tokens=models.Sum("solutions__run__tokens", filter=later, default=0),
        )
        return counted.filter(count__gt=1).order_by("-updated_at")

    def of(self, user: User) -> "ProposalQuerySet":
        return self.filter(owner=user).open()


class Proposal(models.Model):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="proposals", db_index=False)
    shape = models.CharField(max_length=16)
    fingerprint = models.CharField(max_length=16, help_text="Of the function that its runs give.")
    patterns = ExactJSONField(default=list)
    examples = ExactJSONField(default=list, help_text="The ids of the runs that it was verified on, oldest first.")
    writes = models.BooleanField(default=False)
    dismissed = models.BooleanField(default=False)
    updated_at = models.DateTimeField(default=timezone.now)

    objects = ProposalQuerySet.as_manager()

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["owner", "shape"])]

    def __str__(self) -> str:
        return self.patterns[0] if self.patterns else "A dismissed proposal"


class Solution(models.Model):
    """A run that could become a flow, filed under the shape of its program so that its like is found at once."""

    run = models.OneToOneField(Run, models.CASCADE, related_name="solution")
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False)
    shape = models.CharField(max_length=16)
    proposal = models.ForeignKey(Proposal, models.SET_NULL, null=True, related_name="solutions")
    is_first = models.BooleanField(default=False, help_text="Of its proposal's runs, the one that no flow saves.")

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["owner", "shape", "-id"])]

    def __str__(self) -> str:
        return str(self.run)
