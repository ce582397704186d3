"""A version's graph, ready for a template: on a page, or as a file that stands alone."""

from dataclasses import dataclass, field
from pathlib import Path

from django.contrib.staticfiles import finders
from django.template.loader import render_to_string

from agent.models import Run
from agent.tools.tool import MODEL_TOOLS
from agent.values import preview
from flows.graph.drawing import NotDrawn, svg_of
from flows.graph.example_values import example_values
from flows.graph.nodes import KINDS, Graph, Node, graph_of
from flows.models import FlowVersion
from flows.saving.examples import Evidence


@dataclass(frozen=True)
class Picture:
    svg: str = ""
    nodes: list[dict[str, str]] = field(default_factory=list)  # id, kind, label, code and value of each
    legend: dict[str, str] = field(default_factory=dict)
    example: str = ""  # the task that the values come from
    shows_path: bool = False
    problem: str = ""


def picture_of(version: FlowVersion, run: Run | None = None, recorded_values: bool = False) -> Picture:
    """Recorded values are the owner's data. The caller says whether the viewer may see them."""
    callees = {name: "write" if relied.get("writes") else "read" for name, relied in version.tools.items()}
    callees |= dict.fromkeys(MODEL_TOOLS, "model")
    if version.library:
        callees |= dict.fromkeys((name for used in version.uses.all() for name in used.names), "flow")
    graph, taught = graph_of(version.code, callees), version.taught[0]
    taken, failed = _path(graph, version, run)
    try:
        svg = svg_of(graph, taken, failed)
    except NotDrawn as error:
        return Picture(problem=str(error))
    values = _values(version) if recorded_values else {}

    def value_of(node: Node) -> str:
        if node.kind == "parameter":
            return preview(taught["arguments"].get(node.label))
        return values.get(node.lines.start, "")

    nodes = [
        {"id": node.id, "kind": KINDS[node.kind], "label": node.label, "code": node.code, "value": value_of(node)}
        for node in graph.nodes
    ]
    legend = {kind: name for kind, name in KINDS.items() if any(node.kind == kind for node in graph.nodes)}
    return Picture(svg, nodes, legend, taught["task"], bool(taken))


def standalone_page(version: FlowVersion) -> str:
    script, style = (Path(str(finders.find(f"graph/graph.{kind}"))).read_text("utf-8") for kind in ("js", "css"))
    context = {"version": version, "picture": picture_of(version), "script": script, "style": style}
    return render_to_string("flows/graph_page.html", context)


def _values(version: FlowVersion) -> dict[int, str]:
    taught = version.taught[0]
    example = version.evidence.filter(task=taught["task"]).first()
    if example is None:
        return {}
    evidence = Evidence.of_example(example)
    return example_values(version.flow.name, version.code, version.library, taught["arguments"], evidence)


def _path(graph: Graph, version: FlowVersion, run: Run | None) -> tuple[set[str], set[str]]:
    """The nodes that a run went through, and the one where it failed."""
    path = run.details.get("paths", {}).get(str(version.pk)) if run else None
    if path is None:
        return set(), set()
    reached, stop = set(path["reached"]), path["failed_at"]

    def was_reached(node: Node) -> bool:
        if node.kind == "parameter" or not node.lines:
            return node.kind == "parameter" or not stop
        if node.kind == "result" and stop in node.lines:
            return False
        return bool(reached.intersection(node.lines)) if reached else not stop or node.lines.start <= stop

    taken = [node for node in graph.nodes if was_reached(node)]
    failed = [node.id for node in taken if node.kind != "parameter" and stop in node.lines]
    return {node.id for node in taken}, set(failed[:1])
