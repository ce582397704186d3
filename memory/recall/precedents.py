"""A user's successful runs, as worked examples for their like tasks."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from django.contrib.auth.models import User
from django.db.models import F, QuerySet

from agent.config import config
from agent.llm import embeddings
from agent.models import Run
from agent.runs.assignment import WorkedExample
from agent.tools.connections.secrets import redact
from memory.backend_protocol import LOADING_SECONDS
from memory.learning.screening import kind_of
from memory.models import Guideline, Precedent, Remark, Trajectory
from memory.models.guidelines import fingerprint
from memory.recall.search import CHARACTERS_PER_TOKEN, Recalled

COMPARED = 2000  # a user's latest
MOST_IN_A_PROMPT = 2
LEAST_SIMILARITY, BEHIND_THE_BEST = 0.5, 0.1
APPROVED = 0.05  # added to the similarity of a flow's example, and of a run with a thumb up


class _Found(NamedTuple):
    score: float
    example: WorkedExample
    pk: int | None = None  # a flow's example has none


def keep(run: Run, program: str, functions: Iterable[str], stands_alone: bool) -> None:
    said = f"{run.task}\n{program}"
    if (trajectory := Trajectory.objects.filter(run=run).only("pk").first()) and redact(said) == said:
        fields: dict[str, object] = {
            "program": program,
            "functions": sorted(functions),
            "rules": rules_in(run.details["guidelines"]),
        }
        fields |= _solving(run.task) if stands_alone else {}
        Precedent.objects.get_or_create(trajectory=trajectory, defaults=fields)


def adopt(run: Run, rules: Iterable[Guideline], task: str) -> None:
    """A run's code follows these guidelines too. With a task, it is the way to do that one."""
    for precedent in Precedent.objects.filter(trajectory__run=run):
        followed = sorted({*precedent.rules, *(rule.fingerprint for rule in rules)})
        Precedent.objects.filter(pk=precedent.pk).update(rules=followed, **(_solving(task) if task else {}))


def rules_in(told: Sequence[Recalled]) -> list[str]:
    """The fingerprints of those that people wrote."""
    learned = Guideline.objects.filter(pk__in=[each["id"] for each in told if type(each["id"]) is int], learned=True)
    return sorted({fingerprint(each["content"]) for each in told} - {each.fingerprint for each in learned})


def of_user(user: User) -> QuerySet[Precedent]:
    """Without those that were thumbed down or corrected, or whose next message has yet to be read."""
    corrected = Remark.objects.filter(about__owner=user).exclude(kind__in=Remark.HARMLESS).values("about")
    own = Precedent.objects.filter(trajectory__run__owner=user).exclude(task="")
    return own.exclude(trajectory__rating=Trajectory.Rating.DOWN).exclude(trajectory__run__in=corrected)


def nearest(
    run: Run, functions: set[str], told: Sequence[Recalled], of_flows: Sequence[WorkedExample], seconds: float
) -> list[WorkedExample]:
    """The best last. Code that follows other rules than this task is told would outweigh them, so it is left out."""
    rules = rules_in(told)
    rows = of_user(run.owner).filter(model=embeddings.model_name()).annotate(rating=F("trajectory__rating"))
    usable = [each for each in rows[:COMPARED] if each.rules == rules and functions.issuperset(each.functions)]
    taught_by = Trajectory.objects.filter(run__owner=run.owner_id, task__in=[each.task for each in of_flows])
    doubted = taught_by.exclude(run=run).exclude(precedent__in=[each.pk for each in usable])
    of_flows = [] if rules or doubted.exists() else of_flows  # a flow is no better an example than its run
    if not (usable or of_flows):
        return []
    tasks = [run.task, *(each.task for each in of_flows)]
    asked, *vectors = embeddings.embed(list(map(kind_of, tasks)), seconds)
    found = [_Found(asked @ vector + APPROVED, each) for each, vector in zip(of_flows, vectors, strict=True)]
    for each in usable:
        score = asked @ np.frombuffer(each.vector, np.float32) + APPROVED * bool(each.rating)
        found.append(_Found(score, WorkedExample(each.task, each.program), each.pk))
    chosen = _within_budget(sorted(found, key=lambda each: -round(each.score, 3)))
    Precedent.objects.filter(pk__in=[each.pk for each in chosen]).update(times_used=F("times_used") + 1)
    return [each.example for each in reversed(chosen)]


def _within_budget(ranked: Sequence[_Found]) -> list[_Found]:
    chosen, room = list[_Found](), config().memory.precedent_tokens * CHARACTERS_PER_TOKEN
    for each in ranked:
        task, code = each.example
        near = each.score >= max(LEAST_SIMILARITY, ranked[0].score - BEHIND_THE_BEST)
        is_new = all(task != other.example.task for other in chosen)
        if near and is_new and len(task + code) <= room and len(chosen) < MOST_IN_A_PROMPT:
            chosen.append(each)
            room -= len(task + code)
    return chosen


def _solving(task: str) -> dict[str, object]:
    vector = embeddings.embed([kind_of(task)], LOADING_SECONDS)[0]
    return {"task": task, "model": embeddings.model_name(), "vector": vector.astype(np.float32).tobytes()}
