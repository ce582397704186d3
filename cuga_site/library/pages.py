"""The flow library: the flows that a user may run, and a page for each."""

from django.contrib import admin, messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied, ValidationError
from django.core.paginator import Paginator
from django.db.models import Q, TextField
from django.db.models.functions import Cast
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from agent.config import config
from agent.models import Run
from agent.rest import signed_in
from agent.values import storable
from cuga_site.chat.argument_forms import changed_arguments, fields_of
from cuga_site.runs import conversations
from cuga_site.runs.start import add_examples, start_flow, start_repair
from cuga_site.server.form_posts import posted
from flows.api.access import visible_flow
from flows.models import Allowance, FlowVersion, SavedFlow
from flows.statistics import record_of

RECENT_RUNS = 8
SEARCHED_WORDS = 10


@login_required
def listing(request: HttpRequest) -> HttpResponse:
    words = storable(request.GET.get("q", "")).strip()
    flows = SavedFlow.objects.visible_to(signed_in(request)).alias(wording=Cast("current__patterns", TextField()))
    for word in words.split()[:SEARCHED_WORDS]:
        flows = flows.filter(Q(name__icontains=word) | Q(description__icontains=word) | Q(wording__icontains=word))
    page = Paginator(flows.select_related("current", "owner").order_by("name", "pk"), 30)
    shown = page.get_page(request.GET.get("page"))
    flows_shown = [(flow, record_of(flow)) for flow in shown]
    return render(request, "library/list.html", {"page": shown, "flows": flows_shown, "words": words})


@login_required
def detail(request: HttpRequest, name: str) -> HttpResponse:
    user, flow = signed_in(request), visible_flow(request, name)
    run, drawn = _run_to_draw(request, flow)
    replays = Run.objects.filter(owner=user, route=Run.Route.REPLAY, flow_version_id__in=flow.versions.values("pk"))
    context = {
        "flow": flow,
        "version": flow.version,
        "is_owner": flow.owner_id == user.pk,
        "fields": fields_of(flow.version.parameters, {}),
        "record": record_of(flow),
        "run": run,
        "drawn": drawn,
        "replays": replays.only("task", "status", "seconds", "created_at", "dry")[:RECENT_RUNS],
        "allowed": Allowance.objects.filter(user=user, version=flow.version).exists(),
        "limits": config().limits,
        "admin_address": _admin_address(request, flow),
    }
    return render(request, "library/flow.html", context)


@posted
def run(request: HttpRequest, name: str) -> str:
    user, flow, dry = signed_in(request), visible_flow(request, name), "dry" in request.POST
    arguments = changed_arguments(fields_of(flow.version.parameters, {}), request.POST)
    begun = conversations.begin(
        user,
        flow.name,
        lambda conversation: start_flow(user, flow, arguments, conversation=conversation, dry=dry),
    )
    return reverse("conversation", args=[begun.pk])


@posted
def teach(request: HttpRequest, name: str) -> str:
    flow = _own_flow(request, name)
    tasks = [line for line in request.POST.get("examples", "").splitlines() if line.strip()]
    begun = conversations.begin(
        flow.owner, f"Add examples to {name}", lambda conversation: add_examples(flow, tasks, conversation)
    )
    return reverse("conversation", args=[begun.pk])


@posted
def repair(request: HttpRequest, name: str) -> str:
    flow = _own_flow(request, name)
    begun = conversations.begin(flow.owner, f"Repair {name}", lambda conversation: start_repair(flow, conversation))
    return reverse("conversation", args=[begun.pk])


@posted
def revoke(request: HttpRequest, name: str) -> str:
    Allowance.objects.filter(user=signed_in(request), version__flow=visible_flow(request, name)).delete()
    messages.success(request, f"{name} will ask again before it changes anything.")
    return reverse("flow", args=[name])


def _own_flow(request: HttpRequest, name: str) -> SavedFlow:
    flow = visible_flow(request, name)
    if flow.owner_id != request.user.pk:
        raise PermissionDenied("Only its owner can change a flow.")
    return flow


def _admin_address(request: HttpRequest, flow: SavedFlow) -> str:
    user = signed_in(request)
    may_edit = user.is_staff and user.has_perm("flows.change_savedflow")
    return (
        reverse("admin:flows_savedflow_change", args=[flow.pk])
        if may_edit and admin.site.is_registered(SavedFlow)
        else ""
    )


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
