"""The product with an instant service and a few flows, and a light client to drive both."""

import http.client
import json
import multiprocessing
import os
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path

import httpx2

from tests.support.helpdesk import INTEGER, TEXT, operation, query, record
from tests.support.loopback import Loopback, Response
from tests.support.product import Product, own_database
from tests.support.scripted_model import ScriptedModel

FLOWS = {
    "weight_of": ("weigh parcel {}", "return depot_get_parcel(id=n)['grams']"),
    "heaviest": (
        "find the heaviest of {} parcels",
        "return max(depot_list_parcels(count=n), key=lambda p: p['grams'])",
    ),
    "total": ("add up {} parcels one by one", "return sum(depot_get_parcel(id=id)['grams'] for id in range(n))"),
    "weigh_slowly": ("slowly weigh parcel {}", "return depot_get_slow_parcel(id=n)['grams']"),
    "relabel_slowly": ("slowly relabel parcel {}", "return depot_relabel_slow_parcel(id=n)['label']"),
}
CLIENTS, SLOW_SECONDS = 8, 0.05


def parcel(number):
    return {"id": number, "grams": number * 37 % 991, "label": f"Parcel {number} for shelf {number % 40}"}


@cache
def listing(length):
    return json.dumps([parcel(number) for number in range(length)]).encode()


def serve_depot(addresses):
    def respond(request):
        depot.requests.clear()
        if request.path == "/parcel":
            return parcel(int(request.query["id"]))
        if request.path == "/slow":
            time.sleep(SLOW_SECONDS)
            return parcel(int(request.query["id"]))
        if request.path == "/parcels":
            return Response(listing(int(request.query["count"])))
        shape = record(id=INTEGER, grams=INTEGER, label=TEXT)
        many = operation(
            "listParcels", {"type": "array", "items": shape}, [query("count", INTEGER) | {"required": True}]
        )
        paths = {"/parcel": {"get": operation("getParcel", shape, [query("id", INTEGER)])}, "/parcels": {"get": many}}
        slow = {"get": "getSlowParcel", "put": "relabelSlowParcel"}
        paths["/slow"] = {method: operation(name, shape, [query("id", INTEGER)]) for method, name in slow.items()}
        return {"openapi": "3.0.3", "info": {"title": "Depot", "version": "1"}, "paths": paths}

    depot = Loopback(respond)
    addresses.put(depot.url)
    threading.Event().wait()


class Client:
    """One kept-alive connection."""

    def __init__(self, url, headers=None):
        self.connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=300)
        self.headers = {"Content-Type": "application/json", **(headers or {})}

    def request(self, path, body=None):
        self.connection.request("POST" if body else "GET", path, body and json.dumps(body).encode(), self.headers)
        response = self.connection.getresponse()
        data = response.read()
        assert response.status < 300, data
        return json.loads(data)

    def replay(self, flow, n):
        run = self.request("/api/v1/runs/", {"task": FLOWS[flow][0].format(n), "wait": 120})
        assert (run["route"], run["status"]) == ("replay", "succeeded"), run
        return run


@dataclass
class Stage:
    product: Product
    model: ScriptedModel
    depot_url: str
    api: httpx2.Client

    def client(self, product=None):
        return Client((product or self.product).url, {"Authorization": self.api.headers["Authorization"]})

    def megabytes(self):
        """The proportional set size of the server and its sandboxes."""
        rollups = (Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in _family(self.product.process.pid))
        return sum(int(rollup.partition("Pss:")[2].split()[0]) for rollup in rollups) / 1024

    def processor_seconds(self, product=None):
        """Of the server and its sandboxes."""
        statuses = (Path(f"/proc/{pid}/stat").read_text() for pid in _family((product or self.product).process.pid))
        return sum(int(n) for each in statuses for n in each.rpartition(")")[2].split()[11:15]) / os.sysconf(
            "SC_CLK_TCK"
        )


def _family(pid):
    children = (child for task in Path(f"/proc/{pid}/task").glob("*/children") for child in task.read_text().split())
    return [pid, *children]


@contextmanager
def staged(environment=None, **options):
    context = multiprocessing.get_context("spawn")
    depot = context.Process(target=serve_depot, args=(addresses := context.Queue(),), daemon=True)
    depot.start()
    with tempfile.TemporaryDirectory() as home, own_database() as database, closing(ScriptedModel()) as model:
        depot_url = addresses.get()
        product = Product(
            Path(home),
            model.environment | database | (environment or {}),
            {"depot": f"{depot_url}/openapi.json"},
            **options,
        )
        try:
            stage = Stage(product, model, depot_url, product.start().api("admin"))
            for name, (task, body) in FLOWS.items():
                examples = [{"task": task.format(n), "arguments": {"n": n}} for n in (3, 5)]
                flow = {"name": name, "code": f"def {name}(n: int):\n    {body}", "examples": examples}
                stage.client().request("/api/v1/flows/", flow)
            yield stage
        except Exception as error:
            error.add_note(f"The end of the server's log:\n{product.log[-6000:]}")
            raise
        finally:
            product.stop()
            depot.kill()


def per_second(new_client, action, seconds):
    """How often eight clients get `action(client, n)` done, each time with another n."""

    def work(number):
        client = new_client()
        for done in count():
            if time.perf_counter() > started + seconds:
                return done
            action(client, 1 + number + CLIENTS * done)
        return None

    with ThreadPoolExecutor(CLIENTS) as pool:
        started = time.perf_counter()
        return sum(pool.map(work, range(CLIENTS))) / (time.perf_counter() - started)


def milliseconds(action, times):
    """The median and the 95th percentile of `action(index)`."""
    taken = []
    for index in range(times):
        started = time.perf_counter()
        action(index)
        taken.append((time.perf_counter() - started) * 1000)
    return statistics.median(taken), sorted(taken)[int(0.95 * (times - 1))]
