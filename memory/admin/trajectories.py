from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html_join

from agent.values import shorten, storable
from memory.admin.common import ExchangingAdmin, SharedFilter, links, list_link
from memory.learning.events import text_of
from memory.models import Guideline, Trajectory
from memory.recall import uses

Rows = QuerySet[Trajectory]
SHOWN_MESSAGES, SHOWN_CHARACTERS, FOLDED_FROM = 500, 10_000, 600


@admin.register(Trajectory)
class TrajectoryAdmin(ExchangingAdmin):
    """A record of what happened, so it can be deleted and learned from again, but not edited."""

    list_display = ("__str__", "namespace", "ending", "state", "guidelines_link")
    list_filter = ("outcome", "rating", "state", SharedFilter)
    search_fields = ("task", "=namespace__name", "=namespace__owner__username")
    actions = ("learn_again", "export")
    fields = readonly_fields = (
        *("task", "namespace", "run", "outcome", "rating", "state", "analysis", "gave", "was_told", "created_at"),
        "steps",
    )

    def get_queryset(self, request: HttpRequest) -> Rows:
        given = uses.counted(Guideline.sources.through.objects.all(), "trajectory")
        return super().get_queryset(request).defer("messages", "metadata").annotate(guideline_count=given)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Trajectory | None = None) -> bool:
        return obj is None and super().has_change_permission(request)

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        return lookup == "guidelines" or super().lookup_allowed(lookup, value, request)

    @admin.display(description="Outcome", ordering="outcome")
    def ending(self, trajectory: Trajectory) -> str:
        return trajectory.get_outcome_display() + (trajectory.rating and f", thumb {trajectory.rating}")

    @admin.display(description="Guidelines")
    def guidelines_link(self, trajectory: Any) -> str:
        count = trajectory.guideline_count
        return list_link("guideline", f"{count:,}", sources=trajectory.pk) if count else "-"

    @admin.display(description="Guidelines it gave")
    def gave(self, trajectory: Trajectory) -> str:
        return links(trajectory.guidelines.all())

    @admin.display(description="Guidelines it was told")
    def was_told(self, trajectory: Trajectory) -> str:
        rows = trajectory.uses.values_list("guideline", "content")
        told = [(reverse("admin:memory_guideline_change", args=[pk]), content) for pk, content in rows]
        return format_html_join("", '<div><a href="{}">{}</a></div>', told) or "-"

    @admin.display(description="Steps")
    def steps(self, trajectory: Trajectory) -> str:
        shown = [_step(message) for message in trajectory.messages[:SHOWN_MESSAGES]]
        context = {"steps": shown, "more": len(trajectory.messages) - len(shown)}
        return render_to_string("admin/memory/steps.html", context)

    @admin.action(description="Learn again", permissions=["change"])
    def learn_again(self, request: HttpRequest, queryset: Rows) -> None:
        ended = queryset.exclude(state=Trajectory.State.OPEN)
        count = ended.update(state=Trajectory.State.QUEUED, attempts=0, due_at=timezone.now())
        messages.success(request, f"Queued for learning: {count:,}.")

    class Media:
        css = {"all": ["admin/memory.css"]}


def _step(message: dict[str, Any]) -> dict[str, Any]:
    calls = message.get("tool_calls")
    asked = [call.get("function") for call in calls if isinstance(call, dict)] if isinstance(calls, list) else []
    lines = [f"→ {each.get('name')} {each.get('arguments')}" for each in asked if isinstance(each, dict)]
    text = shorten(storable("\n".join(filter(None, [text_of(message), *lines]))), SHOWN_CHARACTERS)
    who = storable(" · ".join(str(message[key]) for key in ("role", "name") if message.get(key)))
    return {"who": who, "text": text, "open": len(text) < FOLDED_FROM}
