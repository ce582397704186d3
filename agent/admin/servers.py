"""Tool servers in the admin. An entry can start a program, so all of it is for superusers only."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html

from agent.admin.base import BaseAdmin
from agent.admin.page import admin_page
from agent.admin.sample_requests import document_view, has_own_document, sample_view
from agent.admin.server_forms import DeclarationForm, ServerForm
from agent.models import Connection, ToolServer
from agent.tools import registry
from agent.tools.entries.reading import FILE_NAME
from agent.tools.offers import Offer
from agent.tools.servers import Server


@admin.register(ToolServer)
class ToolServerAdmin(BaseAdmin):
    form = ServerForm
    list_display = ("name", "source", "enabled", "restricted", "tools")
    filter_horizontal = ("read_groups", "write_groups")
    ordering = ("name",)

    def has_module_permission(self, request: HttpRequest, obj: ToolServer | None = None) -> bool:
        return request.user.is_active and request.user.is_superuser

    has_view_permission = has_add_permission = has_change_permission = has_delete_permission = has_module_permission

    def get_readonly_fields(self, request: HttpRequest, obj: ToolServer | None = None) -> tuple[str, ...]:
        return ("name", "tools") if obj else ()  # flows call tools by this name

    @admin.display(description="Defined in")
    def source(self, server: ToolServer) -> str:
        return "the admin" if server.definition else FILE_NAME if server.name in registry.file_entries() else "nothing"

    @admin.display(description="Tools")
    def tools(self, server: ToolServer) -> str:
        return format_html('<a href="{}">Test and list</a>', reverse("admin:agent_toolserver_tools", args=[server.pk]))

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        if self.has_view_permission(request):
            entries = registry.file_entries()
            if problem := entries.pop(FILE_NAME, None):
                messages.error(request, f"{FILE_NAME} gives no servers: {problem}")
            ToolServer.objects.bulk_create([ToolServer(name=name) for name in entries], ignore_conflicts=True)
        return super().changelist_view(request, extra_context)

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        """The rules outlast the server, since the file may define it, or it may come back under its name."""
        if not obj.holds_back:
            obj.delete()
            return
        obj.definition = ""
        obj.save(update_fields=["definition"])
        messages.warning(
            request,
            f"The rules for {obj.name} stay in this list, and hold for any server of that name. To be rid of them, "
            "lift them first.",
        )

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[ToolServer]) -> None:
        for server in queryset:
            self.delete_model(request, server)

    def get_urls(self) -> list[URLPattern]:
        def page(route: str, name: str, view: Callable[..., HttpResponse]) -> URLPattern:
            def for_superusers(request: HttpRequest, **found: Any) -> HttpResponse:
                if not self.has_change_permission(request):
                    raise PermissionDenied
                return view(request, **found)

            return path(route, self.admin_site.admin_view(for_superusers), name=f"agent_toolserver_{name}")

        return [
            page("sample/", "sample", partial(sample_view, self)),
            page("<int:pk>/document/", "document", partial(document_view, self)),
            page("<int:pk>/tools/", "tools", self.tools_view),
            page("<int:pk>/tools/<str:name>/", "tool", self.tool_view),
            *super().get_urls(),
        ]

    def tools_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        row = get_object_or_404(ToolServer, pk=pk)
        server = registry.server_named(row.name)
        testing = "test" in request.POST
        outage = registry.refresh(row.name) if testing or server is None or server.outage else None
        outage = outage or (None if server else "it is disabled, or no longer defined")
        offers = server.offers if server and not outage else []
        if request.method == "POST":
            if outage:
                messages.error(request, f"{row.name} is unavailable: {outage}")
            elif testing:
                messages.success(request, f"{row.name} answered, with {len(offers):,} tools.")
            elif server:
                self._mark(request, row, {offer.name: server.writes_unless_marked(offer) for offer in offers})
            return redirect(request.path)
        context: dict[str, Any] = {"original": row, "outage": outage, "own_document": has_own_document(row)}
        context |= {"entry": server and server.entry, "connected": Connection.objects.filter(server=row.name).count()}
        if server and offers:
            context |= {"about": server.entry.description, "notes": server.notes, "tools": _rows(server, offers)}
        return admin_page(self, request, "agent/toolserver/tools.html", f"Tools of {row.name}", **context)

    def tool_view(self, request: HttpRequest, pk: int, name: str) -> HttpResponse:
        row = get_object_or_404(ToolServer, pk=pk)
        if (server := registry.server_named(row.name)) and server.outage:
            server.load()
        offers = [offer for offer in server.offers if offer.name == name] if server else []
        if not (server and (shown := _rows(server, offers))):
            raise Http404
        form = DeclarationForm(request.POST or None, row.declared.get(name, {}))
        if form.is_valid():
            row.declared = {tool: keys for tool, keys in {**row.declared, name: form.cleaned_data}.items() if keys}
            row.save(update_fields=["declared"])
            self.log_change(request, row, f"Declared for {name}: {form.cleaned_data}")
            messages.success(request, f"The declaration for {name} is saved.")
            return redirect("admin:agent_toolserver_tools", pk)
        return admin_page(self, request, "agent/toolserver/tool.html", name, original=row, form=form, **shown[0])

    def _mark(self, request: HttpRequest, row: ToolServer, described: dict[str, bool]) -> None:
        # Only ticked boxes are sent, which keeps a large service under the limit on a form's fields.
        flipped = set(request.POST.getlist("flip")) & described.keys()
        row.marks = {name: mark for name, mark in row.marks.items() if name not in described}
        row.marks |= {name: not described[name] for name in sorted(flipped)}
        row.save(update_fields=["marks"])
        self.log_change(request, row, f"Set the marks (true is a write): {row.marks}")
        messages.success(request, "The marks are saved.")


def _rows(server: Server, offers: list[Offer]) -> list[dict[str, Any]]:
    rules = registry.rules_of(server.name)
    tools, rows = server.tools(rules), []
    for offer in (offer for offer in offers if offer.name in tools):
        tool, override = tools[offer.name], server.override_of(offer, rules)
        paging = "" if tool.writes else str(offer.paging(override) or "never paged")
        unmarked, rule = server.writes_unless_marked(offer), override.fails_when or server.entry.fails_when
        rows.append({"offer": offer, "tool": tool, "unmarked": unmarked, "paging": paging, "rule": rule})
        rows[-1]["declared"] = bool(override.paging)
    return rows
