"""Our MCP server, against the fastmcp client making the calls that IBM's CUGA makes."""

import json
import subprocess
from pathlib import Path

import pytest

from memory.client import MemoryClient
from tests.memory.backends.suite import ADVICE, TASK, TRIGGER
from tests.memory.recorded import asked, call
from tests.peers.programs import program
from tests.support.product import eventually

pytestmark = pytest.mark.peers

CLIENT = """
import asyncio, json, sys
from fastmcp import Client

async def main(url, task, messages):
    async def tool(name, **arguments):
        async with Client(url) as client:
            return (await client.call_tool(name, arguments)).data

    who = {"user_id": "ann", "namespace_id": "tenant-1"}
    found = json.loads(await tool("get_guidelines_with_attribution", task=task, session_id="s", **who))
    plain = await tool("get_guidelines", task=task, **who)
    access = json.loads(await tool("record_access", entity_ids=found["entity_ids"], agent_id="cuga", **who))
    profile = await tool("ensure_processing_profile", profile_id="cuga", definition={"processors": []})
    chosen = {"processing_profile": profile["id"], "profile_revision": profile["revision"]}
    saved = await tool("save_trajectory", trajectory_data=messages, task_id="t1", **chosen, **who)
    print(json.dumps({"found": found, "plain": plain, "access": access, "profile": profile, "saved": saved}))

asyncio.run(main(*sys.argv[1:]))
"""


@pytest.mark.parametrize(
    ("profile", "path"), [("memory", "/sse"), ("memory", "/mcp"), ("demo", "/sse"), ("demo", "/memory/mcp")]
)
def test_cugas_calls_recall_and_teach(product, profile, path):
    fastmcp = program("fastmcp")
    token = product.start(profile).command("token", "--memory-only").stdout.strip()
    with MemoryClient(product.url, token) as memory:
        memory.create_namespace("tenant-1")
        given = str(memory.add_guideline(ADVICE, trigger=TRIGGER, namespace="tenant-1")["id"])
        eventually(lambda: memory.search(TASK, namespace="tenant-1"))
        steps = asked(TASK, call("list_orders", "Error: no", sort="total"), call("list_orders", "[]", sort="TOTAL"))
        python, url = Path(fastmcp).resolve().with_name("python"), f"{product.url}{path}?token={token}"
        done = subprocess.run([python, "-c", CLIENT, url, TASK, json.dumps(steps)], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        replies = json.loads(done.stdout)
        assert replies["plain"] == replies["found"]["text"] == f"# Guidelines for: {TASK}\n\n1. {ADVICE}"
        assert replies["found"]["entity_ids"] == replies["access"]["updated_ids"] == [given]
        assert (replies["profile"]["id"], replies["profile"]["revision"]) == ("cuga", 1)
        (learned,) = eventually(lambda: memory.run(replies["saved"][0]["id"])["guidelines"])
        assert "ABC" in memory.guideline(learned)["content"] and "Traceback" not in product.log
