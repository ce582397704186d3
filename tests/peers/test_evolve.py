"""The Evolve backend, against the real evolve-mcp with a scripted model."""

import json
import os
import subprocess
from contextlib import closing

import pytest

from tests.memory.backends.suite import LESSON, BackendSuite
from tests.memory.conftest import catch_up, embedding_model, teach  # noqa: F401
from tests.peers.programs import listening, program
from tests.support.product import eventually, free_port
from tests.support.scripted_model import ScriptedModel

pytestmark = pytest.mark.peers

# Evolve's default store finds a guideline only when the task is part of it.
TIP = f"To {LESSON}, write the status in upper case."


@pytest.fixture(scope="module")
def evolves_model():
    guideline = {"content": TIP, "rationale": "It failed.", "category": "recovery", "trigger": "orders"}
    guideline |= {"implementation_steps": [], "support": 1, "evidence": None}
    added = {"id": "Unprocessed_Entity_0", "type": "guideline", "content": TIP, "event": "ADD"}
    with closing(ScriptedModel()) as scripted:
        scripted.says("Extract actionable", json.dumps({"guidelines": [guideline]}))
        scripted.says("smart entity manager", json.dumps({"entities": [added]}))
        yield scripted


@pytest.fixture(scope="module")
def evolve_url(evolves_model, tmp_path_factory):
    port = free_port()
    quiet = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "FASTMCP_CHECK_FOR_UPDATES": "off", "OTEL_SDK_DISABLED": "true"}
    environment = os.environ | evolves_model.environment | quiet
    command = [program("evolve-mcp"), "--transport", "sse", "--port", str(port)]

    with subprocess.Popen(command, env=environment, cwd=tmp_path_factory.mktemp("evolve")) as server:
        try:
            eventually(lambda: server.poll() is not None or listening(port), 240)
            yield f"http://127.0.0.1:{port}/sse"
        finally:
            server.kill()


class TestDirect(BackendSuite):
    @pytest.fixture(autouse=True)
    def chosen(self, evolve_url, configure):
        configure(evolve={"mode": "direct", "url": evolve_url, "timeout": 120})


class TestThroughTheRegistry(BackendSuite):
    @pytest.fixture(autouse=True)
    def chosen(self, evolve_url, configure, home):
        (home / "mcp_servers.yaml").write_text(json.dumps({"mcpServers": {"tips": {"url": evolve_url}}}))
        configure(evolve={"mode": "registry", "app_name": "tips", "timeout": 120})
