"""Each measure prints its figure beside its baseline."""

import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import cycle
from pathlib import Path

import httpx2
from websockets.sync.client import connect

from benchmarks.speed import counting_queries
from benchmarks.speed.stage import CLIENTS, Client, milliseconds, per_second, staged
from tests.support.cluster import Cluster
from tests.support.product import Product, eventually
from tests.support.servers import Postgres, Valkey

FILL = """
from django.contrib.auth.models import User
from agent.models import Run, Step
owner = User.objects.get(username="admin")
for _ in range(({count} - Run.objects.count()) // 1000):
    runs = Run.objects.bulk_create(Run(owner=owner, task="old", status="succeeded") for _ in range(1000))
    Step.objects.bulk_create(Step(run=run, number=n, kind="call", name="old") for run in runs for n in range(4))
"""
FILL_WRITES = """
from django.contrib.auth.models import User
from agent.models import Run, Write
from agent.models.plain_sql import insert
from django.db import transaction
owner = User.objects.get(username="admin")
with transaction.atomic():
    for _ in range(({count} - Write.objects.count()) // 1000):
        insert(runs := [Run(owner=owner, task="old", status="succeeded") for _ in range(100)])
        sent = dict(owner_id=owner.pk, tool="old", arguments=dict(id=1), approval="asked", state="done")
        insert([Write(run_id=run.pk, step=n, scope=f"run:{{run.pk}}", **sent) for run in runs for n in range(10)])
"""


def overhead(stage):
    client, bare = stage.client(), Client(stage.depot_url)
    milliseconds(lambda n: client.replay("weight_of", n), 30)
    ours, _ = milliseconds(lambda n: client.replay("weight_of", n), 300)
    floor, _ = milliseconds(lambda n: bare.request(f"/parcel?id={n}"), 300)
    print(f"One small reply, p50: replay {ours:.1f} ms, the call alone {floor:.1f} ms, overhead {ours - floor:.1f} ms")


def throughput(stage, seconds=10):
    for name, replay, path in [
        ("a small reply", _weigh, "/parcel?id=7"),
        ("1,000 rows", lambda client, _: client.replay("heaviest", 1000), "/parcels?count=1000"),
    ]:
        per_second(stage.client, replay, 2)
        before, ours = stage.processor_seconds(), per_second(stage.client, replay, seconds)
        each = (stage.processor_seconds() - before) / (ours * seconds) * 1000
        floor = per_second(lambda: Client(stage.depot_url), lambda client, _: client.request(path), 2)  # noqa: B023
        print(f"{CLIENTS} clients, {name}: {ours:.0f} replays a second, each {each:.1f} ms of processor time;", end=" ")
        print(f"the call alone {floor:.0f}")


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
        with ThreadPoolExecutor(CLIENTS) as pool:
            clients = [stage.client() for _ in range(CLIENTS)]
            list(pool.map(lambda client: milliseconds(partial(_weigh, client), replays // 10 // CLIENTS), clients))
        sizes.append(stage.megabytes())
    print(f"Memory after each {replays // 10:,} replays: {', '.join(f'{size:.0f}' for size in sizes)} MB")


def growth(stage):
    client = stage.client()
    for name, flow, small in [("rows in a reply", "heaviest", 5000), ("calls in a run", "total", 200)]:
        for n in (small, 10 * small):
            took, _ = milliseconds(lambda _: client.replay(flow, n), 3)  # noqa: B023
            print(f"{n:,} {name}: {took:.0f} ms, {stage.megabytes():.0f} MB")
    for count in (30_000, 300_000):
        _fill(stage, FILL, count)
        client = stage.client()
        replay, _ = milliseconds(lambda n: client.replay("weight_of", n), 100)  # noqa: B023
        listed, _ = milliseconds(lambda _: client.request("/api/v1/runs/"), 10)  # noqa: B023
        print(f"{count:,} stored runs: a replay {replay:.1f} ms, a page of runs {listed:.0f} ms")


def queries():
    counting = {"program": (sys.executable, "-m", "benchmarks.speed.counting_queries")}
    with staged({"PYTHONPATH": str(Path(__file__).parents[2])}, **counting) as stage:
        client, file, replays = stage.client(), stage.product.home / counting_queries.FILE, 100
        milliseconds(lambda n: client.replay("weight_of", n), 20)
        file.unlink()
        milliseconds(lambda n: client.replay("weight_of", n), replays)
        verbs = Counter(file.read_text().split())
    commits, each = verbs.pop("BEGIN", 0), ", ".join(f"{count / replays:.2f} {verb}" for verb, count in verbs.items())
    print(f"A replay that reads: {verbs.total() / replays:.2f} queries ({each}), {commits / replays:.2f} commits")


def writes_page(stage):
    times = []
    for count in (30_000, 300_000):
        _fill(stage, FILL_WRITES, count)
        client, processor = stage.client(), stage.processor_seconds()
        times.append(milliseconds(lambda _: client.request("/api/v1/writes/"), 50)[0])  # noqa: B023
        processor = (stage.processor_seconds() - processor) * 1000 / 50
        print(f"{count:,} stored writes: a page takes {times[-1]:.0f} ms, with {processor:.0f} ms of processor time")
    print(f"At ten times the writes, a page takes {times[1] / times[0]:.1f} times as long")


def two_processes():
    """On PostgreSQL and Valkey servers of its own."""
    with Postgres() as postgres, Valkey() as valkey:
        environment = {"DATABASE_URL": postgres.url, "REDIS_URL": valkey.url}
        with staged(environment) as stage, Cluster(stage.product.home, stage.product.environment, 1, 0) as second:
            rates = []
            for webs in ([stage.product], [stage.product, *second.start().webs]):
                turns = cycle(webs)
                load = partial(per_second, lambda: stage.client(next(turns)), _weigh)  # noqa: B023
                load(4)
                before, idle = sum(map(stage.processor_seconds, webs)), _idle_seconds()
                rates.append(load(seconds := 12))
                own = (sum(map(stage.processor_seconds, webs)) - before) / seconds
                busy = os.cpu_count() - (_idle_seconds() - idle) / seconds
                print(f"{len(webs)} web: {rates[-1]:.0f} replays a second on {own:.1f} cores, of {busy:.1f} in use")
    print(f"Two web processes make {rates[1] / rates[0]:.2f} times the replays of one")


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


def _weigh(client, n):
    return client.replay("weight_of", n)


def _fill(stage, script, count):
    shell = [sys.executable, "-m", "django", "shell", "--settings=cuga_site.settings", "-v0"]
    subprocess.run([*shell, "-c", script.format(count=count)], env=stage.product.environment, check=True)


def _idle_seconds():
    return float(Path("/proc/uptime").read_text().split()[1])
