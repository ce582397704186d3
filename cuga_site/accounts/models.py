"""Secrets that let someone in, and what requests leave behind. Only hashes are stored."""

import hashlib
import secrets

from django.conf import settings
from django.db import models
from django.utils import timezone


def new_secret(prefix: str = "") -> str:
    return prefix + secrets.token_urlsafe(32)


def hashed(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class ApiToken(models.Model):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=80)
    hash = models.CharField(max_length=64, unique=True, editable=False)
    hint = models.CharField(max_length=12, editable=False, help_text="How the token starts.")
    mcp_only = models.BooleanField(
        "MCP only", default=False, help_text="It calls flows and memory, and cannot approve a write."
    )
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-created_at"]
        verbose_name = "API token"

    def __str__(self) -> str:
        return f"{self.name} ({self.hint}…)"


class SignInLink(models.Model):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="sign_in_links")
    hash = models.CharField(max_length=64, unique=True, editable=False)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"link for {self.user}"


class SignInAttempt(models.Model):
    """A password that was wrong, or is being checked."""

    name_hash = models.CharField(max_length=64, db_index=True)
    made_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"attempt at {self.made_at}"


class IdempotencyKey(models.Model):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False)
    hash = models.CharField(max_length=64)
    fingerprint = models.CharField(max_length=64, help_text="Of the request that first came with the key.")
    started = models.UUIDField(null=True, blank=True, help_text="The run or the batch.")
    expires_at = models.DateTimeField(db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "hash"], name="one_request_per_key")]

    def __str__(self) -> str:
        return f"key of {self.user}"
