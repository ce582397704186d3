"""A real service through its own Swagger document."""

import base64
import json
import os
import subprocess
import tempfile
from pathlib import Path

import httpx2
import pytest

from agent.tools.paging.wrappers import lists_in
from agent.tools.registry import server_named, toolbox_for
from agent.tools.tool import CallContext, ToolError
from tests.peers.programs import listening, program
from tests.support.product import eventually, free_port
from tests.support.teaching import flow_of

pytestmark = pytest.mark.peers
CONFIGURATION = """
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[api]
MAX_RESPONSE_ITEMS = {page}
DEFAULT_PAGING_NUM = 2
DEFAULT_GIT_TREES_PER_PAGE = {page}
[security]
PASSWORD_HASH_ALGO = pbkdf2_v1
INSTALL_LOCK = true
[webhook]
ALLOWED_HOST_LIST = loopback
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
"""
PAGE, MANY = 3, 8
REPOSITORY = "owner='dev', repo='app'"


@pytest.fixture
def gitea(home, monkeypatch):
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), free_port()
        (folder / "app.ini").write_text(CONFIGURATION.format(folder=folder, port=port, page=PAGE))
        command = [program("gitea"), "--config", str(folder / "app.ini")]
        options = {"env": {"PATH": os.environ["PATH"], "HOME": name, "USER": "nobody"}, "cwd": folder}
        if os.geteuid() == 0:  # it refuses to run as root
            subprocess.run(["chown", "-R", "nobody", folder], check=True)
            options |= {"user": "nobody"}
        account = "admin user create --admin --username dev --password long-enough-1 --email dev@example.com"
        for words in ("migrate", f"{account} --must-change-password=false"):
            subprocess.run([*command, *words.split()], check=True, capture_output=True, **options)
        with subprocess.Popen([*command, "web"], **options) as server:
            try:
                eventually(lambda: listening(port), 90)
                url = f"http://127.0.0.1:{port}"
                api = httpx2.Client(base_url=f"{url}/api/v1/", auth=("dev", "long-enough-1"), timeout=60)
                token = api.post("users/dev/tokens", json={"name": "cuga", "scopes": ["all"]}).json()["sha1"]
                monkeypatch.setenv("GITEA_TOKEN", token)
                entry = {"url": f"{url}/swagger.v1.json", "auth": {"type": "bearer", "value": "env://GITEA_TOKEN"}}
                (home / "mcp_servers.yaml").write_text(json.dumps({"services": [{"gitea": entry}]}))
                api.auth, api.headers["Authorization"] = None, f"token {token}"
                api.post("user/repos", json={"name": "app"}).raise_for_status()
                yield api
            finally:
                server.kill()


def test_issues_are_listed_across_pages_then_created_saved_and_replayed(gitea, ask, reply, save, model):
    for number in range(MANY):
        gitea.post("repos/dev/app/issues", json={"title": f"Issue {number}"}).raise_for_status()
    model.codes("count the issues", f"result = len(gitea_issue_list_issues({REPOSITORY}))")
    assert ask("count the issues").result == MANY
    assert "gitea_issue_list_issues(" in model.prompts[0] and "find_tools" in model.prompts[0]

    for title in ("Broken link", "Slow start"):
        program = f"issue = gitea_issue_create_issue({REPOSITORY}, title={title!r})\nresult = issue['title']"
        model.codes(f'open an issue "{title}"', program)
    first = ask('open an issue "Broken link"')
    assert first.question["calls"][0]["arguments"]["title"] == "Broken link"
    flow_of(save(reply(first, approve=True), 'open an issue "Slow start"'))
    replayed = reply(ask('open an issue "Typo & <b>"'), approve=True)
    assert (replayed.route, replayed.model_calls) == ("replay", 0)
    titles = [issue["title"] for issue in gitea.get("repos/dev/app/issues").json()]
    assert {*titles} >= {"Broken link", "Typo & <b>"} and "Slow start" not in titles


