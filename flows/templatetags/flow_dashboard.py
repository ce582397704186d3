from collections.abc import Callable
from typing import Any

from django import template

from agent.values import duration
from flows import statistics
from flows.models import Proposal
from flows.statistics import Day

register = template.Library()

BAR_STEP, BAR_HEIGHT = 10, 60


@register.inclusion_tag("admin/flows/dashboard.html", takes_context=True)
def flow_dashboard(context: template.Context) -> dict[str, Any]:
    user, days = context["user"], statistics.recent_days()
    tasks, replays = sum(day.tasks for day in days), sum(day.replays for day in days)
    seconds, tokens = sum(day.seconds_saved for day in days), sum(day.tokens_saved for day in days)
    charts = [
        _chart("Reuse rate", days, lambda day: day.reuse_rate, "{:.0%}".format, replays / tasks if tasks else 0, top=1),
        _chart("Time saved", days, lambda day: day.seconds_saved, _signed_duration, seconds),
        _chart("Tokens saved", days, lambda day: day.tokens_saved, "{:,.0f}".format, tokens),
    ]
    return {
        "charts": charts,
        "days": days,
        "tasks": tasks,
        "replays": replays,
        "attention": statistics.flows_needing_attention(),
        "repeated": Proposal.objects.select_related("owner").open()[: statistics.SHOWN]
        if user.has_perm("agent.view_run")
        else None,
    }


def _chart(
    title: str,
    days: list[Day],
    value: Callable[[Day], float],
    text: Callable[[float], str],
    total: float,
    top: float = 0,
) -> dict[str, Any]:
    top = top or max(map(value, days)) or 1
    heights = [max(round(BAR_HEIGHT * max(value(day), 0) / abs(top)), 1) for day in days]
    bars = [
        {"x": index * BAR_STEP, "y": BAR_HEIGHT - height, "height": height, "day": day.day, "text": text(value(day))}
        for index, (day, height) in enumerate(zip(days, heights, strict=True))
    ]
    return {"title": title, "total": text(total), "bars": bars, "box": f"0 0 {len(days) * BAR_STEP} {BAR_HEIGHT}"}


def _signed_duration(seconds: float) -> str:
    return f"{'−' * (seconds < 0)}{duration(abs(seconds))}" if seconds else "0 s"
