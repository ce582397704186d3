from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from agent.admin.base import BaseAdmin
from memory.admin.common import list_link
from memory.models import Guideline, Namespace, Trajectory
from memory.recall import uses


@admin.register(Namespace)
class NamespaceAdmin(BaseAdmin):
    list_display = ("name", "whose", "description", "guidelines_link", "trajectories_link")
    list_select_related = ("owner",)
    search_fields = ("name", "owner__username")
    fields = ("name", "owner", "description", "restricted", "groups")
    filter_horizontal = ("groups",)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Namespace]:
        return Namespace.objects.annotate(
            guideline_count=uses.counted(Guideline.objects.all(), "namespace"),
            trajectory_count=uses.counted(Trajectory.objects.all(), "namespace"),
        )

    def get_readonly_fields(self, request: HttpRequest, obj: Namespace | None = None) -> tuple[str, ...]:
        return ("name", "owner") if obj and obj.owner_id else ("owner",) if obj else ()  # nobody's memory changes hands

    def save_model(self, request: HttpRequest, obj: Namespace, form: Any, change: bool) -> None:
        obj.restricted |= bool(form.cleaned_data.get("groups"))
        super().save_model(request, obj, form, change)

    @admin.display(description="Whose", ordering="owner__username")
    def whose(self, namespace: Namespace) -> str:
        return str(namespace.owner or ("Some groups'" if namespace.restricted else "Everyone's"))

    @admin.display(description="Guidelines")
    def guidelines_link(self, namespace: Any) -> str:
        return list_link("guideline", f"{namespace.guideline_count:,}", namespace=namespace.pk)

    @admin.display(description="Trajectories")
    def trajectories_link(self, namespace: Any) -> str:
        return list_link("trajectory", f"{namespace.trajectory_count:,}", namespace=namespace.pk)
