"""Triggers, notices and users' own accounts, against a real Gitea, mail server, browser, database and broker."""

import json
import re
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import browser  # noqa: F401
from tests.peers.test_gitea import gitea  # noqa: F401
from tests.support.cluster import Cluster
from tests.support.mail import mail_server
from tests.support.product import Product, eventually
from tests.support.servers import Postgres
from tests.support.triggers import NOTE

pytestmark = pytest.mark.peers

GREET = """def greet(number: int, text: str):
    return gitea_issue_create_comment(owner="dev", repo="app", index=number, body=text)["user"]["login"]
"""
PASSWORD = "long-enough-1"
SET_UP = """
from django.contrib.auth.models import Group, User
team = Group.objects.create(name="team")
for name in ("ana", "bo"):
    User.objects.create_user(name, f"{name}@example.com", %r).groups.add(team)
"""


def define(api, code, wording, *examples):
    examples = [{"task": wording.format(*each.values()), "arguments": each} for each in examples]
    reply = api.post("flows/", json={"name": re.search(r"def (\w+)", code)[1], "code": code, "examples": examples})
    assert reply.is_success, reply.text


def newest_run(api, status):
    return eventually(lambda: api.get("runs/", params={"status": status}).json()["results"], 90)[0]


def test_gitea_sets_off_flows_that_act_as_their_users_and_a_failure_arrives_by_mail(gitea, product, browser):  # noqa: F811
    root = str(gitea.base_url).removesuffix("/api/v1/")
    client = {"name": "cuga", "redirect_uris": [f"{product.url}/account/connections/callback/"]}
    client = gitea.post("user/applications/oauth2", json=client | {"confidential_client": True}).json()
    auth = {
        "type": "oauth2",
        "per_user": True,
        "client_id": client["client_id"],
        "client_secret": client["client_secret"],
    }
    auth |= {"authorize_url": f"{root}/login/oauth/authorize", "token_url": f"{root}/login/oauth/access_token"}
    entry = {"url": f"{root}/swagger.v1.json", "auth": auth}
    (product.home / "mcp_servers.yaml").write_text(json.dumps({"services": [{"gitea": entry}]}))
    gitea.post("repos/dev/app/issues", json={"title": "First"}).raise_for_status()

    def comments(number):
        return [
            (each["user"]["login"], each["body"])
            for each in gitea.get(f"repos/dev/app/issues/{number}/comments").json()
        ]

    def hook(api, events, **body):
        trigger = {"flow": "greet", "webhook": True, "approve_writes": True, "secret": "shared with Gitea", **body}
        trigger = api.post("triggers/", json=trigger).raise_for_status().json()
        config = {"url": trigger["url"], "content_type": "json", "secret": "shared with Gitea"}
        gitea.post("repos/dev/app/hooks", json={"type": "gitea", "active": True, "events": events, "config": config})
        return f"triggers/{trigger['id']}/"

    with mail_server() as (mail_url, mails):
        (product.home / "settings.toml").write_text(f'[notices.channels]\nmail = "{mail_url}"\n')
        product.start()
        django = Product(product.home, product.environment, program=(product.program[0], "-m", "django"))
        django.command("shell", "--settings", "cuga_site.settings", "-c", SET_UP % PASSWORD, check=True)
        ana, bo = product.api("ana"), product.api("bo")
        define(ana, GREET, 'greet issue {} with "{}"', {"number": 1, "text": "hi"}, {"number": 2, "text": "hello"})
        ana.patch("flows/greet/", json={"groups": ["team"]}).raise_for_status()

        for name, api in (("ana", ana), ("bo", bo)):
            account = {"username": name, "email": f"{name}@example.com", "password": PASSWORD}
            gitea.post("admin/users", json=account | {"must_change_password": False}).raise_for_status()
            asked = {"arguments": {"number": 1, "text": f"From {name}"}, "approve_writes": True, "wait": 60}
            run = api.post("flows/greet/run/", json=asked).json()
            with browser.new_context() as context:
                (page := context.new_page()).goto(f"{product.url}/runs/{run['id']}/")
                page.get_by_label("Username").fill(name)
                page.get_by_label("Password").fill(PASSWORD)
                page.keyboard.press("Enter")
                page.get_by_role("link", name="Connect gitea").click()
                page.get_by_role("button", name="Sign in at gitea").click()
                page.locator("#user_name").fill(name)
                page.locator("#password").fill(PASSWORD)
                page.keyboard.press("Enter")
                page.get_by_role("button", name="Authorize Application").click()
                expect(page.get_by_text("gitea is connected")).to_be_visible()
            assert newest_run(api, "succeeded")["answer"] == name
        assert comments(1) == [("ana", "From ana"), ("bo", "From bo")]

        greeting = {"arguments": {"text": "Thanks"}, "from_payload": {"number": "issue.number"}}
        hook(bo, ["issues"], condition="action == 'opened'", **greeting)
        gitea.post("repos/dev/app/issues", json={"title": "Second"})
        assert eventually(lambda: comments(2), 60) == [("bo", "Thanks")]

        looping = hook(ana, ["issue_comment"], **greeting)
        gitea.post("repos/dev/app/issues/1/comments", json={"body": "Anyone?"})
        assert "set it off" in eventually(lambda: ana.get(looping).json()["paused"], 90)
        assert comments(1).count(("ana", "Thanks")) == 5

        ana.post("channels/", json={"name": "mail"}).raise_for_status()
        hook(ana, ["issues"], condition="action == 'closed'", arguments={"number": 2, "text": ""})
        gitea.patch("repos/dev/app/issues/2", json={"state": "closed"})
        [mail] = eventually(lambda: mails, 90)
    assert (mail["To"], mail["Subject"]) == ("ana@example.com", "The webhook of greet failed")
    assert (
        "422" in mail.get_content() and f"{product.url}/runs/{newest_run(ana, 'failed')['id']}/" in mail.get_content()
    )
    assert comments(2) == [("bo", "Thanks")]


