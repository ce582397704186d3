from typing import Any

from django import template

from agent.models import Run
from flows.graph.page import picture_of
from flows.models import FlowVersion

register = template.Library()


@register.inclusion_tag("flows/graph_section.html", takes_context=True)
def flow_graph(context: template.Context, version: FlowVersion, run: Run | None = None) -> dict[str, Any]:
    user = context["user"]
    may_see_data = user.pk == version.flow.owner_id or user.has_perm("flows.view_flowexample")
    return {"picture": picture_of(version, run or None, may_see_data)}


@register.simple_tag
def replayed_versions(run: Run) -> list[FlowVersion]:
    return list(FlowVersion.objects.filter(pk__in=run.details.get("paths", {})).select_related("flow"))
