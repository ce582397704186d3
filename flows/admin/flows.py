"""The list of saved flows, and the page on which one is edited."""

from collections.abc import Callable
from typing import Any

from django.contrib import admin, messages
from django.db import transaction
from django.db.models import F, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern
from django.utils.html import format_html

from agent.admin.base import BaseAdmin
from agent.errors import Refused
from agent.values import duration, preview, shorten
from flows.admin import pages
from flows.admin.forms import FlowForm
from flows.compatibility.dependents import callers_of, who_is_affected
from flows.compatibility.names import rename
from flows.files import mirror
from flows.models import FlowExample, SavedFlow
from flows.saving import curation
from flows.saving.versions import delete_flow
from flows.statistics import record_of

Flows = QuerySet[SavedFlow]


class ExampleInline(admin.TabularInline):
    """Read-only, since dropping an example is an edit that has to be verified."""

    model = FlowExample
    fields = readonly_fields = ("task", "code", "result")
    can_delete, max_num = False, 0
    verbose_name_plural = "Examples and their recordings"

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_queryset(self, request: HttpRequest) -> QuerySet[FlowExample]:
        return super().get_queryset(request).filter(versions=F("flow__current"))

    @admin.display(description="The agent's code")
    def code(self, example: FlowExample) -> str:
        return format_html("<pre>{}</pre>", example.program) if example.program else "None: the example was given"

    @admin.display(description="Recorded result")
    def result(self, example: FlowExample) -> str:
        return preview(example.recording["result"]) if example.recording else "Not recorded"


class StatusFilter(admin.SimpleListFilter):
    title = parameter_name = "status"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("used", "In use"), ("aside", "Set aside"), ("disabled", "Disabled"), ("failed", "Has failed")]

    def queryset(self, request: HttpRequest, queryset: Flows) -> Flows:
        return {
            "used": queryset.filter(enabled=True, drift=""),
            "aside": queryset.exclude(drift=""),
            "disabled": queryset.filter(enabled=False),
            "failed": queryset.filter(failures__gt=0),
        }.get(self.value() or "", queryset)


