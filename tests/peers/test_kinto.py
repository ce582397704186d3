"""A real service that gives its next page in a header of its own."""

import httpx2
import pytest

from tests.peers.programs import program, running
from tests.support.product import free_port

pytestmark = pytest.mark.peers
CONFIGURATION = """
[server:main]
use = egg:waitress#main
host = 127.0.0.1
port = {port}
[app:main]
use = egg:kinto
kinto.storage_backend = kinto.core.storage.memory
kinto.cache_backend = kinto.core.cache.memory
kinto.permission_backend = kinto.core.permission.memory
kinto.includes = kinto.plugins.history
kinto.experimental_permissions_endpoint = true
kinto.userid_hmac_secret = not-a-secret
kinto.paginate_by = 10
multiauth.policies = basicauth
[loggers]
keys = root
[handlers]
keys =
[formatters]
keys =
[logger_root]
handlers =
"""


def test_every_list_operation_gives_as_many_records_as_kinto_holds(home, servers):
    (home / "kinto.ini").write_text(CONFIGURATION.format(port=(port := free_port())))
    with running([program("kinto"), "start", "--ini", home / "kinto.ini"], port) as url:
        api = httpx2.Client(base_url=f"{url}/v1/", auth=("dev", "long-enough-1"))
        made = {
            "buckets": 23,
            "buckets/n0/collections": 30,
            "buckets/n0/groups": 31,
            "buckets/n0/collections/n0/records": 257,
        }
        for path, count in made.items():
            for number in range(count):
                api.put(f"{path}/n{number}", json={"data": {}}).raise_for_status()
        tools = servers(
            kinto={"url": f"{url}/v1/__api__", "auth": {"type": "basic", "value": "dev:long-enough-1"}}
        ).tools
        counts = {}
        for tool in (tool for tool in tools.values() if not tool.writes and "_get_" in tool.name):
            if "_limit" in {each.name for each in tool.parameters}:
                reply = tool.invoke({each.name: "n0" for each in tool.parameters if each.required})
                counts[tool.name] = len(reply if isinstance(reply, list) else reply["data"])
    print(counts)
    # The history holds each change in the first bucket. Each object has permissions, and so has the root.
    assert sorted(counts.values()) == [23, 30, 31, 257, 1 + 30 + 31 + 257, sum(made.values()) + 1]
