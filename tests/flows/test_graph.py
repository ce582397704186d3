import ast
import html
import re

import pytest

from agent.sandbox.coverage import noting_lines
from flows.graph.drawing import svg_of
from flows.graph.nodes import graph_of
from flows.graph.page import picture_of
from tests.support.teaching import flow_of

CODE = """def f(limit: int, note: str):
    kept = []
    for ticket in read():
        if ticket["hours"] > limit:
            write(text=note)
        elif other(ticket):
            continue
        kept.append(ticket)
    return kept
"""
CALLEES = {"read": "read", "write": "write", "other": "flow"}
ESCALATE = """ticket = helpdesk_get_ticket(ticket_id={})
if ticket['priority'] == 'high':
    helpdesk_add_comment(ticket_id=ticket['id'], text='escalated')
result = ticket['title']"""


@pytest.fixture
def escalating(teach):
    return flow_of(teach({f"escalate ticket {id} if it is high": ESCALATE.format(id) for id in (1001, 1002)}))


def kinds_taken(picture):
    return re.findall(r'class="node (\w+) taken', picture.svg)


def test_each_kind_of_step_has_its_node_and_its_edges():
    graph = graph_of(CODE, CALLEES)
    kind = {node.id: node.kind for node in graph.nodes}
    edges = {(kind[edge.source], edge.label, kind[edge.target]) for edge in graph.edges}
    assert {("read", "", "loop"), ("loop", "each", "decision"), ("decision", "yes", "write")} <= edges
    assert {("decision", "no", "flow"), ("decision", "yes", "loop"), ("loop", "done", "result")} <= edges
    assert list(kind.values()).count("parameter") == 2


@pytest.mark.parametrize("text", ["<script>alert(1)</script>", "<b>", "&lt; \\N \\G", '"] ; x -> y ["'])
def test_markup_in_a_label_stays_text(text):
    svg = svg_of(graph_of(f"def f(x: str):\n    if x == {text!r}:\n        return 1\n    return 2", {}))
    assert "<script" not in svg and "<b>" not in svg
    assert repr(text) in html.unescape("".join(re.findall(r"<text[^>]*>(.*?)</text>", svg)))


def test_noting_lines_keeps_every_line_in_its_place():
    traced, reached = noting_lines(CODE), set()
    names = {"_reached": reached, "read": lambda: [{"hours": 1}], "other": lambda ticket: False}
    exec(traced, names)
    assert names["f"](5, "") == [{"hours": 1}]
    assert reached == {2, 3, 4, 6, 8, 9}
    assert ast.parse(traced).body[0].end_lineno == 9


def test_it_shows_the_path_that_a_run_took(escalating, ask):
    low, high = (ask(f"escalate ticket {id} if it is high", approve_writes=True) for id in (1003, 1004))
    assert "write" not in kinds_taken(picture_of(escalating.version, low))
    assert {"read", "decision", "write", "result"} <= set(kinds_taken(picture_of(escalating.version, high)))


def test_recorded_values_show_only_on_request_and_call_nothing(escalating, helpdesk):
    helpdesk.requests.clear()
    assert "bo@example.com" in str(picture_of(escalating.version, recorded_values=True).nodes)
    assert "bo@example.com" not in str(picture_of(escalating.version))
    assert not helpdesk.requests
