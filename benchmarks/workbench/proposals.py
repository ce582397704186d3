"""Have the agent solve tasks of each WorkBench family, in a mixed order, and see which flows are proposed.

    python -m benchmarks.workbench.proposals PATH_TO_WORKBENCH [--tasks N]

The model is scripted, and nothing is saved until all tasks are done. Then each proposal is accepted.
"""

import argparse
import random
import time
from functools import partial
from pathlib import Path

from benchmarks.workbench.__main__ import families_in, next_block, post, staged
from benchmarks.workbench.programs import blocks_for


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tasks", type=int, default=3, help="of each family")
    options = parser.parse_args()
    families = families_in(options.folder)
    rows = [row for rows in families.values() for row in rows[: options.tasks]]
    random.Random(1).shuffle(rows)
    with staged(options.folder) as (api, model, office):
        family_of = {}
        for row in rows:
            model.script.clear()
            model.says(row["query"], partial(next_block, blocks_for(row, office)))
            family_of[post(api, "runs/", task=row["query"], approve_writes=True)["id"]] = row["base_template"]
        model.script.clear()
        time.sleep(5)  # for the last run's background job
        proposals = api.get("proposals/", params={"page_size": 200}).json()["results"]
        groups = [{family_of[run] for run in proposal["runs"]} for proposal in proposals]
        model.prompts.clear()
        saves = [post(api, f"proposals/{proposal['id']}/accept/") for proposal in proposals]
    calls = len(model.prompts)
    for name in families.keys() - set().union(*groups):
        print("not proposed:", name)
    for group in (group for group in groups if len(group) > 1):
        print("mixed:", *group, sep="\n  ")
    for saving in (saving for saving in saves if not saving["flow"]):
        print("not saved at once:", saving["task"], saving["error"] or saving["question"]["text"])
    print(
        f"{len(rows)} runs of {len(families)} families: {len(set().union(*groups))} families proposed, in "
        f"{len(proposals)} proposals, of which {sum(len(group) > 1 for group in groups)} mix families. "
        f"{sum(bool(saving['flow']) for saving in saves)} were saved at once, with {calls} model calls."
    )


if __name__ == "__main__":
    main()
