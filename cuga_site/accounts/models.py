"""Secrets that let someone in, and what requests leave behind. Of secrets, only hashes are stored."""

import hashlib
import secrets

from django.conf import settings
from django.db import models
from django.utils import timezone

from agent.models.fields import ExactJSONField

MEMORY_PATHS = ("/api/v1/guidelines/", "/api/v1/namespaces/", "/api/v1/trajectories/")


def new_secret(prefix: str = "") -> str:
    return prefix + secrets.token_urlsafe(32)


def hashed(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class ApiToken(models.Model):
    class Reach(models.TextChoices):
        ALL = "all", "All that its user can do, over REST and MCP"
        MCP = "mcp", "Call flows and memory over MCP, and approve nothing"
        MEMORY = "memory", "Use memory, and nothing else"

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=80)
    hash = models.CharField(max_length=64, unique=True, editable=False)
    hint = models.CharField(max_length=12, editable=False, help_text="How the token starts.")
    reach = models.CharField(max_length=10, choices=Reach, default=Reach.ALL)
    expires_at = models.DateTimeField(null=True, blank=True)
    used_at = models.DateTimeField("last used", null=True, blank=True, editable=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-created_at"]
        verbose_name = "API token"

    def __str__(self) -> str:
        return f"{self.name} ({self.hint}…)"

    @property
    def expired(self) -> bool:
        return bool(self.expires_at and self.expires_at <= timezone.now())

    def may_call(self, rest_path: str) -> bool:
        return self.reach == self.Reach.ALL or (self.reach == self.Reach.MEMORY and rest_path.startswith(MEMORY_PATHS))


class SignInLink(models.Model):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="sign_in_links")
    hash = models.CharField(max_length=64, unique=True, editable=False)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"link for {self.user}"


class SignInAttempt(models.Model):
    """A password that was wrong, or is being checked."""

    sender_hash = models.CharField(max_length=64, db_index=True, default="")
    name_hash = models.CharField(max_length=64)
    made_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"attempt at {self.made_at}"


class IdempotencyKey(models.Model):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False)
    hash = models.CharField(max_length=64)
    fingerprint = models.CharField(max_length=64, help_text="Of the request that first came with the key.")
    started = models.UUIDField(null=True, blank=True, help_text="The run or the batch.")
    reply = ExactJSONField(null=True, blank=True, help_text="For any other request: its content, type and status.")
    expires_at = models.DateTimeField(db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "hash"], name="one_request_per_key")]

    def __str__(self) -> str:
        return f"key of {self.user}"
