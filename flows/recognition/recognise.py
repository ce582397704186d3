"""Which saved flows, if any, a task asks for: the candidates, their values, and a decision."""

from datetime import date

from django.contrib.auth.models import User

from flows.language.matching import Budget
from flows.language.tasks import Task
from flows.recognition import candidates, decision, values
from flows.recognition.chains import as_chain
from flows.recognition.decision import Match

MAX_CANDIDATES = 200


def recognise(user: User, text: str, today: date) -> Match:
    """Calls no language model."""
    task, budget = Task(text, today), Budget()
    whole, literal = by_pattern(user, task, budget)
    if whole and whole.decision == "replay":
        return whole

    def part_by(part: Task, alone: bool) -> Match | None:
        sure, literal = by_pattern(user, part, budget)
        return sure or by_resemblance(user, part, literal, reworded=alone)

    chain = as_chain(task, part_by)
    if chain and chain.uses:
        return chain
    whole = whole or by_resemblance(user, task, literal, reworded=not chain)
    return (whole if whole and whole.uses else chain or whole) or Match(
        "none", "No saved flow is worded like this task."
    )


def by_pattern(user: User, task: Task, budget: Budget) -> tuple[Match | None, list[values.Candidate]]:
    entries = candidates.with_whole_subject(user, task)
    literal = list(values.by_pattern(entries[:MAX_CANDIDATES], task, budget))
    return decision.without_doubt(user, task, literal, budget.left > 0 and len(entries) <= MAX_CANDIDATES), literal


def by_resemblance(user: User, task: Task, literal: list[values.Candidate], reworded: bool) -> Match | None:
    tagged = values.by_tagger(candidates.maybe_reworded(user, task), task) if reworded else ()
    return decision.at_most_an_offer(user, task, [*sorted(literal, key=lambda one: one.fit.cost)[:6], *tagged])