def fill(api):
    """Several pages of everything that the API can create."""

    def make(method, path, sudo="dev", **body):
        return api.request(method, path, json=body, headers={"Sudo": sudo}).raise_for_status()

    def file(name):
        return {"operation": "create", "path": name, "content": base64.b64encode(name.encode()).decode()}

    app, hook = "repos/dev/app", {"type": "gitea", "config": {"url": "http://127.0.0.1:1/", "content_type": "json"}}
    make("POST", "orgs", username="works")
    team = make("POST", "orgs/works/teams", name="crew", permission="read", units=["repo.code"]).json()["id"]
    make("POST", f"{app}/contents", files=[file("README.md")])
    make("POST", f"{app}/issues", title="First")
    make("POST", f"{app}/contents", files=[file("change")], branch="main", new_branch="work")
    make("POST", f"{app}/pulls", title="Work", head="work", base="main")
    make("POST", f"{app}/wiki/new", title="Home", content_base64="aGk=")
    for name in (f"n{number}" for number in range(MANY)):
        make(
            "POST",
            "admin/users",
            username=name,
            email=f"{name}@example.com",
            password="long-enough-1",
            must_change_password=False,
        )
        make("POST", "orgs", username=f"org-{name}")
        make("POST", "user/repos", name=name)
        make("POST", "orgs/works/repos", name=name)
        make("POST", "orgs/works/teams", name=name, permission="read", units=["repo.code"])
        make("POST", "user/applications/oauth2", name=name, redirect_uris=["http://127.0.0.1:1/"])
        make("POST", "user/emails", emails=[f"dev-{name}@example.com"])
        for path in (f"teams/{team}/members/{name}", f"teams/{team}/repos/works/{name}", f"{app}/collaborators/{name}"):
            make("PUT", path)
        for path in (f"user/following/{name}", f"user/starred/dev/{name}", f"{app}/topics/{name}"):
            make("PUT", path)
        for path in (
            "user/following/dev",
            "user/starred/dev/app",
            f"{app}/subscription",
            f"orgs/works/public_members/{name}",
        ):
            make("PUT", path, sudo=name)
        for owner in (app, "orgs/works", "user"):
            make("POST", f"{owner}/hooks", **hook)
            make("POST", f"{owner}/actions/variables/{name}", value="v")
            make("PUT", f"{owner}/actions/secrets/{name}", data="v")
        for owner in (app, "orgs/works"):
            make("POST", f"{owner}/labels", name=name, color="#00aabb")
        make("POST", f"{app}/milestones", title=name)
        make("POST", f"{app}/issues", title=name)
        make("POST", f"{app}/issues/1/comments", body=name)
        make("POST", f"{app}/issues/1/reactions", sudo=name, content="+1")
        make("POST", f"{app}/issues/1/times", time=60)
        make("POST", f"{app}/contents", files=[file(name)])
        make("POST", f"{app}/contents", files=[file(f"work-{name}")], branch="work")
        make("POST", f"{app}/contents", files=[file(f"own-{name}")], branch="main", new_branch=name)
        make("POST", f"{app}/pulls", title=name, head=name, base="main")
        make("POST", f"{app}/pulls/2/reviews", body=name, event="COMMENT")
        make("POST", f"{app}/releases", tag_name=f"v-{name}")
        make("POST", f"{app}/wiki/new", title=name, content_base64="aGk=")
        make("PATCH", f"{app}/wiki/page/Home", title="Home", content_base64=file(name)["content"])
        make("POST", f"{app}/forks", sudo=name, name="fork")
    for number in range(MANY):
        make("POST", f"{app}/statuses/main", state="success", context=f"check {number}")
    return team


def held(api, path):
    """Counted without the product: the distinct records of page after page, until a page brings no new one."""
    records = set()
    for page in range(1, 200):
        reply = api.get(path, params={"page": page, "limit": PAGE})
        listed = max((items for _, items in lists_in(reply.json() if reply.is_success else [])), key=len, default=[])
        if not (new := {json.dumps(item, sort_keys=True) for item in listed} - records):
            break
        records |= new
    return len(records)


def test_every_list_operation_gives_as_many_records_as_gitea_holds(gitea, owner):
    team, tools = fill(gitea), toolbox_for(owner).tools
    known = {
        "owner": "dev",
        "repo": "app",
        "org": "works",
        "username": "dev",
        "sha": "main",
        "ref": "main",
        "pageName": "Home",
    }
    counts, refused = {}, {}
    for offer in server_named("gitea").offers:
        tool, takes = tools[offer.name], {each.name for each in offer.parameters}
        given = (
            known | {"index": 2 if "/pulls/" in offer.path else 1} | ({"id": team} if "/teams/" in offer.path else {})
        )
        needs = [each.name for each in tool.parameters if each.required and not each.paging]
        if tool.writes or not ("page" in takes or tool.returns.get("type") == "array") or set(needs) - given.keys():
            continue
        path = offer.path.format(**given).lstrip("/")
        if gitea.get(path).status_code != 200:
            continue
        try:
            reply = tool.invoke({name: given[name] for name in needs}, CallContext(owner.pk))
            counts[tool.name] = max((len(items) for _, items in lists_in(reply)), default=0), held(gitea, path)
        except ToolError as error:
            refused[tool.name] = f"{error} (it holds {held(gitea, path)})"
    paged = [count for count, _ in counts.values() if count > PAGE]
    print(f"{len(counts)} lists, {len(paged)} longer than a page, {sum(count for count, _ in counts.values())} records")
    assert ({name: pair for name, pair in counts.items() if pair[0] != pair[1]}, refused) == ({}, {})
    assert len(paged) >= 70
