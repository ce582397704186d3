"""What each user has said about matches, and the record of changes that keeps every process's index current."""

import uuid

from django.conf import settings
from django.db import models, transaction
from django.db.models.signals import m2m_changed, post_delete, post_save
from django.dispatch import receiver
from django.utils import timezone

from agent.models.fields import ExactJSONField
from agent.values import shorten
from flows.models.flows import FlowVersion, SavedFlow


class Wording(models.Model):
    """A task for which one user accepted or declined a flow. It changes nothing for anyone else."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="wordings")
    flow = models.ForeignKey(SavedFlow, models.CASCADE, related_name="wordings")
    version = models.ForeignKey(FlowVersion, models.CASCADE, related_name="+")
    accepted = models.BooleanField()
    task = models.TextField()
    arguments = ExactJSONField(default=dict)
    today = models.DateField()
    pattern = models.TextField(blank=True, help_text="The task with slots in place of its arguments.")
    digest = models.CharField(max_length=32, help_text="Of the task without case, articles and politeness.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["user", "flow", "digest"], name="one_verdict_per_wording")]

    def __str__(self) -> str:
        return shorten(self.task, 80)


class Paraphrase(models.Model):
    """A wording that a model wrote for a version. It helps to find offers, and never replays."""

    version = models.ForeignKey(FlowVersion, models.CASCADE, related_name="paraphrases")
    pattern = models.TextField()

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return shorten(self.pattern, 80)


class Revision(models.Model):
    """One row that counts changes. Its lock makes them commit in order, which a sequence would not."""

    number = models.PositiveBigIntegerField(default=0)
    epoch = models.UUIDField(default=uuid.uuid4, help_text="Differs once the database has been emptied.")

    def __str__(self) -> str:
        return f"revision {self.number}"


class FlowChange(models.Model):
    """The revision in which a flow last changed. It outlives the flow, to tell of the deletion."""

    flow_id = models.BigIntegerField(primary_key=True)
    revision = models.PositiveBigIntegerField(db_index=True)

    def __str__(self) -> str:
        return f"flow {self.flow_id} in revision {self.revision}"


def note_change(*flow_ids: int) -> None:
    """Call this after changing flows in a way that sends no signal, such as `bulk_create`."""
    with transaction.atomic():
        revision, _ = Revision.objects.select_for_update().get_or_create(pk=1)
        revision.number += 1
        revision.save()
        changes = [FlowChange(flow_id, revision.number) for flow_id in set(flow_ids)]
        FlowChange.objects.bulk_create(
            changes, update_conflicts=True, update_fields=["revision"], unique_fields=["flow_id"]
        )


@receiver([post_save, post_delete], sender=SavedFlow)
def _flow_changed(instance: SavedFlow, **_: object) -> None:
    note_change(instance.pk)


@receiver([post_save, post_delete], sender=Wording)
def _wording_changed(instance: Wording, **_: object) -> None:
    note_change(instance.flow_id)


@receiver(m2m_changed, sender=SavedFlow.groups.through)
def _sharing_changed(instance: models.Model, action: str, reverse: bool, pk_set: set[int] | None, **_: object) -> None:
    if reverse and action == "pre_clear":
        note_change(*SavedFlow.objects.filter(groups=instance.pk).values_list("pk", flat=True))
    elif action.startswith("post_"):
        note_change(*(pk_set or ()) if reverse else [instance.pk])
