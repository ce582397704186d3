"""Each measure prints its figure beside its baseline."""

import re
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import httpx2
from websockets.sync.client import connect

from benchmarks.speed.stage import Client, milliseconds
from tests.support.product import Product, eventually

CLIENTS = 8
FILL = """
from django.contrib.auth.models import User
from agent.models import Run, Step
owner = User.objects.get(username="admin")
for _ in range(({count} - Run.objects.count()) // 1000):
    runs = Run.objects.bulk_create(Run(owner=owner, task="old", status="succeeded") for _ in range(1000))
    Step.objects.bulk_create(Step(run=run, number=n, kind="call", name="old") for run in runs for n in range(4))
"""


def overhead(stage):
    client, bare = stage.client(), Client(stage.depot_url)
    milliseconds(lambda n: client.replay("weight_of", n), 30)
    ours, _ = milliseconds(lambda n: client.replay("weight_of", n), 300)
    floor, _ = milliseconds(lambda n: bare.request(f"/parcel?id={n}"), 300)
    print(f"One small reply, p50: replay {ours:.1f} ms, the call alone {floor:.1f} ms, overhead {ours - floor:.1f} ms")


def throughput(stage):
    for name, flow, n, path, count in [
        ("a small reply", "weight_of", 7, "/parcel?id=7", 1000),
        ("1,000 rows", "heaviest", 1000, "/parcels?count=1000", 400),
    ]:
        ours = _per_second(stage.client, lambda client: client.replay(flow, n), count)  # noqa: B023
        floor = _per_second(lambda: Client(stage.depot_url), lambda client: client.request(path), count)  # noqa: B023
        print(f"{CLIENTS} clients, {name}: {ours:.0f} replays a second; the call alone {floor:.0f}")


def open_chats(stage):
    client, release, product = stage.client(), threading.Event(), stage.product
    _, quiet = milliseconds(lambda n: client.replay("weight_of", n), 300)
    stage.model.says("ponder", lambda request: release.wait() and "Done.")
    with httpx2.Client(base_url=product.url, follow_redirects=True) as browser, ExitStack() as sockets:
        token = re.search(r'csrf-token" content="(\w+)', browser.get(product.sign_in_link).text)[1]
        headers = {"Cookie": f"sessionid={browser.cookies['sessionid']}"}
        for number in range(200):
            task = f"ponder question {number}" if number < 50 else f"weigh parcel {number}"
            address = browser.post("/chat/begin/", data={"task": task}, headers={"X-CSRFToken": token}).json()["go"]
            socket = connect(
                f"ws{product.url[4:]}{address}", origin=product.url, additional_headers=headers, max_queue=None
            )
            sockets.enter_context(socket).recv(30)
        eventually(lambda: len(stage.model.prompts) >= 50)
        client = stage.client()
        _, busy = milliseconds(lambda n: client.replay("weight_of", n), 300)
        release.set()
    print(f"Replay p95 with 200 open chats, 50 waiting on the model: {busy:.0f} ms; with none {quiet:.0f} ms")


def warm_start(stage):
    times = []
    for _ in range(3):
        stage.product.stop()
        times.append(milliseconds(lambda _: stage.product.start(), 1)[0])
    imports = [sys.executable, "-c", "import daphne.server, django.contrib.admin, rest_framework.request"]
    floor, _ = milliseconds(lambda _: subprocess.run(imports, env=stage.product.environment, check=False), 3)
    print(f"Warm start to ready: {sorted(times)[1] / 1000:.1f} s; importing Django and Daphne {floor / 1000:.1f} s")


def memory(stage, replays=20_000):
    sizes = []
    for _ in range(10):
        _per_second(stage.client, lambda client: client.replay("weight_of", 7), replays // 10)
        sizes.append(stage.megabytes())
    print(f"Memory after each {replays // 10:,} replays: {', '.join(f'{size:.0f}' for size in sizes)} MB")


def growth(stage):
    client = stage.client()
    for name, flow, small in [("rows in a reply", "heaviest", 5000), ("calls in a run", "total", 200)]:
        for n in (small, 10 * small):
            took, _ = milliseconds(lambda _: client.replay(flow, n), 3)  # noqa: B023
            print(f"{n:,} {name}: {took:.0f} ms, {stage.megabytes():.0f} MB")
    for count in (30_000, 300_000):
        shell = [sys.executable, "-m", "django", "shell", "--settings=cuga_site.settings", "-v0"]
        subprocess.run([*shell, "-c", FILL.format(count=count)], env=stage.product.environment, check=True)
        client = stage.client()
        replay, _ = milliseconds(lambda n: client.replay("weight_of", n), 100)  # noqa: B023
        listed, _ = milliseconds(lambda _: client.request("/api/v1/runs/"), 10)  # noqa: B023
        print(f"{count:,} stored runs: a replay {replay:.1f} ms, a page of runs {listed:.0f} ms")


def batch(stage, sizes=(1000, 10_000)):
    api = stage.product.api("admin")
    for rows in sizes:
        table, started = "n\n" + "".join(f"{n}\n" for n in range(rows)), time.perf_counter()
        created = api.post("batches/", data={"flow": "weight_of"}, files={"file": ("a.csv", table.encode())})
        address = f"batches/{created.json()['id']}/"
        read, most = time.perf_counter() - started, 0
        api.post(f"{address}start/")
        while (state := api.get(address).json())["status"] == "running":
            most = max(most, stage.megabytes())
            time.sleep(1)
        assert state["counts"]["succeeded"] == rows == api.get(f"{address}results/").text.count("succeeded"), state
        done = time.perf_counter() - started
        print(f"A batch of {rows:,}: read in {read:.1f} s, done in {done:.0f} s, at most {most:.0f} MB")


def against_first_run():
    """The demo's story on the configured model, or else on the local one."""
    with tempfile.TemporaryDirectory() as home:
        product = Product(Path(home))
        try:
            api = product.start("demo").api()

            def timed(path, **body):
                started = time.perf_counter()
                run = api.post(path, json={**body, "wait": 300}).json()
                assert run["status"] == "succeeded", run
                return run, time.perf_counter() - started

            timed("runs/", task="How many accounts are there?")  # waits for the model, and warms it
            first, first_seconds = timed("runs/", task="get top account by revenue")
            _, save_seconds = timed(f"runs/{first['id']}/save/", examples=["get top 2 accounts by revenue"])
            replay, _ = milliseconds(lambda n: timed("runs/", task=f"get top {n + 3} accounts by revenue"), 20)
        finally:
            product.stop()
    print(f"First run {first_seconds:.1f} s, save {save_seconds:.1f} s, replay {replay:.0f} ms at p50:", end=" ")
    print(f"{first_seconds * 1000 / replay:.0f} times faster")


def _per_second(new_client, action, count):
    def work(_):
        client = new_client()
        for _ in range(count // CLIENTS):
            action(client)

    with ThreadPoolExecutor(CLIENTS) as pool:
        started = time.perf_counter()
        list(pool.map(work, range(CLIENTS)))
    return count / (time.perf_counter() - started)
