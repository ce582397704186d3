"""A flow's page, and what anyone who may use the flow does there."""

from contextlib import suppress

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import ValidationError
from django.db.models import Avg
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from agent.config import config
from agent.llm.endpoint import ModelError, model_name
from agent.models import Run
from agent.rest import signed_in
from cuga_site.chat.argument_forms import changed_arguments, fields_of
from cuga_site.library.access import owned_flow
from cuga_site.runs import conversations
from cuga_site.runs.start import add_examples, start_flow, start_model_check, start_repair
from cuga_site.server.form_posts import posted
from cuga_site.triggers.control import triggers_of
from flows.api.access import visible_flow
from flows.files.format import as_text, document_of
from flows.graph.page import standalone_page
from flows.models import Allowance, FlowVersion, SavedFlow, allowance_for
from flows.replay.typed_values import read_form
from flows.statistics import record_of

RECENT_RUNS = 8


@login_required
def detail(request: HttpRequest, name: str) -> HttpResponse:
    user, flow = signed_in(request), visible_flow(request, name)
    run, drawn = _run_to_draw(request, flow)
    replays = Run.objects.filter(owner=user, route=Run.Route.REPLAY, flow_version_id__in=flow.versions.values("pk"))
    context = {
        "flow": flow,
        "version": flow.version,
        "is_owner": flow.owner_id == user.pk,
        "fields": fields_of(flow.version.parameters, {}, flow.version.taught),
        "record": record_of(flow),
        "run": run,
        "drawn": drawn,
        "replays": replays.only("task", "status", "seconds", "created_at", "dry")[:RECENT_RUNS],
        "allowed": allowance_for(user, flow.version),
        "triggers": triggers_of(user).filter(version__flow=flow)[:RECENT_RUNS],
        "limits": config().limits,
        "repairing": _open_repair(flow) if flow.drift and flow.owner_id == user.pk else None,
    }
    if flow.version.model:
        recent = replays.filter(status=Run.Status.SUCCEEDED)[:RECENT_RUNS]
        context["usage"] = recent.aggregate(calls=Avg("model_calls"), tokens=Avg("tokens"))
        with suppress(ModelError):
            context["other_model"] = "" if (now := model_name()) == flow.version.model else now
    return render(request, "library/flow.html", context)


@posted
def run(request: HttpRequest, name: str) -> str:
    user, flow, dry = signed_in(request), visible_flow(request, name), "dry" in request.POST
    arguments = read_form(
        flow.version, changed_arguments(fields_of(flow.version.parameters, {}), request.POST), signed_in(request).pk
    )
    return reverse("run", args=[start_flow(user, flow, arguments, dry=dry).pk])


@login_required
def export(request: HttpRequest, name: str) -> HttpResponse:
    flow = visible_flow(request, name)
    return _download(as_text(document_of(flow)), f"{flow.name}.json", "application/json")


@login_required
def standalone(request: HttpRequest, name: str) -> HttpResponse:
    flow = visible_flow(request, name)
    return _download(standalone_page(flow.version), f"{flow.name}.html", "application/octet-stream")


@posted
def teach(request: HttpRequest, name: str) -> str:
    flow = owned_flow(request, name)
    tasks = [line for line in request.POST.get("examples", "").splitlines() if line.strip()]
    begun = conversations.begin(
        flow.owner, f"Add examples to {name}", lambda conversation: add_examples(flow, tasks, conversation)
    )
    return reverse("conversation", args=[begun.pk])


@posted
def repair(request: HttpRequest, name: str) -> str:
    flow = owned_flow(request, name)
    begun = conversations.begin(flow.owner, f"Repair {name}", lambda conversation: start_repair(flow, conversation))
    return reverse("conversation", args=[begun.pk])


@posted
def check_model(request: HttpRequest, name: str) -> str:
    flow = owned_flow(request, name)
    begun = conversations.begin(flow.owner, f"Check {name}", lambda conversation: start_model_check(flow, conversation))
    return reverse("conversation", args=[begun.pk])


@posted
def revoke(request: HttpRequest, name: str) -> str:
    Allowance.objects.filter(user=signed_in(request), version__flow=visible_flow(request, name)).delete()
    messages.success(request, f"{name} will ask again before it changes anything.")
    return reverse("flow", args=[name])


def _download(text: str, name: str, kind: str) -> HttpResponse:
    return HttpResponse(text, kind, headers={"Content-Disposition": f'attachment; filename="{name}"'})


def _open_repair(flow: SavedFlow) -> Run | None:
    saving = Run.objects.filter(owner=flow.owner_id, route=Run.Route.SAVE).exclude(status__in=Run.ENDED)
    return next((run for run in saving.only("request") if run.request.get("repair") == flow.pk), None)


def _run_to_draw(request: HttpRequest, flow: SavedFlow) -> tuple[Run | None, FlowVersion]:
    """The user's run that `?run=` names, with the version that it ran."""
    if "run" not in request.GET:
        return None, flow.version
    try:
        run = Run.objects.defer("result").get(pk=request.GET["run"], owner=signed_in(request))
    except (Run.DoesNotExist, ValidationError):
        raise Http404 from None
    version = flow.versions.filter(pk__in=list(run.details.get("paths", ()))).first()
    return (run, version) if version else (None, flow.version)
