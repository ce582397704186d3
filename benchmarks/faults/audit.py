"""Hold what the database says against what the service saw and what the user was promised."""

import json
from collections.abc import Callable, Iterator
from itertools import combinations
from pathlib import Path
from typing import Any
from uuid import UUID

from benchmarks.faults.person import Person
from benchmarks.faults.service import Service

Query = Callable[[str], list[tuple[Any, ...]]]


def violations(query: Query, service: Service, person: Person) -> list[str]:
    return [*_of_work(query, service, person), *_of_outcomes(query, service, person), *_of_flows(query, person)]


def unwritten_files(query: Query, home: Path) -> list[str]:
    files = [path for path in (home / "cuga_workspace/saved_flows").glob("*.json") if json.loads(path.read_text())]
    return sorted({name for (name,) in query("SELECT name FROM flows_savedflow")} - {path.stem for path in files})


def _of_work(query: Query, service: Service, person: Person) -> Iterator[str]:
    made, promised = service.made, [*person.runs.values(), *person.batches.values()]
    yield from (f"repeated: {text} was written {count} times" for text, count in made.items() if count > 1)
    yield from (f"lost: {text} was never written" for texts in promised for text in texts if not made[text])
    yield from (f"dry: {text} was written by a save" for text in made if text.endswith("-dry"))
    places = {body["text"]: (path, place) for place, (path, body) in enumerate(list(service.writes))}
    for texts in person.batches.values():
        sent = [(*places[text], text) for text in texts if text in places]
        for (path, place, text), (other, later, _) in combinations(sent, 2):
            if path == other and place > later:
                yield f"out of order: {text} was overtaken on its ticket"
    runs = _by_id(query("SELECT id, status, error FROM agent_run"))
    yield from (f"lost: run {run_id} is gone" for run_id in person.runs.keys() - runs.keys())
    yield from (f"unfinished: run {run_id} is {run}" for run_id, run in runs.items() if run[0] != "succeeded")
    batches = _by_id(query("SELECT id, status, reason FROM batches_batch"))
    for batch_id in person.batches:
        if batches.get(batch_id) != ("finished", ""):
            yield f"unfinished: batch {batch_id} is {batches.get(batch_id)}"
    for batch_id, row in _by_id(query("SELECT batch_id, state FROM batches_row WHERE state <> 'succeeded'")).items():
        if batch_id in person.batches:
            yield f"unfinished: a row of batch {batch_id} is {row[0]}"


def _of_outcomes(query: Query, service: Service, person: Person) -> Iterator[str]:
    writes = query("SELECT input, state FROM agent_step WHERE writes AND state <> 'dry'")
    steps = [(json.loads(arguments)["text"], state) for arguments, state in writes]
    doubted = service.unanswered | {text for text, state in steps if state in ("open", "assumed")}
    yield from (f"unasked: nobody was asked about {text}" for text in doubted - set(person.asked))
    recorded = {text for text, state in steps if state in ("done", "assumed")}
    yield from (f"misrecorded: journal and service differ on {text}" for text in recorded ^ service.made.keys())


def _of_flows(query: Query, person: Person) -> Iterator[str]:
    flows = query(
        "SELECT f.name, f.current_id, (SELECT count(*) FROM flows_flowversion WHERE flow_id = f.id),"
        " (SELECT count(*) FROM flows_flowexample WHERE flow_id = f.id),"
        " (SELECT count(*) FROM flows_flowchange WHERE flow_id = f.id),"
        " (SELECT count(*) FROM agent_run WHERE route = 'save' AND flow_version_id = f.current_id)"
        " FROM flows_savedflow f"
    )
    for name, current, *counts in flows:
        if current is None or counts != [1, 2, 1, int(name not in ("annotate", "beat"))]:
            yield f"half saved: {name} has version {current}, and versions, examples, changes, saves {counts}"
    saved = _by_id(query("SELECT r.id FROM agent_run r JOIN flows_savedflow f ON f.current_id = r.flow_version_id"))
    yield from (f"half saved: save {run_id} left no flow" for run_id in person.saves if run_id not in saved)


def _by_id(rows: list[tuple[Any, ...]]) -> dict[str, tuple[Any, ...]]:
    return {str(UUID(str(row[0]))): tuple(row[1:]) for row in rows}
