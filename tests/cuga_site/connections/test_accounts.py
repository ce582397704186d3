import base64
import hashlib
import json
import sys
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
from click.testing import CliRunner

from agent import background
from agent.models import Connection, LearnedShape
from agent.tools.entries.reading import checked
from agent.tools.registry import toolbox_for
from cuga_site.cli.connections import connections
from cuga_site.connections.control import connect_by_value
from cuga_site.runs.start import start_flow
from tests.agent.tools import notes_server
from tests.cuga_site.browsing import look_up_flow, post, visit
from tests.support.loopback import Response
from tests.support.triggers import note_flow

PAGE = "/account/connections/"


@pytest.fixture
def declare(home):
    return lambda name, **entry: (home / "mcp_servers.yaml").write_text(json.dumps({"services": [{name: entry}]}))


@pytest.fixture
def seen(helpdesk, declare):
    """The credential of each call to a helpdesk that takes each user's own token."""
    declare("helpdesk", url=helpdesk.document_url, auth={"type": "bearer", "per_user": True})
    found = []
    helpdesk.before = lambda request: found.append(request.headers["Authorization"])
    return found


class Provider:
    """It replaces the refresh token at each use, and takes only its latest access token."""

    def __init__(self):
        self.issued, self.asked, self.revoked = 0, {}, False

    def token(self, request):
        form = dict(parse_qsl(request.body.decode()))
        challenge = base64.urlsafe_b64encode(hashlib.sha256(form.get("code_verifier", "").encode()).digest())
        first = form.get("code") == "the code" and challenge.decode().rstrip("=") == self.asked["code_challenge"]
        same = all(form.get(name) == self.asked.get(name) for name in ("client_id", "resource"))
        if self.revoked or not same or not (first or form.get("refresh_token") == f"refresh-{self.issued}"):
            return Response({"error": "invalid_grant"}, 400)
        self.issued += 1
        return {"access_token": f"access-{self.issued}", "refresh_token": f"refresh-{self.issued}", "expires_in": 3600}

    def accepts(self, request):
        return request.headers["Authorization"] == f"Bearer access-{self.issued}" and not self.revoked

    def sign_in(self, client, server, **answer):
        self.asked = dict(parse_qsl(urlsplit(post(client, f"{PAGE}{server}/authorize/").json()["go"]).query))
        reply = client.get(self.asked["redirect_uri"], {"state": self.asked["state"], "code": "the code", **answer})
        background.drain()
        return reply


def test_each_user_calls_with_their_own_credential_and_a_run_without_one_waits(
    seen, api, owner, teammate, team, settled, reply, monkeypatch
):
    monkeypatch.setenv("OPERATORS", "the operator's secret")
    assert "secret-of" not in api(owner).put("/api/v1/connections/helpdesk/", {"value": "secret-of-owner"}).text
    flow = note_flow(owner)
    flow.groups.add(team)
    arguments = {"ticket_id": 1001, "text": "hi"}
    assert settled(start_flow(owner, flow, arguments, approve_writes=True)).status == "succeeded"
    shared = reply(settled(start_flow(teammate, flow, arguments)), approve=True)
    assert (
        shared.question["kind"] == "connect" and f"{PAGE}#helpdesk" in visit(teammate).get(f"/runs/{shared.pk}/").text
    )
    CliRunner().invoke(connections, ["set", "helpdesk", "--user", "teammate"], input="${OPERATORS}\n")
    assert settled(shared).question["accounts"] == {"helpdesk": "own"}
    assert "with your own account" in visit(teammate).get(f"/runs/{shared.pk}/").text
    assert reply(shared, approve=True).status == "succeeded"
    assert seen == ["Bearer secret-of-owner", "Bearer ${OPERATORS}"]
    shown = api(owner).get("/api/v1/connections/").text + visit(owner).get(PAGE).text
    assert '"connected":true' in shown and "secret-of" not in shown + str(list(Connection.objects.values()))

    api(teammate).delete("/api/v1/connections/helpdesk/")
    assert settled(start_flow(teammate, flow, arguments)).question["kind"] == "connect"
    assert [each.user for each in Connection.objects.all()] == [owner]


def test_neither_a_teammates_failure_nor_an_operators_check_borrows_the_owners_account(
    seen, owner, teammate, team, outsider, helpdesk, settled
):
    for user in (owner, teammate):
        connect_by_value(user, "helpdesk", f"secret-of-{user}")
    flow = look_up_flow(owner)
    flow.groups.add(team)
    seen.clear()
    outsider.is_staff = outsider.is_superuser = True
    outsider.save()
    checking = {"action": "verify_again", "_selected_action": flow.pk}
    assert "needs your own account" in visit(outsider).post("/admin/flows/savedflow/", checking, follow=True).text
    helpdesk.renamed["title"] = "subject"
    assert settled(start_flow(teammate, flow, {"ticket_id": 1001})).status == "failed"
    flow.refresh_from_db()
    assert set(seen) == {"Bearer secret-of-teammate"} and not flow.drift


