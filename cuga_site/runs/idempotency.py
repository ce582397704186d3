"""`Idempotency-Key`: a request that is sent again gets what the first one started."""

from collections.abc import Callable
from contextlib import nullcontext
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from drf_spectacular.utils import OpenApiParameter
from rest_framework.request import Request

from agent.errors import Conflict, Refused
from agent.rest import signed_in
from agent.values import Json, canonical
from cuga_site.accounts.models import IdempotencyKey, hashed

HEADER, LONGEST = "Idempotency-Key", 255
LIFETIME = timedelta(hours=24)
UNFINISHED_LIFETIME = timedelta(minutes=15)  # frees the key of an upload whose server died
KEY = OpenApiParameter(
    HEADER,
    {"type": "string", "minLength": 1, "maxLength": LONGEST},
    OpenApiParameter.HEADER,
    description="For 24 hours, the same request with this key starts nothing new, and gets what the first started.",
)


def once(request: Request, asked: Json, start: Callable[[], UUID], slow: bool = False) -> UUID:
    """The id of what `start` makes, or of what it made for the request's key.

    The key is committed together with that, so a repeat waits for the first request and no crash parts the two.
    A `slow` start may call tools, which no transaction spans: a repeat that comes meanwhile is refused.
    """
    if (key := request.headers.get(HEADER)) is None:
        return start()
    if not 0 < len(key) <= LONGEST:
        raise Refused(f"An {HEADER} has 1 to {LONGEST} characters.")
    now, fingerprint = timezone.now(), hashed(canonical([request.path, asked]))
    IdempotencyKey.objects.filter(expires_at__lt=now).delete()
    with nullcontext() if slow else transaction.atomic():
        fresh = {"fingerprint": fingerprint, "expires_at": now + UNFINISHED_LIFETIME}
        claim, new = IdempotencyKey.objects.get_or_create(user=signed_in(request), hash=hashed(key), defaults=fresh)
        if not new:
            return _started_by(claim, fingerprint)
        claimed = IdempotencyKey.objects.filter(pk=claim.pk)
        try:
            started = start()
        except Exception:
            if slow:
                claimed.delete()
            raise
        claimed.update(started=started, expires_at=now + LIFETIME)
    return started


def _started_by(claim: IdempotencyKey, fingerprint: str) -> UUID:
    if claim.fingerprint != fingerprint:
        raise Conflict(f"This {HEADER} was used for a different request. Give each request a key of its own.")
    if claim.started is None:
        raise Conflict(f"The first request with this {HEADER} is still under way. Send it again shortly.")
    return claim.started
