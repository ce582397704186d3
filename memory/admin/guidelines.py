from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from agent.errors import Refused
from agent.values import shorten
from memory import guidelines
from memory.admin.common import SHOWN_LINKS, ExchangingAdmin, SharedFilter, link, links, list_link
from memory.models import Guideline, Namespace, Trajectory
from memory.models.guidelines import fingerprint
from memory.recall import indexing, uses

Status = Guideline.Status
Rows = QuerySet[Guideline]


class GuidelineForm(forms.ModelForm):
    namespace = forms.ModelChoiceField(
        Namespace.objects.select_related("owner"), help_text="Moving it to a shared namespace gives it to everyone."
    )
    tools = forms.CharField(
        required=False,
        widget=forms.TextInput({"class": "vLargeTextField"}),
        help_text="Names, with spaces between. It is recalled only where one of them exists.",
    )

    class Meta:
        model = Guideline
        fields = ("namespace", "content", "trigger", "rationale", "category", "stage", "tools", "status", "pinned")
        widgets = {name: forms.Textarea({"rows": 3, "class": "vLargeTextField"}) for name in fields[1:4]}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["tools"] = " ".join(self.instance.tools)

    def clean_tools(self) -> list[str]:
        return self.cleaned_data["tools"].replace(",", " ").split()

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if {"namespace", "content", "stage"} <= given.keys() and {"namespace", "content"} & set(self.changed_data):
            alike = given["namespace"].guidelines.filter(
                fingerprint=fingerprint(given["content"]), stage=given["stage"]
            )
            if twin := alike.exclude(pk=self.instance.pk).exclude(status=Status.SUPERSEDED).first():
                self.add_error("content", f"Guideline {twin.pk} of this namespace says the same.")
        return given


@admin.register(Guideline)
class GuidelineAdmin(ExchangingAdmin):
    form = GuidelineForm
    list_display = ("text", "namespace", "standing", "supported", "record")
    list_filter = ("status", SharedFilter, "category", "stage", "pinned", "learned")
    search_fields = ("content", "trigger", "=namespace__name", "=namespace__owner__username")
    actions = ("activate", "disable", "pin", "unpin", "merge", "export")

    def get_queryset(self, request: HttpRequest) -> Rows:
        sources = uses.counted(Guideline.sources.through.objects.all(), "guideline")
        return uses.with_record(super().get_queryset(request)).annotate(source_count=sources)

    def get_readonly_fields(self, request: HttpRequest, obj: Guideline | None = None) -> tuple[str, ...]:
        return ("support", "record", "learned_from", "told_to", "history", "created_at") if obj else ()

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        return lookup == "sources" or super().lookup_allowed(lookup, value, request)

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        if request.method == "GET" and self.has_view_permission(request) and (warning := indexing.staleness()):
            messages.warning(request, warning)
        return super().changelist_view(request, extra_context)

    def save_model(self, request: HttpRequest, obj: Guideline, form: forms.ModelForm, change: bool) -> None:
        guidelines.save_edited(obj, form.changed_data)

    @admin.display(description="Guideline")
    def text(self, guideline: Guideline) -> str:
        return shorten(guideline.content, 160)

    @admin.display(description="Status", ordering="status")
    def standing(self, guideline: Guideline) -> str:
        return guideline.get_status_display() + ", pinned" * guideline.pinned

    @admin.display(description="Succeeded")
    def record(self, guideline: Any) -> str:
        judged = guideline.successes + guideline.failures
        return f"{guideline.successes:,} of {judged:,} runs" if judged else "-"

    @admin.display(description="Support", ordering="support")
    def supported(self, guideline: Any) -> str:
        support = f"{guideline.support:,}"
        return list_link("trajectory", support, guidelines=guideline.pk) if guideline.source_count else support

    @admin.display(description="Learned from")
    def learned_from(self, guideline: Guideline) -> str:
        return links(guideline.sources.only("task")[:SHOWN_LINKS])

    @admin.display(description="Last told to")
    def told_to(self, guideline: Guideline) -> str:
        return links(Trajectory.objects.filter(uses__guideline=guideline).only("task")[:SHOWN_LINKS])

    @admin.display(description="Superseded by, or supersedes")
    def history(self, guideline: Guideline) -> str:
        return link(guideline.superseded_by) if guideline.superseded_by else links(guideline.supersedes.all())

    @admin.action(description="Approve or enable", permissions=["change"])
    def activate(self, request: HttpRequest, queryset: Rows) -> None:
        self._change(request, queryset, "Activated", status=Status.ACTIVE)

    @admin.action(description="Disable", permissions=["change"])
    def disable(self, request: HttpRequest, queryset: Rows) -> None:
        self._change(request, queryset, "Disabled", status=Status.DISABLED)

    @admin.action(description="Pin", permissions=["change"])
    def pin(self, request: HttpRequest, queryset: Rows) -> None:
        self._change(request, queryset, "Pinned", pinned=True)

    @admin.action(description="Unpin", permissions=["change"])
    def unpin(self, request: HttpRequest, queryset: Rows) -> None:
        self._change(request, queryset, "Unpinned", pinned=False)

    @admin.action(description="Merge into the best supported", permissions=["change"])
    def merge(self, request: HttpRequest, queryset: Rows) -> None:
        try:
            kept = guidelines.merge(list(queryset))
        except Refused as refusal:
            messages.error(request, str(refusal))
        else:
            self.log_change(request, kept, "Merged others into it.")
            messages.success(request, f"Merged into “{kept}”. The others are kept as superseded.")

    def _change(self, request: HttpRequest, queryset: Rows, done: str, **changes: object) -> None:
        rows = list(queryset.exclude(**changes).order_by("pk"))
        for guideline in rows:
            self.log_change(request, guidelines.edit(guideline, **changes), f"{done}.")
        messages.success(request, f"{done}: {len(rows):,}.")