@admin.register(SavedFlow)
class SavedFlowAdmin(BaseAdmin):
    form = FlowForm
    inlines = (ExampleInline,)
    actions = ("enable", "disable", "verify_again", "export")
    list_display = ("flow", "owner", "state", "replays", "failures", "first_run", "reuse", "gain")
    list_filter = (StatusFilter, "current__writes", "groups", ("owner", admin.RelatedOnlyFieldListFilter))
    list_select_related = ("current", "owner", "file")
    search_fields = ("name", "description", "owner__username", "current__code", "current__evidence__task")
    search_help_text = "Name, description, owner, code or example"

    def get_urls(self) -> list[URLPattern]:
        return [*pages.urls(self), *super().get_urls()]

    def get_fieldsets(self, request: HttpRequest, obj: SavedFlow | None = None) -> Any:
        fieldsets = [(None, {"fields": ("description", "enabled", "groups")})]
        edit = (
            "Edit, as a new verified version",
            {"fields": ("patterns", "code", "dropped", "new_results", "base", "agreed")},
        )
        move = ("Rename, or hand over", {"fields": ("new_name", "new_owner")})
        return [*fieldsets, edit, move] if self.has_change_permission(request, obj) else fieldsets

    def get_form(self, request: HttpRequest, obj: SavedFlow | None = None, change: bool = False, **kwargs: Any) -> Any:
        form = super().get_form(request, obj, change, **kwargs)
        return form if self.has_change_permission(request, obj) else type(form.__name__, (form,), {"code": None})

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        return pages.import_file(self, request)

    def changeform_view(
        self, request: HttpRequest, object_id: str | None = None, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        # Django's own opens a transaction, which must not span the tool calls that verifying may make.
        try:
            return self._changeform_view(request, object_id, form_url, extra_context)  # type: ignore[attr-defined]
        except Refused as refusal:
            messages.error(request, str(refusal))
            return redirect(request.get_full_path())

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        flow = context["original"]
        context |= {"record": record_of(flow), "file_state": _file_flag(flow), "title": flow.name, "subtitle": None}
        context |= {"show_save_and_add_another": False}
        return super().render_change_form(request, context, *args, **kwargs)

    def save_model(self, request: HttpRequest, obj: SavedFlow, form: FlowForm, change: bool) -> None:
        with transaction.atomic():
            given, giver = form.cleaned_data, obj.owner_id
            if form.edit:
                messages.success(request, f"Verified, and stored as {curation.store_edit(obj, form.edit)}.")
            rename(obj, given["new_name"] or obj.name)
            cut_off = curation.share(obj, given["groups"])
            curation.describe(obj, given["description"])
            curation.set_enabled(obj, given["enabled"])
            cut_off += curation.hand_over(obj, given["new_owner"] or obj.owner)
        if cut_off:
            messages.warning(request, who_is_affected(cut_off, giver))

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        """`save_model` has shared the flow, and the examples are read-only."""

    def construct_change_message(self, request: HttpRequest, form: Any, formsets: Any, add: bool = False) -> Any:
        changed = [
            name for name in form.changed_data if form.edit or name in (*FlowForm.Meta.fields, "new_name", "new_owner")
        ]
        return [{"changed": {"fields": changed}}] if changed else []

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        listed, blocking = [], []
        for flow in objs:
            listed.append(f"{flow.name} of {flow.owner}, with its versions, examples and file")
            for caller in callers_of(flow).exclude(pk__in=[each.pk for each in objs]):
                if caller.owner_id == flow.owner_id:
                    blocking.append(f"{caller.name} of {caller.owner}, which calls it")
                else:
                    listed[-1] += f". {caller.name} of {caller.owner} calls it, and will be set aside"
        return listed, {self.opts.verbose_name_plural: len(listed)}, set(), blocking

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        delete_flow(obj)

    def delete_queryset(self, request: HttpRequest, queryset: Flows) -> None:
        for flow in sorted(queryset, key=lambda flow: -flow.version.uses.count()):  # a caller before what it calls
            delete_flow(flow)

    @admin.display(description="Flow", ordering="name")
    def flow(self, flow: SavedFlow) -> str:
        about = shorten(flow.version.patterns[0], 100) + " (writes)" * flow.version.writes
        return format_html('{}<span class="about">{}</span>', flow.name, about)

    @admin.display(description="Status")
    def state(self, flow: SavedFlow) -> str:
        status = format_html('<span class="badge {}">{}</span>', flow.status.replace(" ", "-"), flow.status)
        return (
            format_html('{} <span class="badge">file {}</span>', status, flag) if (flag := _file_flag(flow)) else status
        )

    @admin.display(description="First run")
    def first_run(self, flow: SavedFlow) -> str | None:
        return None if flow.first_seconds is None else duration(flow.first_seconds)

    @admin.display(description="Reuse")
    def reuse(self, flow: SavedFlow) -> str | None:
        return duration(record_of(flow).reuse_seconds) if flow.replays else None

    @admin.display(description="Faster")
    def gain(self, flow: SavedFlow) -> str | None:
        return f"{times:,.1f}×" if (times := record_of(flow).times_faster) else None

    @admin.action(description="Enable", permissions=["change"])
    def enable(self, request: HttpRequest, queryset: Flows) -> None:
        self._for_each(request, queryset, "Enabled", lambda flow: curation.set_enabled(flow, True))

    @admin.action(description="Disable", permissions=["change"])
    def disable(self, request: HttpRequest, queryset: Flows) -> None:
        self._for_each(request, queryset, "Disabled", lambda flow: curation.set_enabled(flow, False))

    @admin.action(description="Verify again", permissions=["change"])
    def verify_again(self, request: HttpRequest, queryset: Flows) -> None:
        self._for_each(request, queryset, "Verified on recordings and live data", curation.verify_again)

    @admin.action(description="Export", permissions=["view"])
    def export(self, request: HttpRequest, queryset: Flows) -> HttpResponse:
        return pages.download(queryset)

    def _for_each(self, request: HttpRequest, flows: Flows, done: str, change: Callable[[SavedFlow], None]) -> None:
        names = []
        for flow in flows:
            try:
                change(flow)
            except Refused as refusal:
                messages.error(request, f"{flow.name}: {refusal}")
            else:
                self.log_change(request, flow, done)
                names.append(flow.name)
        if names:
            messages.success(request, f"{done}: {', '.join(names)}.")


def _file_flag(flow: SavedFlow) -> str:
    state = mirror.state_of(mirror.file_of(flow))
    return "" if state == mirror.State.SAME else state.value
