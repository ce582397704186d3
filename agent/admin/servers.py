"""Tool servers in the admin. An entry can start a program, so all of it is for superusers only."""

from typing import Any

import yaml
from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html

from agent.admin.base import BaseAdmin
from agent.admin.page import admin_page
from agent.models import ToolServer
from agent.tools import registry
from agent.tools.connections.secrets import HIDDEN, REFERENCE, Secrets, is_secret
from agent.tools.server_entries import FILE_NAME, BadEntry, checked, parse_yaml, server_name
from agent.values import Json

EXAMPLE = "url: https://crm.example.com/openapi.json\nauth:\n  type: bearer\n  value: env://CRM_TOKEN"


class ServerForm(forms.ModelForm):
    definition = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 10, "cols": 80, "placeholder": EXAMPLE}),
        help_text=f"The keys of an entry, in YAML. Leave it empty for a server that {FILE_NAME} defines. "
        f"A credential that you type here shows as {HIDDEN} afterwards; env://NAME keeps it out of the database.",
    )

    class Meta:
        model = ToolServer
        fields = ("name", "definition", "enabled", "restricted", "read_groups", "write_groups")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        try:
            self._stored = parse_yaml(self.instance.definition)
        except BadEntry:
            self._stored = None
        if self._stored:
            self.initial["definition"] = yaml.safe_dump(_masked(self._stored), sort_keys=False, allow_unicode=True)

    def clean_name(self) -> str:
        return server_name(self.cleaned_data["name"])

    def clean_definition(self) -> str:
        name, text = self.cleaned_data.get("name", self.instance.name), self.cleaned_data["definition"]
        in_file = name in registry.file_entries()
        if bool(text) == in_file:
            why = "defines this name too. Choose another, or leave this empty" if in_file else "has no such server"
            raise forms.ValidationError(f"{FILE_NAME} {why}.")
        if not text:
            return ""
        if isinstance(problem := checked(name, text), str):
            raise forms.ValidationError(f"This server cannot be saved, because {problem}")
        return yaml.safe_dump(_unmasked(parse_yaml(text), self._stored), sort_keys=False, allow_unicode=True)

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if given.get("read_groups") or given.get("write_groups"):
            given["restricted"] = True
        return given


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

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.tools_view)
        return [path("<int:pk>/tools/", view, name="agent_toolserver_tools"), *super().get_urls()]

    def tools_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        if not self.has_change_permission(request):
            raise PermissionDenied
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
            else:
                self._mark(request, row, {offer.name: offer.writes for offer in offers})
            return redirect(request.path)
        tools = server.tools(row.marks) if server and offers else {}
        context = {
            "original": row,
            "outage": outage,
            "about": server and server.entry.description,
            "tools": [(o, tools[o.name]) for o in offers if o.name in tools],
        }
        return admin_page(self, request, "agent/toolserver/tools.html", f"Tools of {row.name}", **context)

    def _mark(self, request: HttpRequest, row: ToolServer, described: dict[str, bool]) -> None:
        # Only ticked boxes are sent, which keeps a large service under the limit on a form's fields.
        flipped = set(request.POST.getlist("flip")) & described.keys()
        row.marks = {name: mark for name, mark in row.marks.items() if name not in described}
        row.marks |= {name: not described[name] for name in sorted(flipped)}
        row.save(update_fields=["marks"])
        self.log_change(request, row, f"Set the marks (true is a write): {row.marks}")
        messages.success(request, "The marks are saved.")


def _masked(value: Json, key: str = "") -> Json:
    if isinstance(value, dict):
        return {name: _masked(item, str(name)) for name, item in value.items()}
    if isinstance(value, list):
        return [
            _masked(item, before if str(before).startswith("-") else "")
            for before, item in zip(["", *value], value, strict=False)
        ]
    text = str(value)
    if value is None or isinstance(value, bool) or key in ("key", "operation_id") or REFERENCE.search(text):
        return value
    if key in ("value", "client_secret", "refresh_token"):
        return HIDDEN
    secrets = Secrets()
    secrets.resolve_url(text)  # notes the credentials that an address holds
    secrets.add_if_secret(*(text.split("=", 1) if text.startswith("-") and "=" in text else (key, text)))
    if is_secret(key, text):
        return HIDDEN
    return value if secrets.mask(text) == text else secrets.mask(text)


def _unmasked(value: Json, stored: Json, key: str = "") -> Json:
    """Put back what `_masked` hid, wherever it was left as shown."""
    if isinstance(value, dict):
        known = stored if isinstance(stored, dict) else {}
        return {name: _unmasked(item, known.get(name), str(name)) for name, item in value.items()}
    if isinstance(value, list) and value != ["secret"]:
        items = stored if isinstance(stored, list) else []
        return [_unmasked(item, items[index] if index < len(items) else None) for index, item in enumerate(value)]
    if not isinstance(value, list) and HIDDEN not in str(value):
        return value
    if stored is None or _masked(stored, key) != value:
        raise forms.ValidationError(f"{key or 'A value'} was changed but still holds {HIDDEN}. Type it in full.")
    return stored
