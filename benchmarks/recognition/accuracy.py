"""How often the decision is right, on sets of tasks."""

import json

from django.contrib.auth.models import User

from agent.llm import embeddings
from benchmarks.recognition.sets import judged, part_of, tally


def report(paths, part, verbose):
    embeddings.preload().result()
    for number, path in enumerate(paths):
        data, owner = json.loads(path.read_text()), User.objects.create_user(f"user{number}")
        verdicts = judged(owner, part_of(data, part) if part else data)
        print(f"{path.name}: {_figures(tally(verdicts), len(verdicts))}")
        for case, match, right in verdicts if verbose else ():
            if fault := _fault(case, match, right):
                print(f"  {fault}: {case['task']}\n      {match.reason} {[use.arguments for use in match.uses]}")


def _figures(counts, total):
    def share(kind, *decisions):
        return f"{sum(counts[kind, decision] for decision in decisions)}/{counts[kind]}"

    return (
        f"taught wording {share('same_wording', 'replay')} replayed, {share('same_wording', 'replay', 'confirm')} "
        f"found; new wording {share('new_wording', 'replay', 'confirm')} found; of {total} tasks "
        f"{counts['wrong', 'replay']} wrong replays, {counts['wrong', 'confirm']} wrong offers"
    )


def _fault(case, match, right):
    if right:
        return "only offered" if (case["kind"], match.decision) == ("same_wording", "confirm") else ""
    if match.uses:
        return f"wrong {'replay' if match.decision == 'replay' else 'offer'} ({case['kind']})"
    return f"missed ({case['kind']})" if case["flow"] else ""
