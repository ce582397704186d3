from contextlib import suppress
from uuid import UUID
from zoneinfo import ZoneInfo

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path, reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache

from agent.config import config
from agent.encryption import decrypt
from agent.errors import Conflict, Refused
from agent.models import Run
from agent.models.runs import current_zone
from agent.rest import signed_in
from agent.values import Json
from cuga_site.server.form_posts import posted
from cuga_site.triggers import control, form, running, webhooks
from cuga_site.triggers.arguments import as_worded
from cuga_site.triggers.cron import in_words, next_times
from cuga_site.triggers.models import KEPT_PAYLOADS, Event, Trigger
from flows.api.access import visible_flow
from flows.models import FlowVersion, SavedFlow
from flows.saving.versions import code_diff

SHOWN_TIMES = 3


@login_required
def listing(request: HttpRequest) -> HttpResponse:
    page = Paginator(control.triggers_of(signed_in(request)), 50).get_page(request.GET.get("page"))
    return render(request, "triggers/list.html", {"page": page})


@login_required
def new(request: HttpRequest, name: str) -> HttpResponse:
    flow, webhook = visible_flow(request, name), "webhook" in request.GET
    trigger = _blank(request, flow)
    if webhook:
        trigger.cron, trigger.from_payload = (
            "",
            {each.name: each.name for each in flow.version.signature if each.required},
        )
    context = _form(trigger, flow.version) | {
        "flow": flow,
        "action": f"{reverse('create_trigger', args=[name])}?{request.GET.urlencode()}",
    }
    return render(request, "triggers/new.html", context)


@posted
def create(request: HttpRequest, name: str) -> str:
    flow, webhook = visible_flow(request, name), "webhook" in request.GET
    choices = _choices(request, _blank(request, flow), flow.version, webhook)
    return control.create(signed_in(request), flow, webhook, **choices).get_absolute_url()


@login_required
@never_cache
def detail(request: HttpRequest, id: UUID) -> HttpResponse:
    trigger = _trigger(request, id)
    events = trigger.events.select_related("run").defer("body", "run__result", "run__answer")
    events = events.annotate(has_payload=Q(body__gt=""))
    context = {
        "trigger": trigger,
        "page": Paginator(events, KEPT_PAYLOADS).get_page(request.GET.get("page")),
        "held": trigger.events.filter(state=Event.State.PENDING).count() if not trigger.cron else 0,
        "address": trigger.path and request.build_absolute_uri(trigger.path),
        "secret": decrypt(trigger.encrypted_secret),
        "times": _times(trigger.cron, trigger.time_zone) if trigger.next_at else [],
        "action": reverse("trigger_action", args=[id, "change"]),
    }
    with suppress(Conflict):
        context |= _form(trigger, accepted := control.version_to_edit(trigger))
        if running.awaits_acceptance(trigger, current := running.current_version(trigger)):
            codes = (f"{version.library}\n{version.code}".strip() for version in (accepted, current))
            context |= {"changed": current, "diff": code_diff(*codes)}
    if not trigger.cron:
        with_payload = trigger.events.filter(body__gt="")
        sample = with_payload.filter(pk=_number(request.GET, "delivery")).first() or with_payload.first()
        context |= {"sample": sample, "fields": form.fields_in(sample.payload) if sample else []}
    return render(request, "triggers/trigger.html", context)


@login_required
def preview(request: HttpRequest) -> HttpResponse:
    """A schedule in words, with its next times, while it is being chosen."""
    try:
        cron, zone = form.cron_of(request.GET), request.GET.get("time_zone", "")
        if zone not in control.time_zones():
            raise Refused("Choose a time zone from the list.")
        times = _times(cron, zone)
    except Refused as refusal:
        return JsonResponse({"words": str(refusal), "times": []})
    return JsonResponse({"words": f"{in_words(cron)} ({zone})", "times": times})


@posted
def act(request: HttpRequest, id: UUID, action: str) -> str:
    trigger, given = _trigger(request, id), request.POST

    def change() -> None:
        control.change(trigger, **_choices(request, trigger, control.version_to_edit(trigger), not trigger.cron))
        messages.success(request, "The trigger is changed.")

    def delivery() -> Event:
        return get_object_or_404(trigger.events.all(), pk=_number(given, "delivery"))

    actions = {
        "change": change,
        "pause": lambda: control.pause(trigger),
        "resume": lambda: control.resume(trigger, _number(given, "version"), "discard" in given),
        "renew": lambda: control.renew(trigger),
        "sign": lambda: control.change(trigger, secret=given.get("secret", "").strip() or control.new_signing_secret()),
        "unsign": lambda: control.change(trigger, secret=""),
        "run": lambda: control.run_delivery(trigger, _number(given, "delivery")),
        "delete": lambda: control.delete(trigger),
    }
    if action == "try":
        return reverse("run", args=[control.try_out(trigger, None if trigger.cron else delivery().payload).pk])
    if action not in actions:
        raise Http404
    actions[action]()
    return reverse("triggers") if action == "delete" else trigger.get_absolute_url()


def _blank(request: HttpRequest, flow: SavedFlow) -> Trigger:
    """With the arguments of the run that `?run=` names."""
    defaults = {"time_zone": current_zone(), "max_writes": config().limits.always_allow_writes, "cron": "0 9 * * *"}
    trigger = Trigger(owner=signed_in(request), version=flow.version, **defaults)
    with suppress(Run.DoesNotExist, ValidationError):
        run = Run.objects.defer("result").get(pk=request.GET.get("run", ""), owner=trigger.owner, flow__in=flow.names)
        trigger.arguments = as_worded(run, run.arguments or {})
    return trigger


def _form(trigger: Trigger, version: FlowVersion) -> dict[str, Json]:
    return {
        "trigger": trigger,
        "version": version,
        "rows": form.rows_of(trigger, version),
        "timing": form.timing_of(trigger.cron),
        "skip_days": f"{trigger.skip_hours / 24:g}",
        "offered": {
            "repeats": form.REPEATS,
            "minutes": form.MINUTES,
            "days": form.DAYS,
            "notify": Trigger.Notify.choices,
        },
        "zones": sorted(control.time_zones()),
    }


def _choices(request: HttpRequest, trigger: Trigger, version: FlowVersion, webhook: bool) -> dict[str, Json]:
    if _number(request.POST, "version") != version.number:
        raise Conflict("The flow has changed since this page was loaded. Reload it.")
    return form.choices_of(request.POST, trigger, version, webhook)


def _times(cron: str, zone: str) -> list[str]:
    times = next_times(cron, zone, timezone.now(), SHOWN_TIMES)
    return [f"{time.astimezone(ZoneInfo(zone)):%a %d %b %Y, %H:%M %Z}" for time in times]


def _number(given: Json, name: str) -> int:
    text = given.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 18 else 0


def _trigger(request: HttpRequest, id: UUID) -> Trigger:
    return get_object_or_404(control.triggers_of(signed_in(request)), pk=id)


urlpatterns = [
    path("triggers/", listing, name="triggers"),
    path("triggers/preview/", preview, name="preview_schedule"),
    path("triggers/<uuid:id>/", detail, name="trigger"),
    path("triggers/<uuid:id>/<slug:action>/", act, name="trigger_action"),
    path("flows/<str:name>/trigger/", new, name="new_trigger"),
    path("flows/<str:name>/trigger/create/", create, name="create_trigger"),
    path("hooks/<str:address>", webhooks.receive, name="webhook"),
]
