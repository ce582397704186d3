"""`cuga start memory`, as other agents use it."""

import json
from contextlib import closing

import httpx2
import pytest

from agent.tools.mcp.call_outside_run import call_url
from agent.tools.tool import ToolError
from memory.client import MemoryClient, MemoryClientError
from tests.memory.backends.suite import ADVICE, TASK, TRIGGER, BackendSuite
from tests.memory.recorded import asked, call
from tests.support.product import eventually
from tests.support.scripted_model import ScriptedModel

pytestmark = pytest.mark.django_db(transaction=True)  # keeps these tests together, on one server

STEPS = asked(
    "list the late parcels", call("list_parcels", "Error: no", state="late"), call("list_parcels", "[]", state="LATE")
)


@pytest.fixture(scope="module")
def service(tmp_path_factory, install):
    with closing(ScriptedModel()) as model, install(tmp_path_factory.mktemp("service"), model.environment) as product:
        product.token = product.command("token", "--memory-only", check=True).stdout.strip()
        yield product.start("memory", "--sample-memory-data")


@pytest.fixture
def client(service):
    with MemoryClient(service.url, service.token) as opened:
        yield opened


def test_it_serves_only_memory_and_only_for_a_token(service):
    statuses = {"/sse": 401, "/mcp?token=no": 401, "/memory/mcp": 401, "/api/v1/guidelines/": 401}
    statuses |= {"/api/v1/runs/": 404, "/healthz": 200, "/": 302}
    assert {path: httpx2.get(service.url + path).status_code for path in statuses} == statuses
    in_address = httpx2.post(f"{service.url}/mcp?token={service.command('token').stdout.strip()}")
    assert in_address.status_code == 403 and "--memory-only" in in_address.text
    with MemoryClient(service.url, "no") as stranger, pytest.raises(MemoryClientError, match="cuga token"):
        stranger.search(TASK)


def test_the_client_keeps_guidelines_and_reports_a_run(client):
    client.create_namespace("bot.v2")
    added = client.add_guideline(ADVICE, trigger=TRIGGER, namespace="bot.v2")
    run = client.start_run("list the late parcels", namespace="bot.v2")
    client.add_step(run["id"], *STEPS)
    client.end_run(run["id"], "succeeded")
    assert eventually(lambda: client.search(TASK, namespace="bot.v2"))[0]["id"] == added["id"]
    assert client.update_guideline(added["id"], pinned=True)["pinned"] and client.search(TASK) == []
    (learned,) = eventually(lambda: client.run(run["id"])["guidelines"])
    assert "ABC" in client.guideline(learned)["content"]
    client.delete_namespace("bot.v2")
    assert {each["namespace"] for each in client.guidelines()} == {"samples"}


@pytest.mark.parametrize("path", ["/sse", "/mcp"])
def test_entities_are_made_read_and_deleted_over_mcp(service, path):
    def tool(name, **arguments):
        return json.loads(
            call_url(f"{service.url}{path}?token={service.token}", name, arguments | {"namespace_id": "n"}, 30)
        )

    made = tool("create_entity", content=ADVICE, entity_type="guideline", metadata='{"colour": "red"}', owner_id="ann")
    assert tool("get_entity", entity_id=made["id"])["metadata"]["colour"] == "red"
    assert [tool("list_entities", user_id=user)["total"] for user in ("ann", "bob")] == [1, 0]
    assert "denied" in tool("delete_entity", entity_id=made["id"], user_id="bob")["error"]
    assert tool("delete_entity", entity_id=made["id"])["success"]
    assert tool("record_access", entity_ids=[made["id"]])["missing_ids"] == [made["id"]]
    assert "task: Field required" in tool("get_guidelines")["error"]
    with pytest.raises(ToolError, match="should be a JSON list"):
        tool("save_trajectory", trajectory_data="{")


def test_the_command_imports_exports_and_reindexes(service, tmp_path):
    (file := tmp_path / "tips.jsonl").write_text(json.dumps({"content": ADVICE, "trigger": TRIGGER}))
    assert "New guidelines: 1." in service.command("memory", "import", str(file), "--user", "ann").stdout
    assert "Guidelines embedded" in service.command("memory", "reindex").stdout
    assert json.loads(service.command("memory", "export", "guidelines", "--user", "ann").stdout)["content"] == ADVICE


class TestAsAnEvolveServer(BackendSuite):
    @pytest.fixture(autouse=True)
    def chosen(self, service, configure):
        configure(evolve={"mode": "direct", "url": f"{service.url}/sse?token={service.token}"})
