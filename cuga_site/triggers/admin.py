"""Everyone's triggers. An operator can pause or delete one, and never sees its address."""

from datetime import datetime
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from agent.admin.runs import RecordAdmin
from cuga_site.triggers import control, running
from cuga_site.triggers.models import Trigger


@admin.register(Trigger)
class TriggerAdmin(RecordAdmin):
    list_display = ("flow_name", "owner", "when", "last_run", "outcome", "next_at", "paused")
    search_fields = ("flow_name", "owner__username", "paused")
    search_help_text = "Flow, owner or reason for a pause"
    fields = (*list_display, "arguments", "from_payload", "condition", "approved", "max_writes", "skip_repeats")
    actions = ("pause",)
    view_on_site = False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Trigger]:
        return control.with_last_run(super().get_queryset(request).select_related("owner", "version__flow"))

    @admin.display(ordering="last_at")
    def last_run(self, trigger: Trigger) -> datetime | None:
        return vars(trigger)["last_at"]

    @admin.display(ordering="last_status")
    def outcome(self, trigger: Trigger) -> str | None:
        return vars(trigger)["last_status"]

    @admin.action(description="Pause selected triggers", permissions=["delete"])
    def pause(self, request: HttpRequest, triggers: QuerySet[Trigger]) -> None:
        for trigger in triggers.filter(paused=""):
            running.pause(trigger, f"The operator {request.user} paused it.")

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        control.delete(obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Trigger]) -> None:
        for trigger in queryset:
            control.delete(trigger)
