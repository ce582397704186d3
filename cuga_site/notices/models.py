"""What a user is told, and where it is sent besides their inbox."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from agent.models import Run


class Notice(models.Model):
    class Kind(models.TextChoices):
        QUESTION = "question"
        FAILURE = "failure"
        PAUSED = "paused"
        MISSED = "missed"
        HELD_UP = "held_up"  # by a service that is down, or for want of a worker
        DRIFT = "drift"
        BATCH = "batch"
        RESULT = "result"

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="notices", db_index=False)
    kind = models.CharField(max_length=10, choices=Kind)
    subject = models.CharField(max_length=120, help_text="Unread notices of one kind and subject are folded into one.")
    title = models.CharField(max_length=200)
    text = models.TextField(blank=True)
    path = models.CharField(max_length=200, help_text="Of the page that it leads to.")
    count = models.PositiveIntegerField(default=1)
    read = models.BooleanField(default=False)
    sent_at = models.DateTimeField(default=timezone.now, help_text="When it was last given to the channels.")
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-updated_at", "-pk"]
        indexes = [models.Index(fields=["owner", "-updated_at"])]
        constraints = [
            models.UniqueConstraint(
                fields=["owner", "kind", "subject"], condition=models.Q(read=False), name="one_unread_notice"
            )
        ]

    def __str__(self) -> str:
        return self.title


class Channel(models.Model):
    """One of the operator's channels that a user has picked, or an address of the user's own."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="channels")
    name = models.CharField(max_length=200, help_text="The operator's name for it, or the address's scheme and host.")
    encrypted_url = models.TextField(blank=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name


class Sending(models.Model):
    """A notice that has yet to reach a channel."""

    notice = models.ForeignKey(Notice, models.CASCADE, related_name="sendings", db_index=False)
    channel = models.ForeignKey(Channel, models.CASCADE, related_name="sendings")
    tries = models.PositiveSmallIntegerField(default=0)
    error = models.TextField(blank=True)
    due_at = models.DateTimeField(null=True, default=timezone.now, db_index=True, help_text="Empty once given up.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["notice", "channel"], name="one_sending_per_channel")]

    def __str__(self) -> str:
        return f"{self.notice} to {self.channel}"


class ReportedWait(models.Model):
    """A run's wait that its owner has been told of. Each wait has a time of its own at which it is due."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="+", db_index=False)
    due_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "due_at"], name="one_report_per_wait")]

    def __str__(self) -> str:
        return f"wait of run {self.run_id}"
