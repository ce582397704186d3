"""Take a delivery: check who sent it, store it once, and only then answer."""

import hashlib
import hmac
import json
import re
import uuid
from contextlib import suppress
from datetime import timedelta

from django.db import transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST
from standardwebhooks.webhooks import Webhook, WebhookVerificationError

from agent.config import config
from agent.encryption import decrypt
from agent.errors import Refused
from agent.runs.journal import synced_to_disk
from agent.values import Json, storable, to_json
from cuga_site.accounts.models import hashed
from cuga_site.server.json_body import TooLarge, parse_body
from cuga_site.server.rate_limits import TooMany
from cuga_site.server.rest import status_of
from cuga_site.triggers import running
from cuga_site.triggers.arguments import is_wanted
from cuga_site.triggers.models import Event, Trigger

ID_HEADERS = ("webhook-id", "X-GitHub-Delivery", "X-Gitea-Delivery", "Idempotency-Key")
STANDARD_SECRET = re.compile(r"(whsec_)?[A-Za-z0-9+/]{8,}=*")
HMAC_HEADERS = ("X-Hub-Signature-256", "X-Gitea-Signature")


class Unsigned(Refused):
    pass


@csrf_exempt
@require_POST
def receive(request: HttpRequest, address: str) -> HttpResponse:
    if not (trigger := Trigger.objects.filter(address_hash=hashed(address)).first()):
        return JsonResponse({"detail": "There is no such webhook. Its address may have been renewed."}, status=404)
    try:
        if len(request.body) > (limit := config().triggers.payload_kb) * 1024:
            raise TooLarge(f"The delivery is larger than {limit:,} kB (triggers.payload_kb).")
        if trigger.encrypted_secret:
            _check_signature(request, decrypt(trigger.encrypted_secret))
        event, is_new = _store(trigger.pk, _key(request), _payload(request))
    except Refused as refusal:
        text = storable(str(refusal))
        Trigger.objects.filter(pk=trigger.pk).exclude(refusal=text).update(refusal=text)
        headers = {"Retry-After": "60"} if isinstance(refusal, TooMany) else {}
        status = 401 if isinstance(refusal, Unsigned) else status_of(refusal)
        return JsonResponse({"detail": text}, status=status, headers=headers)
    return JsonResponse({"delivery": event.pk, "repeat": not is_new}, status=202 if is_new else 200)


def _key(request: HttpRequest) -> str:
    """What a delivery is known by when it comes again."""
    return hashed(next(filter(None, map(request.headers.get, ID_HEADERS)), None) or str(uuid.uuid4()))


def _check_signature(request: HttpRequest, secret: str | None) -> None:
    if not secret:
        raise Unsigned("The signing secret cannot be read, since the server's secret key has changed. Set it again.")
    if STANDARD_SECRET.fullmatch(secret):  # of any other, decoding would keep only a part, which may be easy to guess
        with suppress(WebhookVerificationError, ValueError):
            Webhook(secret).verify(request.body, dict(request.headers), json_parse=False)
            return
    expected = hmac.new(secret.encode(), request.body, hashlib.sha256).hexdigest()
    signatures = (request.headers.get(name, "").removeprefix("sha256=") for name in HMAC_HEADERS)
    if not any(constant_time_compare(signature, expected) for signature in signatures):
        raise Unsigned("The delivery's signature is missing, wrong or too old. Give its sender this webhook's secret.")


def _payload(request: HttpRequest) -> Json:
    """Some senders put their JSON into a form's field."""
    in_form = request.content_type == "application/x-www-form-urlencoded" and request.body.startswith(b"payload=")
    return to_json(parse_body(request.POST["payload"].encode() if in_form else request.body or b"{}"))


def _store(trigger_id: uuid.UUID, key: str, payload: Json) -> tuple[Event, bool]:
    with synced_to_disk(), transaction.atomic():
        if not (trigger := running.locked(trigger_id)):
            raise Refused("The webhook has just been deleted.")
        if earlier := trigger.events.filter(key=key).defer("body").first():
            return earlier, False
        _admit(trigger)
        event = Event.objects.create(trigger=trigger, key=key, body=json.dumps(payload))
        try:
            if not is_wanted(trigger, payload):
                trigger.events.filter(pk=event.pk).update(state=Event.State.IGNORED, error="The condition is not met.")
        except Refused as refusal:
            running.fail_unrun(trigger, event, str(refusal))
        if trigger.refusal:
            Trigger.objects.filter(pk=trigger.pk).update(refusal="")
        running.start_next(trigger)
    return event, True


def _admit(trigger: Trigger) -> None:
    limits, times = config().triggers, trigger.events.values_list("created_at", flat=True)
    for earlier in times[limits.deliveries_per_minute - 1 : limits.deliveries_per_minute]:
        if timezone.now() - earlier < timedelta(minutes=1):
            raise TooMany(f"More than {limits.deliveries_per_minute:,} deliveries came in a minute. Send it later.")
    if trigger.events.filter(state=Event.State.PENDING).count() >= limits.backlog:
        raise TooMany(f"{limits.backlog:,} deliveries wait for their runs (triggers.backlog). Send it later.")
