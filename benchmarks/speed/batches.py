"""Batches: rows that wait for a tool, many rows, and what a batch costs other users."""

import time

from benchmarks.speed.stage import SLOW_SECONDS, milliseconds


def slow_rows(stage, rows=1000):
    floor = rows * SLOW_SECONDS / 8
    for flow, does in [("weigh_slowly", "read from"), ("relabel_slowly", "write to")]:
        _run(stage, flow, 20)
        took, processor, _ = _run(stage, flow, rows)
        print(f"{rows:,} rows that each {does} a {SLOW_SECONDS * 1000:.0f} ms tool: {took:.1f} s", end=" ")
        print(f"(the floor is {floor:.1f}), with {processor / rows * 1000:.1f} ms of processor time a row")


def batch(stage, sizes=(5000, 50_000)):
    figures = [_run(stage, "weight_of", rows) for rows in sizes]
    for rows, (took, processor, megabytes) in zip(sizes, figures, strict=True):
        print(f"A batch of {rows:,}: {took:.0f} s, {processor:.0f} s of processor time, at most {megabytes:.0f} MB")
    ratios = (last / first for first, last in zip(figures[0], figures[-1], strict=True))
    print("The last over the first: time {:.1f}, processor time {:.1f}, memory {:.2f}".format(*ratios))


def beside_batch(stage):
    client = stage.client()
    quiet = milliseconds(lambda n: client.replay("weight_of", n), 100)
    api, address = _started(stage, "weight_of", 10_000)
    busy = milliseconds(lambda n: client.replay("weight_of", n), 100)
    assert api.get(address).json()["status"] == "running"
    print(
        "A replay, p50 and p95: {:.0f} and {:.0f} ms alone; {:.0f} and {:.0f} ms beside a batch".format(*quiet, *busy)
    )


def _started(stage, flow, rows):
    api, table = stage.api, "n\n" + "".join(f"{n}\n" for n in range(1, rows + 1))
    created = api.post("batches/", data={"flow": flow}, files={"file": ("a.csv", table.encode())})
    address = f"batches/{created.json()['id']}/"
    api.post(f"{address}start/").raise_for_status()
    return api, address


def _run(stage, flow, rows):
    """From the upload to the downloaded results: seconds, processor seconds and the most memory."""
    started, processor = time.perf_counter(), stage.processor_seconds()
    (api, address), most = _started(stage, flow, rows), stage.megabytes()
    while (state := api.get(address).json())["status"] == "running":
        most = max(most, stage.megabytes())
        time.sleep(min(state["counts"]["pending"] / 400, 2) + 0.05)
    assert state["counts"]["succeeded"] == rows == api.get(f"{address}results/").text.count("succeeded"), state
    return time.perf_counter() - started, stage.processor_seconds() - processor, most
