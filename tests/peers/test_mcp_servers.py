"""The reference servers over stdio, and a FastMCP server over each transport."""

import contextlib
from pathlib import Path

import pytest

from agent.tools.registry import toolbox_for
from agent.tools.tool import CallContext, OutcomeUnknown
from tests.peers.programs import program, running
from tests.support.product import eventually, free_port

pytestmark = pytest.mark.peers
FAST = """
import json, sys
from fastmcp import Context, FastMCP
from fastmcp.utilities.types import Image

app, READ = FastMCP("desk", instructions="Amounts are in cents."), {"readOnlyHint": True}

@app.tool(annotations=READ)
def list_tickets(count: int) -> list:
    return [{"id": number, "title": "t"} for number in range(count)]

@app.tool(annotations=READ)
def orders(offset: int = 0, limit: int = 10) -> str:
    return json.dumps({"orders": [{"id": n} for n in range(37)][offset : offset + min(limit, 10)], "total": 37})

@app.tool(annotations=READ)
def chart() -> Image:
    return Image(data=b"\\xff\\x00", format="png")

@app.tool
async def grow(context: Context) -> str:
    app.tool(lambda: "new", name="grown")
    await context.session.send_tool_list_changed()
    return "grown"

@app.tool
def pay(note: str | None = "unset") -> dict:
    if note == "fail":
        raise ValueError("after the payment")
    return {"id": 1, "note": note}

transport, port = sys.argv[1:]
app.run(transport, show_banner=False, **({} if transport == "stdio" else {"host": "127.0.0.1", "port": int(port)}))
"""


@pytest.mark.parametrize(("transport", "path"), [("stdio", ""), ("http", "mcp"), ("sse", "sse")])
def test_a_fastmcp_server_gives_usable_values(home, servers, owner, transport, path):
    (home / "desk.py").write_text(FAST)
    python, port = Path(program("fastmcp")).resolve().with_name("python"), free_port()
    words, quiet = [str(python), str(home / "desk.py"), transport, str(port)], {"FASTMCP_CHECK_FOR_UPDATES": "off"}
    with running(words, port, env=quiet) if path else contextlib.nullcontext() as url:
        toolbox = servers(
            desk={"type": transport, **({"url": f"{url}/{path}"} if path else {"command": words, "env": quiet})}
        )
        tools = toolbox.tools
        assert toolbox.instructions == {"desk": "Amounts are in cents."}
        assert [len(tools["desk_list_tickets"].invoke({"count": count})) for count in (1, 0, 3)] == [1, 0, 3]
        assert tools["desk_orders"].invoke({}) == [{"id": number} for number in range(37)]
        assert tools["desk_chart"].invoke({}, CallContext(owner.pk))["size"] == 2
        assert tools["desk_pay"].invoke({"note": None})["note"] is None
        with pytest.raises(OutcomeUnknown, match="after the payment"):
            tools["desk_pay"].invoke({"note": "fail"})
        tools["desk_grow"].invoke({})
        eventually(lambda: "desk_grown" in toolbox_for(owner).tools, 10)


def test_the_sqlite_servers_rows_are_values_and_its_errors_in_plain_text_are_no_success(home, servers):
    entry = {
        "command": program("mcp-server-sqlite"),
        "args": ["--db-path", str(home / "a.db")],
        "reads": ["read_query"],
    }
    tools = servers(db=entry).tools
    tools["db_create_table"].invoke({"query": "CREATE TABLE notes (id INTEGER PRIMARY KEY, text TEXT)"})
    tools["db_write_query"].invoke({"query": "INSERT INTO notes VALUES (1, NULL)"})
    with pytest.raises(OutcomeUnknown, match="Database error: UNIQUE"):
        tools["db_write_query"].invoke({"query": "INSERT INTO notes VALUES (1, NULL)"})
    assert tools["db_read_query"].invoke({"query": "SELECT * FROM notes"}) == [{"id": 1, "text": None}]


def test_the_filesystem_memory_and_everything_servers_give_usable_values(home, servers, owner):
    tools = servers(
        files={"command": program("mcp-server-filesystem"), "args": [str(home)]},
        graph={"command": program("mcp-server-memory"), "env": {"MEMORY_FILE_PATH": str(home / "graph.jsonl")}},
        all={"command": program("mcp-server-everything")},
    ).tools

    def call(name, **arguments):
        return tools[name].invoke(arguments, CallContext(owner.pk))

    call("files_write_file", path=str(home / "a.txt"), content="hello")
    assert call("files_read_text_file", path=str(home / "a.txt")) == {"content": "hello"}
    assert list(tools["files_write_file"].record_of({})) == ["path"]
    call("graph_create_entities", entities=[{"name": "Ann", "entityType": "person", "observations": []}])
    assert [entity["name"] for entity in call("graph_read_graph")["entities"]] == ["Ann"]
    assert any(isinstance(part, dict) and part["file"].endswith(".png") for part in call("all_get_tiny_image"))
    links = call("all_get_resource_links", count=2)[1:]
    assert len(links) == 2 and all("text" in link or "file" in link for link in links)
