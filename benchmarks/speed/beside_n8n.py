"""The same job in n8n: a webhook's request leads to one HTTP call, whose reply goes back. Both store each run."""

import json
import os
import signal
import statistics
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from benchmarks.speed.stage import Client, milliseconds, per_second
from tests.support.product import eventually, free_port

ROUNDS, SECONDS = 3, 6
CALLS_HOME = ("DIAGNOSTICS", "VERSION_NOTIFICATIONS", "TEMPLATES", "COMMUNITY_PACKAGES", "LICENSE_AUTO_RENEW")


def beside_n8n(stage, program):
    with _n8n(program, stage.depot_url) as url:
        sides = {
            "n8n": (lambda: Client(url), lambda client, n: client.request("/webhook/weigh", {"n": n})["grams"]),
            "cuga-flows": (stage.client, lambda client, n: client.replay("weight_of", n)),
        }
        rounds = [{name: per_second(*side, SECONDS) for name, side in sides.items()} for _ in range(1 + ROUNDS)]
        rates = {name: statistics.median(each[name] for each in rounds[1:]) for name in sides}  # the first warms up
        for name, (new_client, action) in sides.items():
            client = new_client()
            alone, _ = milliseconds(lambda n: action(client, n), 40)  # noqa: B023
            print(f"{name}: {rates[name]:.1f} runs a second with 8 clients, and {alone:.0f} ms with one")
    print(f"{rates['cuga-flows'] / rates['n8n']:.1f} times n8n's rate")


@contextmanager
def _n8n(program, depot_url):
    def node(name, kind, version, **parameters):
        placed = {"id": name, "name": name, "webhookId": name, "position": [0, 0]}
        return placed | {"type": f"n8n-nodes-base.{kind}", "typeVersion": version, "parameters": parameters}

    nodes = [
        node("asked", "webhook", 2, httpMethod="POST", path="weigh", responseMode="lastNode"),
        node("weigh", "httpRequest", 4.2, url=f"={depot_url}/parcel?id={{{{ $json.body.n }}}}"),
    ]
    wires = {"asked": {"main": [[{"node": "weigh", "type": "main", "index": 0}]]}}
    workflow = {"id": "weigh", "name": "weigh", "active": False, "nodes": nodes, "connections": wires}
    with tempfile.TemporaryDirectory() as folder:
        port, file, log = free_port(), Path(folder, "workflow.json"), Path(folder, "log")
        file.write_text(json.dumps(workflow | {"settings": {"executionOrder": "v1"}}))
        environment = os.environ | {f"N8N_{name}_ENABLED": "false" for name in CALLS_HOME}
        environment |= {"N8N_DISABLED_MODULES": "mcp-registry", "N8N_USER_FOLDER": folder}
        environment |= {"N8N_LISTEN_ADDRESS": "127.0.0.1", "N8N_PORT": str(port)}
        with log.open("w") as output:
            options = {"env": environment, "stdout": output, "stderr": output}
            subprocess.run([program, "import:workflow", f"--input={file}"], check=True, **options)
            subprocess.run([program, "publish:workflow", "--id=weigh"], check=True, **options)
            process = subprocess.Popen([program, "start"], start_new_session=True, **options)
        try:
            eventually(lambda: process.poll() is not None or "Editor is now accessible" in log.read_text(), 600)
            assert process.poll() is None, log.read_text()[-2000:]
            yield f"http://127.0.0.1:{port}"
        finally:
            os.killpg(process.pid, signal.SIGKILL)
