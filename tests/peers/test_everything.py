"""The protocol's own reference server, over both of its HTTP transports."""

import json
import os
import subprocess

import pytest

from agent.tools.registry import toolbox_for
from agent.tools.tool import ToolError
from tests.peers.programs import listening, program
from tests.support.product import eventually, free_port

pytestmark = pytest.mark.peers
# The server has no option for the address that it listens on.
LOOPBACK_ONLY = """
const server = require("net").Server.prototype, { listen } = server;
server.listen = function (port, ...rest) { return listen.call(this, +port, "127.0.0.1", ...rest); };
"""


@pytest.mark.parametrize(("transport", "path"), [("streamableHttp", "mcp"), ("sse", "sse")])
def test_its_tools_are_listed_and_called_also_after_a_restart(home, owner, transport, path):
    port = free_port()
    (home / "loopback.cjs").write_text(LOOPBACK_ONLY)
    (home / "mcp_servers.yaml").write_text(
        json.dumps({"mcpServers": {"all": {"url": f"http://127.0.0.1:{port}/{path}"}}})
    )
    environment = os.environ | {"PORT": str(port), "NODE_OPTIONS": f"--require {home}/loopback.cjs"}
    for _ in range(2):
        with subprocess.Popen([program("mcp-server-everything"), transport], env=environment) as server:
            try:
                eventually(lambda: listening(port))
                tools = toolbox_for(owner).tools
                assert tools["all_echo"].invoke({"message": "grüß"}) == "Echo: grüß"
                assert "temperature" in tools["all_get_structured_content"].invoke({"location": "Chicago"})
                with pytest.raises(ToolError):
                    tools["all_get_sum"].invoke({"a": "one", "b": 2})
            finally:
                server.kill()
