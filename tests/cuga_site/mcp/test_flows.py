"""Flows as MCP tools, called by the official client."""

import asyncio
import re

import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

from agent.models import Run
from agent.runs import wakeups
from cuga_site.accounts.tokens import issue_token
from cuga_site.asgi import MCP_ENDPOINTS, application
from cuga_site.mcp.flows import OUTCOME
from flows.language.parameters import Example
from flows.saving.curation import set_enabled
from flows.saving.versions import define_flow
from tests.cuga_site.browsing import look_up_flow, visit

SITE = "http://testserver"
NUDGE = """from typing import Literal
def nudge(ticket_id: int, text: Literal['hi', 'bye'] = 'hi'):
    return helpdesk_add_comment(ticket_id, text)['text']"""


@pytest.fixture(autouse=True)
def own_loop(monkeypatch):
    monkeypatch.setattr(wakeups, "_server_loop", None)  # so that later tests do not inherit a closed loop


@pytest.fixture
def nudge(owner, helpdesk):
    examples = [Example(f"nudge ticket {id}", {"ticket_id": id}, owner.date_joined.date()) for id in (1001, 1002)]
    return define_flow(owner, "nudge", NUDGE, examples)


def over_http(user, use, **headers):
    headers |= {"Authorization": f"Bearer {issue_token(user, 'agent', 'mcp')}"} if user else {}

    async def connected():
        transport = httpx2.ASGITransport(application)
        async with httpx2.AsyncClient(transport=transport, base_url=SITE, headers=headers) as http:
            return await use(http)

    return asyncio.run(connected())


def as_client(user, use):
    async def session(http):
        async with mcp.Client(streamable_http_client(f"{SITE}/mcp", http_client=http)) as client:
            return await use(client)

    return over_http(user, session)


def listed(user):
    return {tool.name: tool for tool in as_client(user, lambda client: client.list_tools()).tools}


def call(user, name, **arguments):
    reply = as_client(user, lambda client: client.call_tool(name, arguments))
    return reply.content[0].text if reply.is_error else reply.structured_content


def test_each_flow_is_a_typed_tool_that_says_whether_it_writes(owner, nudge):
    flow, tools = look_up_flow(owner), listed(owner)
    hints = {name: tool.annotations.read_only_hint for name, tool in tools.items()}
    assert hints == {"look_up": True, "nudge": False, OUTCOME: True}
    text = {"type": "string", "enum": ["hi", "bye"], "default": "hi"}
    text |= {"description": "The text for helpdesk_add_comment.", "examples": ["hi"]}
    about = "The ticket_id for helpdesk_add_comment. It was “1001” in “nudge ticket 1001”."
    ticket = {"type": "integer", "description": about, "examples": [1001]}
    assert tools["nudge"].input_schema["properties"] == {"ticket_id": ticket, "text": text}
    assert tools["nudge"].input_schema["required"] == ["ticket_id"]

    assert call(owner, "look_up", ticket_id=1005)["result"] == "Ticket 5"
    assert "has to be a whole number" in call(owner, "look_up", ticket_id="any")
    assert "No such ticket" in call(owner, "look_up", ticket_id=7)
    set_enabled(flow, False)
    assert "look_up" not in listed(owner) and "is disabled" in call(owner, "look_up", ticket_id=1005)


def test_a_write_waits_for_its_owner_unless_they_always_allow_it(owner, nudge, helpdesk, reply):
    assert "no parameter" in call(owner, "nudge", ticket_id=1003, approve_writes=True)
    waiting = call(owner, "nudge", ticket_id=1003)
    assert (waiting["status"], waiting["page"]) == ("waiting", f"{SITE}/runs/{waiting['run']}/")
    assert call(owner, OUTCOME, run=waiting["run"], approve=True)["status"] == "waiting" and not helpdesk.writes

    reply(Run.objects.get(), approve=True, always=True)
    assert call(owner, OUTCOME, run=waiting["run"])["result"] == "hi"
    assert call(owner, "nudge", ticket_id=1004, text="bye")["result"] == "bye" and len(helpdesk.writes) == 2


def test_an_agents_token_cannot_approve_over_rest_either(owner, nudge, client, helpdesk):
    run = call(owner, "nudge", ticket_id=1003)["run"]
    page = visit(owner).post("/account/tokens/", {"name": "agent", "reach": "mcp", "days": 0}).text
    token = re.search(r"Bearer cuga_[\w-]+", page)[0]
    sent = {"content_type": "application/json", "HTTP_AUTHORIZATION": token}
    assert client.post(f"/api/v1/runs/{run}/answer/", {"approve": True}, **sent).status_code == 403
    assert (
        client.post("/api/v1/runs/", {"task": "nudge ticket 1003", "approve_writes": True}, **sent).status_code == 403
    )
    assert not helpdesk.writes


def test_a_teammate_calls_a_shared_flow_in_a_run_of_their_own(owner, teammate, outsider, team, nudge):
    nudge.groups.add(team)
    owner.allowances.create(version=nudge.version)
    theirs = call(teammate, "nudge", ticket_id=1003)
    assert theirs["status"] == "waiting"
    assert list(listed(outsider)) == [OUTCOME] and "no tool named" in call(outsider, "nudge", ticket_id=1003)
    for other in (owner, outsider):
        assert "no such run" in call(other, OUTCOME, run=theirs["run"])


@pytest.mark.parametrize("path", MCP_ENDPOINTS)
def test_an_endpoint_turns_away_nobody_other_hosts_and_other_sites(path, owner):
    def status(user, **headers):
        return over_http(user, lambda http: http.put(path), **headers).status_code

    assert status(None) == 401
    assert status(owner, Host="elsewhere.example") == 400
    assert {status(owner, Origin=origin) for origin in ("http://elsewhere.example", f"{SITE}:81", "null")} == {403}
    assert status(owner) == status(owner, Origin=SITE) == 405  # past the guards
