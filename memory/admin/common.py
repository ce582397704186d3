"""What the pages of guidelines and of trajectories share: links, import and export."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html, format_html_join

from agent.admin.base import BaseAdmin
from agent.errors import Refused
from memory import import_export
from memory.models import Namespace

SHOWN_LINKS = 20


def link(row: Model) -> str:
    return format_html(
        '<a href="{}">{}</a>', reverse(f"admin:memory_{row._meta.model_name}_change", args=[row.pk]), row
    )


def links(rows: Iterable[Model]) -> str:
    return format_html_join("", "<div>{}</div>", ((link(row),) for row in rows)) or "-"


def list_link(model_name: str, text: object, **filters: object) -> str:
    query = "&".join(f"{name}={value}" for name, value in filters.items())
    return format_html('<a href="{}?{}">{}</a>', reverse(f"admin:memory_{model_name}_changelist"), query, text)


class SharedFilter(admin.SimpleListFilter):
    title, parameter_name = "namespace", "shared"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("yes", "Shared"), ("no", "A user's")]

    def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
        return queryset.filter(namespace__owner__isnull=self.value() == "yes") if self.value() else queryset


class ImportForm(forms.Form):
    namespace = forms.ModelChoiceField(Namespace.objects.select_related("owner"))
    file = forms.FileField(help_text=f"JSON or JSON Lines, up to {import_export.MAX_MB} MB. Known records are skipped.")


class ExchangingAdmin(BaseAdmin):
    change_list_template = "admin/memory/change_list_with_import.html"
    list_select_related = ("namespace__owner",)
    show_full_result_count = False

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.import_view)
        return [path("import/", view, name=f"memory_{self.opts.model_name}_import"), *super().get_urls()]

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        return super().changelist_view(request, {"may_import": self._may_import(request), **(extra_context or {})})

    def import_view(self, request: HttpRequest) -> HttpResponse:
        if not self._may_import(request):
            raise PermissionDenied
        form = ImportForm(request.POST, request.FILES) if request.method == "POST" else ImportForm()
        if form.is_valid():
            data, namespace = (
                form.cleaned_data["file"].read(import_export.MAX_MB * 2**20 + 1),
                form.cleaned_data["namespace"],
            )
            try:
                messages.success(request, import_export.import_file(data, namespace))
                return redirect(f"admin:memory_{self.opts.model_name}_changelist")
            except Refused as refusal:
                form.add_error("file", str(refusal))
        context = {"title": f"Import {self.opts.verbose_name_plural}", "opts": self.opts, "form": form}
        return render(request, "admin/memory/import.html", self.admin_site.each_context(request) | context)

    @admin.action(description="Export as JSON Lines", permissions=["view"])
    def export(self, request: HttpRequest, queryset: QuerySet) -> StreamingHttpResponse:
        headers = {"Content-Disposition": f'attachment; filename="{self.opts.verbose_name_plural}.jsonl"'}
        return StreamingHttpResponse(
            import_export.exported(queryset), content_type="application/jsonl", headers=headers
        )

    def _may_import(self, request: HttpRequest) -> bool:
        """A file may hold both kinds."""
        return request.user.has_perms(["memory.add_guideline", "memory.add_trajectory"])