def test_a_queue_that_no_worker_serves_is_reported_and_a_restore_and_a_move_keep_the_accounts(
    postgres, valkey, home, model, helpdesk, tmp_path
):
    entry = {"url": helpdesk.document_url, "auth": {"type": "bearer", "per_user": True}}
    (home / "mcp_servers.yaml").write_text(json.dumps({"services": [{"helpdesk": entry}]}))
    environment = {"DATABASE_URL": postgres.url, "REDIS_URL": valkey.url, "CUGA_SERVER__LEASE_SECONDS": "2"}
    with ExitStack() as started:
        cluster = started.enter_context(Cluster(home, environment, 1, 1))
        api = (web := cluster.webs[0].start()).api("admin")
        api.put("connections/helpdesk/", json={"value": "my own token"}).raise_for_status()
        define(api, NOTE, 'note on {} "{}"', {"ticket_id": 1001, "text": "hi"}, {"ticket_id": 1002, "text": "seen"})
        body = {"flow": "note", "webhook": True, "arguments": {"ticket_id": 1003, "text": "x"}, "approve_writes": True}
        assert api.post(api.post("triggers/", json=body).json()["url"], json={}).status_code == 202

        [notice] = eventually(lambda: api.get("notices/").json()["results"], 60)
        advice = "cuga worker --queue trigger"
        api.get(web.sign_in_link)
        assert advice in notice["text"] and advice in api.get(web.url + notice["path"]).text
        assert advice in web.command("doctor").stdout
        cluster.workers[0].start()
        newest_run(api, "succeeded")
        assert "each queue has a worker" in web.command("doctor").stdout
        web.command("backup", str(tmp_path / "backup.zip"), check=True)

    (elsewhere := tmp_path / "elsewhere").mkdir()
    restored = Product(elsewhere, {"DATABASE_URL": "", "REDIS_URL": ""})
    restored.command("restore", str(tmp_path / "backup.zip"), check=True)
    words = ["--flow", "note", "--arg", "ticket_id=1004", "--arg", "text=y", "--approve-writes", "--user", "admin"]
    with Postgres() as empty:
        restored.environment["DATABASE_URL"] = empty.url
        restored.command("move", check=True)
        restored.command("run", *words, check=True)
        assert "restored from a backup" in restored.command("triggers", "list", "--user", "admin").stdout
    assert [each.headers["Authorization"] for each in helpdesk.requests if each.method == "POST"] == [
        "Bearer my own token"
    ] * 2
