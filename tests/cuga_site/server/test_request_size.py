"""The real server, under a cap on its memory and processor time, refuses what is too large."""

import json
import re
import resource
import socket
import sys
import zlib
from pathlib import Path

import pytest

from tests.support.loopback import Response

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The caps are set through prlimit and /proc.")

MB = 2**20
SPARE_MB, PROCESSOR_SECONDS = 400, 30
LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
DOCUMENTS = {
    "deep_json": '{"openapi": "3.0.3", "paths": ' + "[" * MB,
    "deep_yaml": "openapi: 3.0.3\npaths:\n" + "- " * MB,
    "laughs": LAUGHS + "openapi: 3.0.3\npaths: {/a: {get: {operationId: *a59}}}\n",
}


def gigabyte_of_gzip():
    packer = zlib.compressobj(wbits=31)
    first, further = (packer.compress(b" " * MB) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return Response(first + further * 1023, headers={"Content-Encoding": "gzip"})


def memory_of(process, kind):
    return int(re.search(rf"{kind}:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) * 1024


def reply_to_unfinished(product, headers, body=b""):
    """The request never ends, so any reply to it came before the server had it whole."""
    with socket.create_connection(("127.0.0.1", product.port), timeout=30) as line:
        line.sendall(f"POST /api/v1/files/ HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n\r\n".encode() + body)
        return line.makefile("rb").read().decode()


def test_what_is_too_large_is_refused_with_its_cause(product, home, helpdesk, serve):
    bomb, api = gigabyte_of_gzip(), product.api()
    product.start()
    cap = memory_of(product.process, "VmData") + 4 * SPARE_MB * MB  # which counts the stacks of threads too
    resource.prlimit(product.process.pid, resource.RLIMIT_DATA, (cap, cap))
    resource.prlimit(product.process.pid, resource.RLIMIT_CPU, (PROCESSOR_SECONDS, PROCESSOR_SECONDS))
    examples = [{"task": "look up ticket 1001", "arguments": {"id": 1001}}]
    code = "def look_up(id: int):\n    return helpdesk_get_ticket(id)"
    api.post("flows/", json={"name": "look_up", "code": code, "examples": examples}).raise_for_status()
    before = memory_of(product.process, "VmHWM")

    form = "Content-Type: multipart/form-data; boundary=x"
    assert "limits.upload_mb" in reply_to_unfinished(product, f"{form}\r\nContent-Length: {10**10}")
    pieces = (b"100000\r\n" + b"x" * MB + b"\r\n") * 26
    assert "limits.request_mb" in reply_to_unfinished(product, "Transfer-Encoding: chunked", pieces)
    assert api.post("files/", files={"file": ("big.txt", b"x" * 52 * MB)}).status_code == 413
    assert "limits.task_characters" in api.post("runs/", json={"task": "x" * 5 * MB}).text

    for address in ("runs/", "trajectories/", f"{product.url}/mcp"):
        for body, cause in [(b"[" * MB, "nested more than"), (b"[" + b"{}," * 8 * MB + b"0]", "commas and brackets")]:
            assert cause in api.post(address, content=body, headers={"Content-Type": "application/json"}).text

    helpdesk.before = lambda request: bomb
    run = api.post("flows/look_up/run/", json={"arguments": {"id": 1002}, "wait": 60}).json()
    assert "larger than the limit of 50 MB" in run["error"]

    services = {"huge": serve(lambda request: bomb).url}
    for name, text in DOCUMENTS.items():
        (home / name).write_text(text)
        services[name] = name
    (home / "mcp_servers.yaml").write_text(json.dumps({"services": [{n: {"url": u} for n, u in services.items()}]}))
    api.post("flows/look_up/verify/")  # which loads the tools
    causes = dict(re.findall(r"The tool server (\w+) is unavailable: (.*)", product.log))
    assert "limit of 30 MB" in causes["huge"] and "aliases" in causes["laughs"]
    assert "nested" in causes["deep_json"] and "nested" in causes["deep_yaml"]

    assert api.get("runs/").json()["count"] == 1
    assert memory_of(product.process, "VmHWM") - before < SPARE_MB * MB
