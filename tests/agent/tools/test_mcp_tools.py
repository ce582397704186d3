"""What MCP servers list and answer, as they do it today."""

import json

import pytest

from agent.tools.builtin.workspace import find_file
from agent.tools.registry import notes, toolbox_for
from agent.tools.tool import CallContext, OutcomeUnknown, ToolError
from tests.support.helpdesk import INTEGER, TEXT, record

READ = {"annotations": {"readOnlyHint": True}}
TICKET = {"id": 1, "title": "t", "tags": ["a"]}


def tool(name, *needs, **more):
    return {"name": name, "inputSchema": record(needs, **dict.fromkeys(needs, TEXT)), **more}


def texts(*values):
    return {"content": [{"type": "text", "text": v if isinstance(v, str) else json.dumps(v)} for v in values]}


def test_a_record_is_named_by_its_id_or_else_by_what_a_read_needs(mcp_server):
    tools, _ = mcp_server(
        [tool("read", "path", **READ), tool("put", "path", "text"), tool("close", "ticketId", "text")]
    )
    assert [list(tools[f"desk_{name}"].record_of({})) for name in ("put", "close")] == [["path"], ["ticketId"]]


def test_an_odd_tool_costs_only_itself_and_a_listing_that_repeats_ends(mcp_server):
    odd = [{"name": "untyped", "inputSchema": {}}, {"name": "bare"}, tool("gives", outputSchema={"type": "array"})]
    odd += [{"name": "broken", "inputSchema": "none"}, {"description": "nameless"}, tool("sound")]
    tools, _ = mcp_server(lambda cursor: {"tools": odd, "nextCursor": f"{cursor}+"})
    assert [name for name in tools if "desk" in name] == ["desk_untyped", "desk_bare", "desk_gives", "desk_sound"]
    assert [note.split(" is ")[0] for note in notes()["desk"]] == ["broken", "A tool without a name"]


@pytest.mark.parametrize(
    ("name", "result", "value"),
    [
        ("list_tickets", texts(TICKET), [TICKET]),
        ("list_tickets", texts(), []),
        ("get_open_tickets", texts(TICKET), [TICKET]),
        ("list_tickets", texts({"tickets": [TICKET]}), {"tickets": [TICKET]}),
        ("get_ticket", texts(TICKET), TICKET),
        ("get_rates", texts({"EUR": 1, "USD": 1.1}), {"EUR": 1, "USD": 1.1}),
        ("query", texts("[{'n': None}]"), [{"n": None}]),
        ("query", texts("[draft] notes"), "[draft] notes"),
        ("query", {"structuredContent": {"n": 1}}, {"n": 1}),
    ],
)
def test_a_reply_becomes_a_usable_value(mcp_server, name, result, value):
    assert mcp_server([tool(name, **READ)], lambda *_: result)[0][f"desk_{name}"].invoke({}) == value


def test_a_tool_that_has_given_a_list_gives_one_for_one_item_or_none_also_after_a_restart(mcp_server):
    results = [texts(TICKET, TICKET), texts(TICKET), texts(), texts(TICKET), texts("Database error: locked")]
    read = mcp_server([tool("inbox", **READ)], lambda *_: results.pop(0))[0]["desk_inbox"].invoke
    assert [len(read({})) for _ in range(3)] == [2, 1, 0]
    read = mcp_server([tool("inbox", **READ)], lambda *_: results.pop(0))[0]["desk_inbox"].invoke
    assert read({}) == [TICKET]
    with pytest.raises(ToolError, match="Database error"):
        read({})


def test_an_image_becomes_a_file(mcp_server, owner):
    image = {"content": [{"type": "image", "data": "/wA=", "mimeType": "image/png"}]}
    reply = mcp_server([tool("plot", **READ)], lambda *_: image)[0]["desk_plot"].invoke({}, CallContext(owner.pk))
    assert reply["file"].endswith(".png") and find_file(owner, reply["file"]).read_bytes() == b"\xff\x00"


def test_a_tool_that_its_entry_marks_as_a_read_is_paged_also_where_its_json_comes_as_a_text_result(mcp_server):
    def call(name, arguments):
        start = int(arguments.get("cursor", "c0")[1:])
        page = {"issues": [{"id": n} for n in range(start, min(start + 3, 7))]}
        return {"structuredContent": {"result": json.dumps(page | {"nextCursor": f"c{start + 3}" * (start < 4)})}}

    listed = [{"name": "issues", "inputSchema": record([], cursor=TEXT), "outputSchema": record(result=TEXT)}]
    issues = mcp_server(listed, call, reads=["issues", "isues"])[0]["desk_issues"]
    assert not issues.writes and issues.invoke({}) == [{"id": n} for n in range(7)]
    assert len(json.loads(issues.invoke({}, CallContext(shape="text")))["issues"]) == 7
    assert notes()["desk"] == ["reads names isues, which is not offered"]


def test_a_tool_that_gives_prose_keeps_its_offset_and_limit(mcp_server):
    listed = [{"name": "cat", "inputSchema": record([], offset=INTEGER, limit=INTEGER), **READ}]
    cat = mcp_server(listed, lambda _, arguments: texts(f"got {list(arguments)}"))[0]["desk_cat"]
    assert cat.invoke({}) == "got []" and not any(each.paging for each in cat.parameters)


@pytest.mark.parametrize(
    ("result", "failure"),
    [
        (texts("no") | {"isError": True}, OutcomeUnknown),
        ({"error": {"code": -32602, "message": "Invalid result"}}, OutcomeUnknown),
        (texts("Database error: UNIQUE constraint failed"), OutcomeUnknown),
        (texts({"success": False, "error": "no"}), OutcomeUnknown),
        ({"error": {"code": -32601, "message": "Unknown"}}, ToolError),
    ],
)
def test_a_write_counts_as_not_made_only_with_proof(mcp_server, result, failure):
    with pytest.raises(ToolError) as error:
        mcp_server([tool("send")], lambda *_: result)[0]["desk_send"].invoke({})
    assert error.type is failure


def test_none_and_extra_keys_go_out_where_the_schema_allows_them(mcp_server, owner):
    takes = record([], due={"anyOf": [TEXT, {"type": "null"}]}, note=TEXT) | {"additionalProperties": True}
    mcp_server([{"name": "edit", "inputSchema": takes}], lambda _, arguments: texts({"id": 1, "got": arguments}))
    edit = toolbox_for(owner).tools["desk_edit"]
    assert edit.invoke(edit.bind([], {"due": None, "note": None, "x": 1}))["got"] == {"due": None, "x": 1}
