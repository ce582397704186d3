"""A home with some of everything in it, to back up or move."""

import json
import sqlite3
from contextlib import closing

import psycopg

ADVICE = {"content": "Sort tickets by their hours before choosing.", "trigger": "choosing the longest tickets"}
TASK = 'comment "{}" on ticket {}'
PROGRAM = "result = {{'z': helpdesk_add_comment(ticket_id={1}, text={0!r})['text'], 'a': [1.5, None, 2**70]}}"


def furnish(product, model):
    """Leaves the product running, and returns a client and a run that waits for approval."""
    (product.home / "settings.toml").write_text("[limits]\nturns = 5\n")
    api = product.start().api("admin")
    for name in ("cuga_workspace/städte/cities.txt", ".cuga/files/1/mine.txt"):
        (product.home / name).parent.mkdir(parents=True)
        (product.home / name).write_text(name)
    for example in [("grüß 😀", 1001), ("seen it", 1002)]:
        model.codes(TASK.format(*example), PROGRAM.format(*example))
    run = api.post("runs/", json={"task": TASK.format("grüß 😀", 1001), "approve_writes": True, "wait": 60}).json()
    saved = api.post(f"runs/{run['id']}/save/", json={"examples": [TASK.format("seen it", 1002)], "wait": 60}).json()
    assert saved["status"] == "succeeded", saved["error"]
    api.post("guidelines/", json=ADVICE).raise_for_status()
    doomed = api.post("guidelines/", json={"content": "Write dates as year, month and day."}).json()
    api.delete(f"guidelines/{doomed['id']}/").raise_for_status()
    waiting = api.post("runs/", json={"task": TASK.format("later", 1003), "wait": 60}).json()
    assert waiting["status"] == "waiting"
    return api, waiting


def query(product, statement):
    if url := product.environment.get("DATABASE_URL"):
        with psycopg.connect(url) as database:
            return database.execute(statement).fetchall()
    with closing(sqlite3.connect(product.home / ".cuga/cuga.sqlite3")) as database:
        return database.execute(statement).fetchall()


def shown(api):
    """What a user sees of flows, guidelines and the runs that succeeded, as text so that the order of keys counts."""
    runs = [run["id"] for run in api.get("runs/").json()["results"] if run["status"] == "succeeded"]
    paths = ["flows/", "guidelines/", *(f"runs/{run_id}/" for run_id in runs)]
    return json.dumps([api.get(path).raise_for_status().json() for path in paths])


def check_it_goes_on(api, product, model):
    """The flow replays, the guideline is recalled by its vector, and no deleted id is given out again."""
    replay = api.post("runs/", json={"task": TASK.format("anew", 1004), "approve_writes": True, "wait": 60}).json()
    assert (replay["route"], replay["status"]) == ("replay", "succeeded")
    assert query(product, "SELECT count(*) FROM memory_embedding") == [(1,)]
    assert api.post("guidelines/", json={"content": "Name people by their address."}).json()["id"] == 3
    model.codes("choose the longest tickets", "result = 1")
    api.post("runs/", json={"task": "choose the longest tickets", "wait": 60})
    assert any(ADVICE["content"] in prompt for prompt in model.prompts if "choose the longest tickets" in prompt)
