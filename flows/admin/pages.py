"""The admin's pages around a flow: versions, matching, copying, import and export."""

import io
import zipfile
from collections.abc import Callable, Iterable
from functools import partial

from django.contrib import messages
from django.contrib.admin import ModelAdmin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path
from django.utils.http import content_disposition_header

from agent.admin.page import admin_page
from agent.errors import Refused
from agent.models.runs import current_day
from agent.runs.assignment import checked_task
from flows.admin.forms import DuplicateForm, ImportForm, MatchForm
from flows.files import mirror
from flows.models import FlowVersion, SavedFlow
from flows.recognition.recognise import recognise
from flows.saving import curation
from flows.saving.versions import activate, define_flow, version_diffs

CHANGE_PAGE = "admin:flows_savedflow_change"


def urls(admin: ModelAdmin) -> list[URLPattern]:
    routes: dict[str, Callable[..., HttpResponse]] = {
        "match/": match,
        "<int:pk>/versions/": versions,
        "<int:pk>/duplicate/": duplicate,
        "<int:pk>/export/": export,
    }
    return [
        path(route, admin.admin_site.admin_view(partial(view, admin)), name=f"flows_savedflow_{view.__name__}")
        for route, view in routes.items()
    ]


def match(admin: ModelAdmin, request: HttpRequest) -> HttpResponse:
    _require(admin.has_view_permission(request))
    form, found = MatchForm(request.GET or None, initial={"user": request.user}), None
    if form.is_valid():
        try:
            found = recognise(form.cleaned_data["user"], checked_task(form.cleaned_data["task"]), current_day())
        except Refused as refusal:
            form.add_error("task", str(refusal))
    return admin_page(admin, request, "flows/savedflow/match.html", "Would this task match?", form=form, match=found)


def versions(admin: ModelAdmin, request: HttpRequest, pk: int) -> HttpResponse:
    _require(admin.has_view_permission(request))
    flow, may_change = get_object_or_404(SavedFlow, pk=pk), admin.has_change_permission(request)
    stored = list(flow.versions.all())
    if request.method == "POST":
        _require(may_change)
        if version := next((each for each in stored if str(each.number) == request.POST.get("number")), None):
            activate(flow, version)
            admin.log_change(request, flow, f"Put {version} to use")
            messages.success(request, f"{flow.name} now runs {version}.")
        return redirect(request.path)
    rows = [(new, _differences(old, new)) for new, old in zip(stored, [*stored[1:], None], strict=True)]
    context = {"original": flow, "versions": rows, "may_change": may_change}
    return admin_page(admin, request, "flows/savedflow/versions.html", "Versions", **context)


def duplicate(admin: ModelAdmin, request: HttpRequest, pk: int) -> HttpResponse:
    _require(admin.has_view_permission(request) and admin.has_add_permission(request))
    flow = get_object_or_404(SavedFlow, pk=pk)
    form = DuplicateForm(request.POST or None, initial={"owner": flow.owner_id})
    if form.is_valid():
        try:
            return _added(
                admin, request, curation.duplicate(flow, form.cleaned_data["owner"], form.cleaned_data["name"])
            )
        except Refused as refusal:
            form.add_error(None, str(refusal))
    return admin_page(admin, request, "form_page.html", "Duplicate", form=form, original=flow)


def import_file(admin: ModelAdmin, request: HttpRequest) -> HttpResponse:
    _require(admin.has_add_permission(request))
    form = ImportForm(request.POST or None, request.FILES or None, initial={"owner": request.user})
    if form.is_valid():
        owner, file = form.cleaned_data["owner"], form.cleaned_data["file"]
        try:
            flow = define_flow(owner, file.name, file.code, file.examples, file.description, file.patterns)
            return _added(admin, request, flow)
        except Refused as refusal:
            form.add_error(None, str(refusal))
    return admin_page(admin, request, "form_page.html", "Import a flow", form=form)


def export(admin: ModelAdmin, request: HttpRequest, pk: int) -> HttpResponse:
    _require(admin.has_view_permission(request))
    return download([get_object_or_404(SavedFlow, pk=pk)])


def download(flows: Iterable[SavedFlow]) -> HttpResponse:
    """One file as it is, and several in a zip."""
    files, content = mirror.exported(flows), io.BytesIO()
    if len(files) == 1:
        (name, text), kind = files.popitem(), "application/json"
        content.write(text.encode())
    else:
        name, kind = "flows.zip", "application/zip"
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            for each in files.items():
                archive.writestr(*each)
    disposition = content_disposition_header(True, name)
    return HttpResponse(content.getvalue(), kind, headers={"Content-Disposition": disposition})


def _differences(old: FlowVersion | None, new: FlowVersion) -> list[tuple[str, list[str]]]:
    return [(part.capitalize(), diff.splitlines()) for part, diff in version_diffs(old, new).items()]


def _added(admin: ModelAdmin, request: HttpRequest, flow: SavedFlow) -> HttpResponse:
    admin.log_addition(request, flow, [{"added": {}}])
    messages.success(request, f"{flow.name} is verified and saved for {flow.owner}.")
    return redirect(CHANGE_PAGE, flow.pk)


def _require(permitted: bool) -> None:
    if not permitted:
        raise PermissionDenied
