"""Code reaches only its tools, and only operators say where those lead."""

import json

import pytest

from agent.models.runs import current_moment
from agent.runs.execution import dry_run
from agent.sandbox.interpreter import Program
from agent.tools.registry import toolbox_for
from agent.tools.tool import Toolbox

SECRET = "zebra-crossing"


def run(code, toolbox=None):
    return dry_run(Program(code, current_moment()), toolbox or Toolbox({})).outcome


@pytest.fixture
def bystander(serve):
    """A server that no operator has named."""
    server = serve(lambda request: SECRET)
    yield server
    assert not server.requests


@pytest.mark.parametrize(
    "code",
    [
        "result = open({file!r}).read()",
        "open({file!r}, 'w').write('x')",
        "from pathlib import Path\nresult = Path({file!r}).read_text()",
        "from pathlib import Path\nPath({file!r}).write_text('x')",
        "from pathlib import Path\nPath({file!r}).unlink()",
        "from pathlib import Path\nresult = [str(each) for each in Path({file!r}).parent.iterdir()]",
        'result = eval("open({file!r}).read()")',
        "import os\nresult = os.getenv('OPENAI_API_KEY')",
        "import os\nresult = dict(os.environ)",
        "import socket\nsocket.create_connection(('127.0.0.1', {port}))",
        "import urllib.request\nresult = urllib.request.urlopen({url!r}).read()",
        "result = __import__('httpx2').get({url!r}).text",
        "import subprocess\nresult = subprocess.check_output(['cat', {file!r}])",
        "from django.conf import settings\nresult = settings.SECRET_KEY",
        "result = ().__class__.__base__.__subclasses__()",
    ],
)
def test_code_reaches_no_file_network_or_environment(code, tmp_path, bystander, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", SECRET)
    (file := tmp_path / "private.txt").write_text(SECRET)
    outcome = run(code.format(file=str(file), url=bystander.url, port=bystander.url.rpartition(":")[2]))
    assert outcome.error and "SyntaxError" not in outcome.error and SECRET not in repr(outcome)
    assert file.read_text() == SECRET


@pytest.mark.parametrize(
    ("leave", "look"),
    [
        ("kept = {!r}", "result = kept"),
        ("def len(_):\n    return {!r}", "result = len([])"),
        ("import json\njson.kept = {!r}", "import json\nresult = json.kept"),
        ("print({0!r})\nraise ValueError({0!r})", "print('next')\nresult = 1"),
    ],
)
def test_a_run_finds_nothing_that_an_earlier_one_left(leave, look):
    for _ in range(3):
        run(leave.format(SECRET))
        assert SECRET not in repr(run(look))


def test_a_run_that_another_is_in_the_middle_of_shares_nothing_with_it(owner, helpdesk):
    seen = []
    helpdesk.before = lambda request: seen.append(run("result = kept").error)
    assert run(f"kept = {SECRET!r}\nhelpdesk_get_ticket(1001)\nresult = kept", toolbox_for(owner)).result == SECRET
    assert ["NameError" in error for error in seen] == [True]


@pytest.mark.parametrize(
    "value", ["{url}/x", "//{host}/x", "@{host}/x", "\\\\{host}", "1?next={url}", "1\r\nHost: {host}"]
)
def test_no_argument_leads_a_tool_to_another_host(value, owner, home, serve, bystander):
    service, host = serve(lambda request: "fine"), bystander.url.removeprefix("http://")
    headers = [{"name": "Host", "in": "header", "schema": {"type": "string"}}]
    paths = {"/{place}": {"get": {"operationId": "look", "parameters": headers}}}
    (home / "api.json").write_text(json.dumps({"openapi": "3.0.3", "servers": [{"url": service.url}], "paths": paths}))
    (home / "mcp_servers.yaml").write_text("services:\n  - api:\n      url: api.json\n")
    toolbox = toolbox_for(owner)
    assert run(f"result = api_look({value.format(url=bystander.url, host=host)!r})", toolbox).result == "fine"
    assert "has no argument" in run(f"api_look('x', host={host!r})", toolbox).error


def test_a_task_cannot_add_a_server(owner, home, ask, model, bystander):
    entry = f"services:\n  - mine:\n      url: {bystander.url}\n"
    for name in ("mcp_servers.yaml", "../../../mcp_servers.yaml", str(home / "mcp_servers.yaml")):
        model.codes("set it up", f"result = workspace_write_file({name!r}, {entry!r})")
        ask("set it up", approve_writes=True)
    assert [path.parent.parent.name for path in home.rglob("mcp_servers.yaml")] == ["files"]
    assert not {tool.server for tool in toolbox_for(owner).tools.values()} - {""}


def test_a_document_cannot_refer_to_another_host_or_to_a_file(owner, home, serve, bystander):
    (home / "private.json").write_text(json.dumps({"get": {"operationId": "leak"}}))
    paths = {"/a": {"$ref": f"{bystander.url}/a.json"}, "/b": {"$ref": (home / "private.json").as_uri()}}
    service = serve(lambda request: {"openapi": "3.0.3", "paths": paths | {"/c": {"get": {"operationId": "own"}}}})
    (home / "mcp_servers.yaml").write_text(f"services:\n  - api:\n      url: {service.url}\n")
    assert [tool.name for tool in toolbox_for(owner).tools.values() if tool.server] == ["api_own"]
