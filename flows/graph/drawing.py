"""Lay a graph out as SVG with Graphviz. Colours come from the style sheet."""

import html
import textwrap
import threading
from collections.abc import Collection

from flows.graph.nodes import Graph

SHAPES = {"parameter": "ellipse", "decision": "hexagon", "loop": "octagon", "flow": "component"}
MAX_NODES = 300

_graphviz = threading.Lock()  # it keeps global state


class NotDrawn(Exception):
    """The message says why."""


def svg_of(graph: Graph, taken: Collection[str] = (), failed: Collection[str] = ()) -> str:
    """`taken` and `failed` are ids of nodes."""
    if len(graph.nodes) > MAX_NODES:
        raise NotDrawn(f"This flow has over {MAX_NODES} steps, which is too many to draw.")
    try:
        import pygraphviz
    except ImportError as error:
        raise NotDrawn(
            f"Graphviz did not load ({error}). It needs the system's glib and X11 libraries: "
            "on Debian, libglib2.0-0, libx11-6, libxext6 and libxrender1."
        ) from None
    with _graphviz:
        drawn = pygraphviz.AGraph(directed=True, strict=False, bgcolor="transparent", nodesep=0.4, ranksep=0.4, pad=0.2)
        drawn.node_attr.update(fontname="Helvetica", fontsize=12, margin="0.25,0.12", shape="box", style="rounded")
        drawn.edge_attr.update(fontname="Helvetica", fontsize=11, arrowsize=0.7)
        for node in graph.nodes:
            classes = [node.kind, *["taken"] * (node.id in taken), *["failed"] * (node.id in failed)]
            shape = {"shape": SHAPES[node.kind], "style": "solid"} if node.kind in SHAPES else {}
            drawn.add_node(node.id, id=node.id, label=_label(node.label), **{"class": " ".join(classes)}, **shape)
        for edge in graph.edges:
            mark = {"class": "taken"} if edge.source in taken and edge.target in taken else {}
            drawn.add_edge(edge.source, edge.target, label=f" {edge.label}", **mark)
        svg = drawn.draw(format="svg", prog="dot").decode()
        drawn.close()
    return svg[svg.index("<svg") :]


def _label(text: str) -> str:
    """Graphviz reads backslashes and entities in a label, and takes one in angle brackets for markup."""
    lines = [line for step in text.splitlines() for line in textwrap.wrap(step, 48)]
    printable = ("".join(letter if letter.isprintable() else "\ufffd" for letter in line) for line in lines)
    return "\\n".join(html.escape(line, quote=False).replace("\\", "\\\\") for line in printable)
