"""Password sign-in, the admin's included. Wrong passwords slow down whoever sends them, in all processes."""

import ipaddress
import math
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone

from agent.config import config
from cuga_site.accounts.models import SignInAttempt, hashed, new_secret
from cuga_site.server.security import View

REMEMBERED = timedelta(hours=1)
LONGEST_PAUSE = 60
KNOWN_BROWSER, KNOWN_SECONDS = "known_browser", 365 * 86_400


class ThrottledPasswords(ModelBackend):
    def authenticate(
        self, request: HttpRequest | None, username: str | None = None, password: str | None = None, **others: Any
    ) -> User | None:
        SignInAttempt.objects.filter(made_at__lt=timezone.now() - REMEMBERED).delete()
        # Noted before the check, so that guesses which arrive together all count.
        sender, name = hashed(_sender(request, username or "")), hashed(username or "")
        attempt = SignInAttempt.objects.create(sender_hash=sender, name_hash=name)
        sent = SignInAttempt.objects.filter(sender_hash=sender)
        earlier = list(sent.filter(pk__lt=attempt.pk).order_by("pk").values_list("made_at", flat=True))
        if (over := len(earlier) - config().limits.wrong_passwords) >= 0:
            pause = min(2 ** min(over, 10), LONGEST_PAUSE) - (attempt.made_at - earlier[-1]).total_seconds()
            if pause > 0:
                attempt.delete()
                raise ValidationError(f"Too many wrong passwords came from you. Try again in {math.ceil(pause)} s.")
        if user := super().authenticate(request, username, password, **others):
            sent.filter(name_hash=name).delete()
        return user


def mark_known_browsers(get_response: View) -> View:
    """A browser in which someone has signed in is told apart from strangers who share its address."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response, session = get_response(request), request.session
        if session.modified and request.user.is_authenticated:
            options: Any = {"httponly": True, "samesite": "Lax", "secure": settings.SESSION_COOKIE_SECURE}
            salt = hashed(request.user.get_username())
            response.set_signed_cookie(KNOWN_BROWSER, new_secret(), salt, max_age=KNOWN_SECONDS, **options)
        return response

    return middleware


def _sender(request: HttpRequest | None, username: str) -> str:
    if request is None:
        return ""
    if known := request.get_signed_cookie(KNOWN_BROWSER, None, hashed(username), KNOWN_SECONDS):
        return known
    peer = request.META.get("REMOTE_ADDR", "")
    try:
        address = ipaddress.ip_address(peer)
        if config().server.public_url and address.is_private:  # the proxy, which puts its own client last
            address = ipaddress.ip_address(request.headers.get("X-Forwarded-For", peer).rpartition(",")[2].strip())
    except ValueError:
        return peer
    address = getattr(address, "ipv4_mapped", None) or address
    return str(ipaddress.ip_network((address, 64 if address.version == 6 else 32), strict=False))  # one holds a /64
