"""Many schedules that are due in the same minute, beside someone who waits for replays."""

import os
import statistics
import time
from datetime import UTC, datetime, timedelta

COUNT = 1000
THINKING_SECONDS = 0.2  # between one user's replays


def schedules(stage):
    client = stage.client()
    made = [{"flow": "total", "arguments": {"n": 1}, "cron": "0 0 29 2 *", "time_zone": "UTC"}] * 20
    began = time.monotonic()
    for body in made:
        client.request("/api/v1/triggers/", body)
    lead = timedelta(seconds=(time.monotonic() - began) / len(made) * COUNT * 1.3 + 80)
    due = (datetime.now(UTC) + lead).replace(second=0, microsecond=0)
    for number in range(COUNT):
        body = {"flow": "heaviest", "arguments": {"n": 1 + number % 20}, "time_zone": "UTC"}
        client.request("/api/v1/triggers/", body | {"cron": f"{due.minute} {due.hour} * * *"})
    assert datetime.now(UTC) < due - timedelta(seconds=10), "making the schedules took too long"

    quiet = _replays_until(client, due)
    busy = _replays_until(client, due + timedelta(seconds=50))
    _replays_until(client, due + timedelta(seconds=60))
    quiet += _replays_until(client, due + timedelta(seconds=80))
    listing, minute_ends = "/api/v1/runs/?flow=heaviest&page_size=1", due + timedelta(minutes=1)
    runs, in_time = map(client.request, (listing, f"{listing}&status=succeeded&until={minute_ends:%Y-%m-%dT%H:%M:%S}"))
    last = datetime.fromisoformat(runs["results"][0]["created_at"]) - due
    print(
        f"{COUNT:,} due in a minute: {runs['count']:,} runs, of which {in_time['count']:,} began within it "
        f"and succeeded, the last after {last.total_seconds():.1f} s; load {os.getloadavg()[0]:.1f}"
    )
    for name, place in (("p50", 49), ("p95", 94)):
        during, otherwise = (statistics.quantiles(times, n=100)[place] for times in (busy, quiet))
        print(f"Replays meanwhile, {name}: {during:.1f} ms against {otherwise:.1f} ms ({during / otherwise:.2f} times)")


def _replays_until(client, end):
    times = []
    while datetime.now(UTC) < end:
        started = time.perf_counter()
        client.replay("weight_of", len(times))
        times.append((time.perf_counter() - started) * 1000)
        time.sleep(THINKING_SECONDS)
    return times