def test_a_credential_is_not_sent_to_a_new_address_and_another_key_cannot_read_it(
    seen, owner, helpdesk, declare, settings
):
    connect_by_value(owner, "helpdesk", "secret")
    key, settings.SECRET_KEY = settings.SECRET_KEY, "another"
    assert toolbox_for(owner).unconnected == {"helpdesk"}
    settings.SECRET_KEY = key
    assert not toolbox_for(owner).unconnected
    declare("helpdesk", url=helpdesk.document_url, base_url=helpdesk.url, auth={"type": "bearer", "per_user": True})
    assert toolbox_for(owner).unconnected == {"helpdesk"} and "no longer used" in visit(owner).get(PAGE).text
    for auth in [{"type": "bearer", "value": "x"}, {"type": "oauth2"}, {"type": "env", "key": "K"}, {"type": "header"}]:
        assert isinstance(checked("x", {"url": helpdesk.document_url, "auth": auth | {"per_user": True}}), str)


def test_oauth_connects_with_pkce_refreshes_and_asks_again_once_it_is_revoked(owner, helpdesk, declare, serve, settled):
    provider, client = Provider(), visit(owner)
    url = serve(provider.token).url
    auth = {
        "type": "oauth2",
        "per_user": True,
        "authorize_url": f"{url}/a?tenant=1",
        "token_url": url,
        "client_id": "us",
    }
    declare("helpdesk", url=helpdesk.document_url, auth=auth)
    helpdesk.before = lambda request: None if provider.accepts(request) else Response({}, 401)
    for wrong in ({"state": "forged"}, {"code": "", "error": "access_denied"}, {"code": "other"}):
        assert provider.sign_in(client, "helpdesk", **wrong).status_code == 400 and not Connection.objects.exists()
    assert provider.sign_in(client, "helpdesk").url == PAGE and provider.asked["tenant"] == "1"
    flow, arguments = note_flow(owner), {"ticket_id": 1001, "text": "hi"}
    for stale in ("access-1", "access-2"):
        helpdesk.before = lambda request, stale=stale: stale in request.headers["Authorization"] and Response({}, 401)
        assert settled(start_flow(owner, flow, arguments, approve_writes=True)).status == "succeeded"
    assert provider.issued == 3 and len(helpdesk.writes) == 2

    helpdesk.before = lambda request: None if provider.accepts(request) else Response({}, 401)
    provider.revoked = True
    run = settled(start_flow(owner, flow, arguments, approve_writes=True))
    assert "no longer accepts" in run.question["text"]
    provider.revoked = False
    provider.sign_in(client, "helpdesk")
    assert settled(run).status == "succeeded" and len(helpdesk.writes) == 3


def test_a_hosted_mcp_server_says_where_to_sign_in_and_the_agents_run_goes_on(
    owner, declare, serve, ask, model, settled
):
    provider = Provider()

    def respond(request):
        url = hosted.url
        endpoints = {f"{name}_endpoint": f"{url}/{name}" for name in ("authorization", "token", "registration")}
        fixed = {
            "/about": {
                "resource": f"{url}/mcp",
                "authorization_servers": [f"{url}/tenant"],
                "scopes_supported": ["notes"],
            },
            "/.well-known/oauth-authorization-server/tenant": {"issuer": f"{url}/tenant", **endpoints},
        }
        if request.path == "/registration":
            return request.json | {"client_id": "registered"}
        if request.path != "/mcp":
            return provider.token(request) if request.path == "/token" else fixed[request.path]
        if not provider.accepts(request):
            return Response({}, 401, {"WWW-Authenticate": f'Bearer resource_metadata="{url}/about"'})
        if request.method != "POST" or "id" not in (message := request.json):
            return Response(b"", 202 if request.method == "POST" else 405)
        if message["method"] not in ("initialize", "tools/list", "tools/call"):
            return {"jsonrpc": "2.0", "id": message["id"], "error": {"code": -32601, "message": "Unknown"}}
        return {
            "jsonrpc": "2.0",
            "id": message["id"],
            "result": notes_server.answer(message["method"], message.get("params") or {}),
        }

    hosted = serve(respond)
    declare("notes", type="mcp", url=f"{hosted.url}/mcp", auth={"type": "oauth2", "per_user": True})
    model.codes("which process", "notes_connect()", "result = notes_read_env()['pid'] > 0")
    run = ask("which process")
    assert run.question["server"] == "notes" and "notes_connect()" in model.prompts[0]
    provider.sign_in(visit(owner), "notes")
    assert (provider.asked["client_id"], provider.asked["scope"]) == ("registered", "notes")
    assert provider.asked["resource"] == f"{hosted.url}/mcp" and settled(run).result is True


def test_a_command_runs_once_for_each_user_with_their_own_variable(owner, teammate, declare):
    auth = {"type": "env", "key": "NOTES_TOKEN", "per_user": True}
    declare("notes", command=sys.executable, args=[str(Path(notes_server.__file__))], auth=auth)
    replies = []
    for user in (owner, teammate):
        connect_by_value(user, "notes", user.username.lower()[:5])
        replies.append(toolbox_for(user).tools["notes_read_env"].invoke({}))
    assert [reply["env"]["NOTES_TOKEN"] for reply in replies] == ["owner", "teamm"]
    assert replies[0]["pid"] != replies[1]["pid"] and not LearnedShape.objects.exists()
