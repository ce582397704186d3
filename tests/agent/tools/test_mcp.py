import os
import signal
import sys

import pytest
from mcp_types import HEADER_MISMATCH

from agent.models import ToolServer
from agent.tools.mcp.call_outside_run import call_server, call_url
from agent.tools.registry import toolbox_for
from agent.tools.tool import OutcomeUnknown, ToolError, ToolUnavailable
from tests.agent.tools import notes_server
from tests.support.loopback import HANG_UP, Response

NOTES = {"command": sys.executable, "args": [notes_server.__file__]}


def test_it_drives_the_real_time_server(servers):
    tool = servers(time={"command": sys.executable, "args": ["-m", "mcp_server_time"]}).tools["time_convert_time"]
    reply = tool.invoke({"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"})
    assert "T21:00" in reply["target"]["datetime"]
    assert not tool.writes
    with pytest.raises(ToolError, match="Nowhere") as refusal:
        tool.invoke({"source_timezone": "Nowhere", "time": "12:00", "target_timezone": "UTC"})
    assert refusal.type is ToolError


def test_a_stdio_server_gets_only_its_own_variables(servers, monkeypatch):
    monkeypatch.setenv("NOTES_KEY", "key-for-notes")
    tools = servers(notes={**NOTES, "env": {"API_KEY": "${NOTES_KEY}", "MODE": "calm"}}).tools
    env = tools["notes_read_env"].invoke({})["env"]
    assert (env["API_KEY"], env["MODE"], "NOTES_KEY" in env, "PATH" in env) == ("[secret]", "calm", False, True)


def test_a_stock_password_or_a_number_of_tokens_is_not_taken_out_of_data(servers):
    given = {
        "PG_PASSWORD": "postgres",
        "USE_TOKEN": "true",
        "MAX_TOKENS": "4000",
        "NOTE": "true of 4000 postgresql rows",
    }
    env = servers(notes={**NOTES, "env": given}).tools["notes_read_env"].invoke({})["env"]
    assert env["NOTE"] == given["NOTE"]


def test_a_session_is_kept_and_reopened_but_a_write_is_never_resent(servers, home):
    tools = servers(notes=NOTES).tools
    pid = tools["notes_read_env"].invoke({})["pid"]
    assert tools["notes_read_env"].invoke({})["pid"] == pid
    os.kill(pid, signal.SIGKILL)
    assert tools["notes_add_note"].invoke({"note_text": "first"}) == "noted"
    with pytest.raises(OutcomeUnknown):
        tools["notes_add_note"].invoke({"note_text": "fatal"})
    assert tools["notes_read_env"].invoke({})["pid"] != pid
    assert (home / "notes.txt").read_text() == "first\nfatal\n"


def test_a_server_that_does_not_start_costs_only_its_own_tools(servers):
    crash = {"command": sys.executable, "args": ["-c", "raise SystemExit('no licence')"]}
    toolbox = servers(notes=NOTES, absent={"command": "no-such-program"}, crash=crash)
    assert "notes_add_note" in toolbox.tools
    assert "cannot be started" in toolbox.outages["absent"]
    assert "no licence" in toolbox.outages["crash"]


def test_the_memory_server_can_be_called_but_is_not_offered(servers):
    assert not [name for name in servers(evolve=NOTES).tools if name.startswith("evolve")]
    assert call_server("evolve", "add-note", {"note-text": "x"}, 10) == "noted"


@pytest.mark.parametrize(
    ("fault", "failure"),
    [(Response("", 401), ToolUnavailable), (Response("", 502), OutcomeUnknown), (HANG_UP, OutcomeUnknown)],
)
def test_a_write_over_http_says_how_far_it_got(serve, fault, failure):
    def respond(request):
        message = request.json or {}
        if message.get("method") == "tools/call":
            return fault
        if message.get("method") not in ("initialize", "tools/list"):
            return Response(b"", 405 if "id" in message or not message else 202)
        result = notes_server.answer(message["method"], message.get("params") or {})
        return {"jsonrpc": "2.0", "id": message["id"], "result": result}

    service = serve(respond)
    with pytest.raises(failure):
        call_url(f"{service.url}/mcp", "add-note", {}, 10)
    assert sum(b"tools/call" in request.body for request in service.requests) == 1


def test_a_write_that_the_client_sends_again_after_a_refusal_is_judged_by_its_last_sending(serve):
    mismatch = {"error": {"code": HEADER_MISMATCH, "message": "List the tools first"}}
    listed = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
    results = {
        "server/discover": {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}, **listed},
        "tools/list": {"tools": notes_server.TOOLS, **listed},
    }

    def respond(request):
        envelope = {"jsonrpc": "2.0", "id": request.json["id"]}
        if result := results.get(request.json["method"]):
            return envelope | {"result": result}
        return Response(envelope | mismatch, 400) if sendings() == 1 else Response("", 502)

    def sendings():
        return sum(b"tools/call" in request.body for request in service.requests)

    service = serve(respond)
    with pytest.raises(OutcomeUnknown):
        call_url(f"{service.url}/mcp", "add-note", {}, 10)
    assert sendings() == 2


def test_a_servers_instructions_reach_only_those_who_may_use_it(servers, owner):
    assert servers(notes=NOTES).instructions == {"notes": "Keep notes short."}
    ToolServer.objects.create(name="notes", restricted=True)
    assert not toolbox_for(owner).instructions
