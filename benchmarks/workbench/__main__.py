"""Teach each WorkBench family three tasks, send the other seven as text, and compare the writes with the answers.

    python -m benchmarks.workbench PATH_TO_WORKBENCH [--only TEXT] [--verbose]

The model is scripted: it knows the three taught tasks of a family and nothing else, so it can neither write a
function nor solve a task that is not replayed. All families are taught before any is tried.
"""

import argparse
import ast
import statistics
import tempfile
from collections import Counter, defaultdict
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.workbench.office import Office, read_rows
from benchmarks.workbench.programs import blocks_for
from tests.support.product import Product
from tests.support.scripted_model import ScriptedModel, block

DOMAINS = ("calendar", "email", "customer_relationship_manager", "project_management")
TAUGHT = 3


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", help="families whose template holds this text")
    parser.add_argument("--verbose", action="store_true", help="show each flow, and each task that went wrong")
    options = parser.parse_args()
    families = {name: rows for name, rows in families_in(options.folder).items() if options.only in name}
    with staged(options.folder) as (api, model, office):
        saves = {name: teach(api, model, office, rows[:TAUGHT], options.verbose) for name, rows in families.items()}
        model.script.clear()
        tried = [(row, saves[name]["flow"]) for name, rows in families.items() for row in rows[TAUGHT:]]
        tally = Counter(outcome(api, office, row, flow, options.verbose) for row, flow in tried)
    report(list(saves.values()), tally)


def families_in(folder):
    families = defaultdict(list)
    for row in (row for domain in DOMAINS for row in read_rows(folder / "tasks" / f"{domain}.csv")):
        families[row["base_template"]].append(row)
    return families


@contextmanager
def staged(folder):
    """The product's API, its scripted model and the office, on WorkBench's day."""
    office, model = Office(folder), ScriptedModel()
    clock = {"CUGA_CLOCK__FIXED_AT": "2023-11-30T00:00:00Z", "CUGA_CLOCK__TIME_ZONE": "UTC"}
    with tempfile.TemporaryDirectory() as home:
        environment = model.environment | clock | {"CUGA_EVOLVE__ENABLED": "false"}
        product = Product(Path(home), environment, {"office": f"{office.url}/openapi.json"})
        try:
            yield product.start().api(), model, office
        finally:
            product.stop()


def teach(api, model, office, rows, verbose):
    model.script.clear()
    for row in rows:
        model.says(row["query"], partial(next_block, blocks_for(row, office)))
    first = post(api, "runs/", task=rows[0]["query"], approve_writes=True)
    if first["status"] == "waiting":  # an earlier family's flow was offered
        first = post(api, f"runs/{first['id']}/answer/", approve=False)
    saving = post(api, f"runs/{first['id']}/save/", examples=[row["query"] for row in rows[1:]])
    if saving["status"] == "waiting":
        saving = post(api, f"runs/{saving['id']}/answer/", approve=False)
    if not saving["flow"]:
        print(f"not saved: {rows[0]['base_template']}\n  {saving['error']}")
    elif verbose:
        print(*saving["result"]["patterns"], saving["result"]["code"], sep="\n")
    return saving


def next_block(blocks, request):
    """Only the agent's prompt gets code, and not the one that asks which saved flow is meant."""
    if "```python" not in str(request.json["messages"]):
        return "none"
    return block(blocks.pop(0) if len(blocks) > 1 else blocks[0])


def outcome(api, office, row, flow, verbose):
    office.writes.clear()
    run = post(api, "runs/", task=row["query"], approve_writes=True)
    how = "unasked"
    if run["status"] == "waiting":
        how = "offered"
        accepted = run["question"]["flow"] == flow and writes_if_run(api, run["question"]) == published(row)
        run = post(api, f"runs/{run['id']}/answer/", approve=accepted)
    replayed = run["route"] == "replay" or office.writes
    verdict = "right" if run["status"] == "succeeded" and normal(office.writes) == published(row) else "wrong"
    kind = f"{verdict}, {how}" if replayed else "wrong offer, declined" if how == "offered" else "left to the agent"
    if verbose and not kind.startswith("right"):
        seen = run["arguments"] or run["details"].get("match"), normal(office.writes), published(row)
        print(f"{kind}: {row['query']}", *seen, sep="\n  ")
    return kind


def writes_if_run(api, offer):
    """Stands in for a person who reads an offer's arguments before accepting it."""
    run = post(api, f"flows/{offer['flow']}/run/", arguments=offer["arguments"], dry=True)
    return normal((step["name"].removeprefix("office_"), step["input"]) for step in run["steps"] if step["writes"])


def published(row):
    calls = [ast.parse(text, mode="eval").body for text in ast.literal_eval(row["answer"])]
    return normal((call.func.value.attr, {given.arg: given.value.value for given in call.keywords}) for call in calls)


def normal(writes):
    """The tasks spell a line break as a backslash and an n, and the answers do not."""
    return sorted(
        (name, sorted((key, value.replace("\\n", "\n")) for key, value in body.items())) for name, body in writes
    )


def post(api, path, **body):
    response = api.post(path, json={**body, "wait": 60})
    assert response.is_success, f"{path} {body}: {response.text}"
    return response.json()


def report(saves, tally):
    saved = [saving for saving in saves if saving["flow"]]
    compared = sum(saving["result"]["origin"] == "compared" for saving in saved)
    print(f"{len(saves)} families: {len(saved)} saved, {compared} with no model call beyond solving the examples")
    own = [run["seconds"] - sum(s["seconds"] for s in run["steps"] if s["kind"] in ("model", "call")) for run in saved]
    print(f"a save, beyond model and tool time: median {statistics.median(own):.2f} s, longest {max(own):.2f} s")
    for kind, count in sorted(tally.items()):
        print(f"{count:4} of {tally.total()} ({count / tally.total():.1%}) {kind}")


if __name__ == "__main__":
    main()
