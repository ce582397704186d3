"""Which saved flows, if any, a task asks for."""

from collections.abc import Callable
from datetime import date

from django.contrib.auth.models import User

from agent.llm import Prompt
from flows.by_pattern import by_pattern
from flows.chain import as_chain
from flows.language.matching import Budget, Task
from flows.matches import Match, Suggestion, Use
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
    asked, budget = Task(task, today), Budget()
    whole = by_pattern(user, asked, budget)
    if whole and whole.decision == "replay":
        return whole
    return as_chain(user, asked, budget) or whole or Match("none", "No saved flow is worded like this task.")


def recognise_with_model(user: User, task: str, today: date, ask: Callable[[Prompt], str]) -> Match:
    return Match("none", "No saved flow is near this task.")


def fitting_flows(user: User, task: str, limit: int = 3) -> list[int]:
    return []


def suggest(user: User, typed: str, limit: int = 5) -> list[Suggestion]:
    return []
