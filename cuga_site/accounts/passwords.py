"""Password sign-in, the admin's included, with a limit on guesses that all processes share."""

from datetime import timedelta
from typing import Any

from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from django.utils import timezone

from agent.config import config
from cuga_site.accounts.models import SignInAttempt, hashed

MINUTES = 15
LOCKED = f"Too many wrong passwords for this name. Wait {MINUTES} minutes, or ask an admin for a sign-in link."


class ThrottledPasswords(ModelBackend):
    """Counts by name, whether or not it is a user's. Behind a proxy, everyone has the same address."""

    def authenticate(
        self, request: HttpRequest | None, username: str | None = None, password: str | None = None, **others: Any
    ) -> User | None:
        SignInAttempt.objects.filter(made_at__lt=timezone.now() - timedelta(minutes=MINUTES)).delete()
        # Noted before the check, so that guesses which arrive together all count.
        attempt = SignInAttempt.objects.create(name_hash=hashed(username or ""))
        attempts = SignInAttempt.objects.filter(name_hash=attempt.name_hash)
        if attempts.count() > config().limits.wrong_passwords:
            attempt.delete()
            raise ValidationError(LOCKED)  # which the sign-in form shows
        if user := super().authenticate(request, username, password, **others):
            attempts.delete()
        return user
