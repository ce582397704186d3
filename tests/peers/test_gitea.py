"""A real service through its own Swagger document."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import httpx2
import pytest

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
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
"""
REPOSITORY = "owner='dev', repo='app'"


@pytest.fixture
def gitea(home, monkeypatch):
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), free_port()
        (folder / "app.ini").write_text(CONFIGURATION.format(folder=folder, port=port))
        command = [program("gitea"), "--config", str(folder / "app.ini")]
        options = {"env": {"PATH": os.environ["PATH"], "HOME": name, "USER": "nobody"}, "cwd": folder}
        if os.geteuid() == 0:  # it refuses to run as root
            subprocess.run(["chown", "-R", "nobody", folder], check=True)
            options |= {"user": "nobody"}
        account = "admin user create --username dev --password long-enough-1 --email dev@example.com"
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
    for number in range(55):
        gitea.post("repos/dev/app/issues", json={"title": f"Issue {number}"}).raise_for_status()
    model.codes("count the issues", f"result = len(gitea_issue_list_issues({REPOSITORY}))")
    assert ask("count the issues").result == 55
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
