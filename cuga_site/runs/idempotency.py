"""`Idempotency-Key`: a request that is sent again does nothing, and gets the outcome of the first.

Programs send the key if they choose to. The pages send one with every action.
"""

import hashlib
import time
from collections.abc import Callable
from contextlib import nullcontext
from datetime import timedelta
from typing import Any, TypeVar, cast
from uuid import UUID

from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.urls import Resolver404, resolve
from django.utils import timezone
from rest_framework.request import Request

from agent.errors import Conflict, Refused
from agent.rest import signed_in
from agent.values import Json, canonical
from cuga_site.accounts.models import ApiToken, IdempotencyKey, hashed
from cuga_site.accounts.tokens import valid_token
from cuga_site.server.api_schema import IDEMPOTENCY_KEY as HEADER
from cuga_site.server.api_schema import LONGEST_KEY
from cuga_site.server.rest import status_of
from cuga_site.server.security import View

Action = TypeVar("Action", bound=Callable[..., Any])
LIFETIME = timedelta(hours=24)
UNFINISHED_LIFETIME = timedelta(minutes=15)  # frees the key of an upload whose server died
PATIENCE_SECONDS = 3  # that a repeat waits for the first request, since a browser repeats at once


class Unfinished(Conflict):
    def __init__(self) -> None:
        super().__init__("The same request came before, and is still under way or broke off. See if it took effect.")


def calls_once(action: Action) -> Action:
    """Marks a REST action that sees to the key itself, since a repeat gets its run or batch as that now stands."""
    action.calls_once = True  # type: ignore[attr-defined]
    return action


def once(request: Request, asked: Json, start: Callable[[], UUID], slow: bool = False) -> UUID:
    """The id of what `start` makes, or of what it made for the request's key.

    The key is committed together with that, so a repeat waits for the first request and no crash parts the two.
    A `slow` start may call tools, which no transaction spans: a repeat that comes meanwhile is refused.
    """
    if HEADER not in request.headers:
        return start()
    with nullcontext() if slow else transaction.atomic():
        claim, new = _claim(signed_in(request), request.headers[HEADER], [request.path, asked], UNFINISHED_LIFETIME)
        if not new:
            return _finished(claim).started  # type: ignore[return-value]
        claimed = IdempotencyKey.objects.filter(pk=claim.pk)
        try:
            started = start()
        except Exception:
            if slow:
                claimed.delete()
            raise
        claimed.update(started=started, expires_at=timezone.now() + LIFETIME)
    return started


def repeats_get_first_reply(get_response: View) -> View:
    """For all other changes. The key is taken before the view runs, so not even a crash lets one happen twice."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        changes = HEADER in request.headers and request.method not in ("GET", "HEAD", "OPTIONS")
        if not changes or _calls_once(request) or not (user := _user_of(request)):
            return get_response(request)
        try:
            claim, new = _claim(user, request.headers[HEADER], [request.method, *_content(request)], LIFETIME)
            if not new:
                reply = _finished(claim, PATIENCE_SECONDS).reply
                return HttpResponse(**reply, headers={"Idempotent-Replayed": "true"})
        except Refused as refusal:
            lately = (
                isinstance(refusal, Unfinished) and claim.expires_at > timezone.now() + LIFETIME - UNFINISHED_LIFETIME
            )
            headers = {"Retry-After": str(PATIENCE_SECONDS)} if lately else {}  # a page then keeps its key
            return JsonResponse({"detail": str(refusal)}, status=status_of(refusal), headers=headers)
        response, claimed = get_response(request), IdempotencyKey.objects.filter(pk=claim.pk)
        if 400 <= response.status_code < 500 or not isinstance(response, HttpResponse):
            claimed.delete()
        else:
            kind = response.get("Content-Type")
            claimed.update(reply={"content": response.text, "content_type": kind, "status": response.status_code})
        return response

    return middleware


def _claim(user: User, key: str, asked: Json, lifetime: timedelta) -> tuple[IdempotencyKey, bool]:
    if not 0 < len(key) <= LONGEST_KEY:
        raise Refused(f"An {HEADER} has 1 to {LONGEST_KEY} characters.")
    now, fingerprint = timezone.now(), hashed(canonical(asked))
    IdempotencyKey.objects.filter(expires_at__lt=now).delete()
    fresh = {"fingerprint": fingerprint, "expires_at": now + lifetime}
    claim, new = IdempotencyKey.objects.get_or_create(user=user, hash=hashed(key), defaults=fresh)
    if claim.fingerprint != fingerprint:
        raise Conflict(f"This {HEADER} was used for a different request. Give each request a key of its own.")
    return claim, new


def _finished(claim: IdempotencyKey, seconds: float = 0) -> IdempotencyKey:
    deadline = time.monotonic() + seconds
    while not (claim.started or claim.reply):
        if time.monotonic() >= deadline:
            raise Unfinished
        time.sleep(0.05)
        claim = IdempotencyKey.objects.filter(pk=claim.pk).first() or claim
    return claim


def _calls_once(request: HttpRequest) -> bool:
    try:
        view: Any = resolve(request.path_info).func
    except Resolver404:
        return False
    action = getattr(view, "actions", {}).get(str(request.method).lower())
    return action is not None and hasattr(getattr(view.cls, action), "calls_once")


def _user_of(request: HttpRequest) -> User | None:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer" and request.path.startswith("/api/"):
        token: ApiToken | None = valid_token(secret.strip())
        return token.user if token and token.may_call(request.path) else None
    return request.user if isinstance(request.user, User) else None


def _content(request: HttpRequest) -> list[Json]:
    """A form with files is taken by its parts, since its boundary differs each time."""
    if request.content_type != "multipart/form-data":
        return [request.get_full_path(), hashlib.sha256(request.body).hexdigest()]
    digests = []
    for _, files in request.FILES.lists():
        for file in files:
            digests.append([file.name, hashlib.file_digest(cast(Any, file.file), "sha256").hexdigest()])
            file.seek(0)
    return [request.get_full_path(), dict(request.POST.lists()), digests]
