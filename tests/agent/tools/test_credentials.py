import json
import logging
import shutil
import ssl
import subprocess
import time
from urllib.parse import parse_qsl

import pytest

from agent.models import CallTurn, Step
from agent.tools.connections.secrets import redact
from agent.tools.tool import ToolError, ToolUnavailable
from tests.support.helpdesk import operation
from tests.support.loopback import Response

PATHS = {"/me": {"get": operation("getMe", {})}}


@pytest.mark.parametrize(
    ("auth", "sent"),
    [
        ({"type": "bearer", "value": "env://A_KEY"}, "Authorization: Bearer k3y-of-ours"),
        ({"type": "basic", "value": "me:${A_KEY}"}, "Authorization: Basic bWU6azN5LW9mLW91cnM="),
        ({"type": "header", "key": "X-Key", "value": "token ${A_KEY}"}, "X-Key: token k3y-of-ours"),
        ({"type": "api-key", "value": "env://A_KEY"}, "/me?api_key=k3y-of-ours"),
        ({"type": "query", "key": "k", "value": "env://A_KEY"}, "/me?k=k3y-of-ours"),
    ],
)
def test_each_kind_is_resolved_at_use_and_a_missing_one_sends_nothing(described, monkeypatch, auth, sent):
    tools, service = described(PATHS, auth=auth)
    with pytest.raises(ToolUnavailable, match="A_KEY is not set"):
        tools["api_get_me"].invoke({})
    monkeypatch.setenv("A_KEY", "k3y-of-ours")
    tools["api_get_me"].invoke({})
    [request] = service.requests
    assert sent in f"{request.target}\n{request.headers}"


def test_an_echoed_secret_reaches_no_prompt_journal_or_log(described, ask, model, caplog):
    replies = [lambda said: Response({"detail": f"bad {said}"}, 400), lambda said: {"token": said}]
    auth = {"type": "bearer", "value": "very-s3cret/+="}
    described(PATHS, lambda request: replies.pop(0)(request.headers["Authorization"]), auth=auth)
    model.codes("get me", "result = api_get_me()", "me = api_get_me()\nprint(me)", "result = me")
    run = ask("get me")
    assert run.result == {"token": "Bearer [secret]"}
    assert "s3cret" not in f"{model.prompts} {list(Step.objects.values())} {caplog.text}"


@pytest.mark.parametrize("grant", [{"client_secret": "client-s3cret"}, {"refresh_token": "refresh-0"}])
def test_an_oauth2_token_is_kept_and_renewed_when_it_is_refused(described, serve, grant):
    def issue(request):
        number = len(provider.requests)
        return {"access_token": f"access-{number}", "refresh_token": f"refresh-{number}", "expires_in": 3600}

    provider, valid = serve(issue), {"Bearer access-1"}
    auth = {"type": "oauth2", "token_url": provider.url, "client_id": "us", **grant}
    tools, _ = described(
        PATHS, lambda r: {"ok": 1} if r.headers["Authorization"] in valid else Response({}, 401), auth=auth
    )
    assert [tools["api_get_me"].invoke({}) for _ in range(2)] == [{"ok": 1}] * 2 and len(provider.requests) == 1
    valid = {"Bearer access-2"}
    assert tools["api_get_me"].invoke({}) == {"ok": 1}
    renewal = dict(parse_qsl(provider.requests[1].body.decode()))
    assert renewal.get("refresh_token") == ("refresh-1" if "refresh_token" in grant else None)


@pytest.mark.skipif(not shutil.which("openssl"), reason="It needs openssl to make a certificate.")
def test_a_private_authority_is_trusted_only_when_named(home, serve, described):
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out ca.pem"
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*request.split(), *names], cwd=home, check=True, capture_output=True)
    context, service = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), serve(lambda request: {"ok": 1})
    context.load_cert_chain(home / "ca.pem", home / "key.pem")
    address = service.secured(context)
    with pytest.raises(ToolUnavailable, match="CERTIFICATE_VERIFY_FAILED"):
        described(PATHS, base_url=address)[0]["api_get_me"].invoke({})
    assert described(PATHS, base_url=address, ca_file="ca.pem")[0]["api_get_me"].invoke({}) == {"ok": 1}


def test_each_call_books_its_turn_in_the_database_that_all_workers_share(described):
    tools, _ = described(PATHS, calls_per_second=20)
    started = time.time()
    for _ in range(4):
        tools["api_get_me"].invoke({})
    assert CallTurn.objects.get(server="api").next_at >= started + 4 / 20 - 0.001
    assert time.time() >= started + 3 / 20 - 0.001


def test_a_credential_is_masked_in_its_own_servers_replies_only_and_redacted_before_its_first_use(home, serve, servers):
    service = serve(lambda request: {"note": "blue-harbour-42"})
    (home / "api.json").write_text(json.dumps({"openapi": "3.0.3", "paths": PATHS}))
    (home / "cuga_workspace" / "a.txt").write_text("blue-harbour-42")
    entry = {"url": "api.json", "base_url": service.url}
    tools = servers(ours=entry | {"auth": {"type": "bearer", "value": "blue-harbour-42"}}, other=entry).tools
    assert redact("in blue-harbour-42") == "in [secret]"
    assert [tools[f"{name}_get_me"].invoke({})["note"] for name in ("ours", "other")] == ["[secret]", "blue-harbour-42"]
    assert tools["workspace_read_file"].invoke({"path": "a.txt"}) == "blue-harbour-42"


def test_a_write_that_is_refused_for_its_token_goes_out_once_more_with_a_new_one(described, serve):
    provider = serve(lambda request: {"access_token": f"access-{len(provider.requests)}"})
    auth = {"type": "oauth2", "token_url": provider.url, "client_id": "us", "client_secret": "client-s3cret"}
    paths = {"/pay": {"post": operation("pay", {})}}
    tools, service = described(
        paths, lambda r: {} if r.headers["Authorization"][-1] == "2" else Response({}, 401), auth=auth
    )
    assert (tools["api_pay"].invoke({}), len(service.requests)) == ({}, 2)


@pytest.mark.parametrize("password", ["ab", "postgres", "sunshine"])
def test_a_credential_that_could_be_a_word_is_masked_in_errors_and_logs_but_not_in_data(described, password):
    replies = [{"note": password}, Response({"detail": f"wrong: {password}"}, 400), {"ok": False, "error": password}]
    tools, _ = described(PATHS, lambda request: replies.pop(0), auth={"type": "basic", "value": f"me:{password}"})
    assert tools["api_get_me"].invoke({}) == {"note": password}
    for _ in range(2):
        with pytest.raises(ToolError, match=r"\[secret\]") as error:
            tools["api_get_me"].invoke({})
        assert password not in str(error.value)
    [console] = [handler for handler in logging.root.handlers if handler.name == "console"]
    record = logging.makeLogRecord({"msg": "sent %s", "args": (password,), "exc_info": (None, OSError(password), None)})
    assert console.filter(record) and (record.getMessage(), record.exc_text) == ("sent [secret]", "OSError: [secret]")
