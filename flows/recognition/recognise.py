"""Which saved flows, if any, a task asks for."""

from collections.abc import Callable
from datetime import date

from django.contrib.auth.models import User

from agent.llm.client import Prompt
from flows.language.matching import Budget, Task
from flows.recognition.by_model import by_model
from flows.recognition.by_pattern import by_pattern
from flows.recognition.by_similarity import reworded
from flows.recognition.chains import as_chain
from flows.recognition.matches import Match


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
