import json

import pytest

from agent.tools.registry import toolbox_for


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
