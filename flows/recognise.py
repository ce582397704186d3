"""Which saved flows, if any, a task asks for."""

from collections.abc import Callable
from datetime import date

from django.contrib.auth.models import User

from agent.llm import Prompt
from flows.by_model import by_model
from flows.by_pattern import by_pattern
from flows.chain import as_chain
from flows.language.matching import Budget, Task
from flows.matches import Match, Suggestion, Use
from flows.reworded import reworded
from flows.suggestions import fitting_flows, suggest
from flows.wordings import accept, decline

__all__ = [
    "Match",
    "Suggestion",
    "Use",
    "accept",
    "decline",
    "fitting_flows",
    "recognise",
    "recognise_with_model",
    "suggest",
]


def recognise(user: User, task: str, today: date) -> Match:
    """Calls no language model, and the embedding model only once no pattern has matched."""
    asked, budget = Task(task, today), Budget()
    whole = by_pattern(user, asked, budget)
    if whole and whole.decision == "replay":
        return whole
    chain = as_chain(user, asked, budget)
    if offer := next((match for match in (chain, whole) if match and match.uses), None):
        return offer
    near = None if chain else reworded(user, asked, Budget())
    if near and near.uses:
        return near
    return chain or whole or near or Match("none", "No saved flow is worded like this task.")


def recognise_with_model(user: User, task: str, today: date, ask: Callable[[Prompt], str]) -> Match:
    """For a task that `recognise` found nothing for. Asks at most once, and never comes to a replay."""
    return by_model(user, Task(task, today), ask)
