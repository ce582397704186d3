import json

import pytest

from agent.tools.registry import toolbox_for
from tests.agent.tools import notes_server
from tests.support.loopback import Response


@pytest.fixture
def servers(home, owner):
    """servers(name=keys) writes mcp_servers.yaml, and returns the owner's toolbox."""

    def write(**entries):
        (home / "mcp_servers.yaml").write_text(json.dumps({"services": [entries]}))
        return toolbox_for(owner)

    return write


@pytest.fixture
def described(home, serve, servers):
    """described(paths, respond, **keys) serves an API named api, and returns its tools and the service."""

    def start(paths, respond=lambda _: {}, extra=None, **keys):
        service = serve(respond)
        document = {"openapi": "3.0.3", "paths": paths, **(extra or {})}
        (home / "api.json").write_text(json.dumps(document))
        toolbox = servers(api={"url": "api.json", "base_url": service.url, **keys})
        assert not toolbox.outages
        return toolbox.tools, service

    return start


@pytest.fixture
def mcp_server(serve, servers):
    """mcp_server(listed, call, **keys) serves tools by hand as desk. `listed` may be a function of the cursor."""

    def start(listed, call=lambda name, arguments: {"content": []}, **keys):
        def respond(request):
            message = request.json or {}
            method, given = message.get("method"), message.get("params") or {}
            if method == "tools/list":
                result = listed(given.get("cursor")) if callable(listed) else {"tools": listed}
            elif method == "tools/call":
                result = call(given["name"], given.get("arguments", {}))
            elif method == "initialize":
                result = notes_server.answer(method, given)
            else:
                return Response(b"", 405 if "id" in message or not message else 202)
            return {"jsonrpc": "2.0", "id": message["id"], **(result if "error" in result else {"result": result})}

        service = serve(respond)
        return servers(desk={"url": service.url, "transport": "http", **keys}).tools, service

    return start
