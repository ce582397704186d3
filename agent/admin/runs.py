"""Runs as timelines, and the list of all writes. Both are records, so nobody edits them."""

import json
from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html

from agent.admin.base import BaseAdmin
from agent.models import Run, Step, Write
from agent.values import duration, preview

STEPS_A_PAGE = 200
SHOWN_CHARACTERS = 4000


class RecordAdmin(BaseAdmin):
    show_full_result_count = False

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


@admin.register(Run)
class RunAdmin(RecordAdmin):
    list_display = ("__str__", "owner", "route", "flow", "state", "model_calls", "took", "created_at")
    list_filter = ("status", "route", "created_at")
    search_fields = ("task", "owner__username", "flow", "error")
    search_help_text = "Task, owner, flow or error"
    fields = ("task",)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Run]:
        return super().get_queryset(request).select_related("owner").defer("result", "details", "request", "answer")

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        run = context["original"]
        page = Paginator(run.steps.defer("output"), STEPS_A_PAGE).get_page(request.GET.get("page"))
        spoken = run.steps.filter(number__in=[step.number for step in page]).exclude(kind=Step.Kind.CALL)
        outputs = dict(spoken.values_list("number", "output"))  # a call's reply may be huge, and has a preview
        timeline = [(step, *_content(step, outputs.get(step.number))) for step in page]
        context |= {"title": str(run), "subtitle": None, "page": page, "timeline": timeline}
        context |= {"result": None if run.result is None else preview(run.result, SHOWN_CHARACTERS)}
        return super().render_change_form(request, context, *args, **kwargs)

    @admin.display(description="Status", ordering="status")
    def state(self, run: Run) -> str:
        return format_html('<span class="badge {0}">{0}</span>{1}', run.status, " (dry)" * run.dry)

    @admin.display(description="Time", ordering="seconds")
    def took(self, run: Run) -> str:
        return duration(run.seconds)


@admin.register(Write)
class WriteAdmin(RecordAdmin):
    list_display = ("created_at", "owner", "tool", "given", "approver", "made_by", "outcome", "task")
    list_display_links = None
    list_filter = ("state", "created_at")
    search_fields = ("tool", "origin", "owner__username", "run__task")
    search_help_text = "Tool, arguments, user, flow or task"
    fields = list_display
    ordering = ("-created_at",)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Write]:
        sent = super().get_queryset(request).exclude(run=None).select_related("run", "owner")
        return sent.defer("reply", "reads", "run__result", "run__details", "run__request", "run__answer")

    def get_search_results(self, request: HttpRequest, queryset: QuerySet[Write], search_term: str) -> Any:
        found, _ = super().get_search_results(request, queryset, search_term)
        as_stored = json.dumps(search_term.strip())[1:-1]
        by_arguments = queryset.alias(text=Cast("arguments", TextField())).filter(text__icontains=as_stored)
        return (found | by_arguments if as_stored else found), False

    @admin.display(description="Arguments")
    def given(self, write: Write) -> str:
        return format_html("<code>{}</code>", preview(write.arguments, 400))

    @admin.display(description="Approved by")
    def approver(self, write: Write) -> str:
        return f"{write.owner.username}, {write.approval}"

    @admin.display(description="Made by", ordering="origin")
    def made_by(self, write: Write) -> str:
        return write.origin or "the agent"

    @admin.display(description="Outcome", ordering="state")
    def outcome(self, write: Write) -> str:
        return write.get_state_display()

    @admin.display(description="Run")
    def task(self, write: Write) -> str:
        return format_html('<a href="{}">{}</a>', reverse("admin:agent_run_change", args=[write.run_id]), write.run)


def _content(step: Step, output: Any) -> tuple[str, str]:
    """What went into a step, and what came out."""
    match step.kind:
        case Step.Kind.MODEL:
            return "", output["text"]
        case Step.Kind.CODE:
            return step.input, output or ""
        case Step.Kind.CALL | Step.Kind.PREVIEW:
            return preview(step.input, SHOWN_CHARACTERS) if step.input else "", step.preview
        case Step.Kind.QUESTION:
            return preview(step.input, SHOWN_CHARACTERS), preview(output) if output else "No answer"
        case Step.Kind.NOTE:
            return "", output
    return "", preview(output, 600) if output else ""
