"""Find chats by their names, their tasks and their answers."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery, TextField
from django.db.models.functions import Cast

from agent.models import Conversation, Run
from agent.values import leaves

AROUND = 60  # characters


@dataclass(frozen=True)
class Hit:
    run: UUID
    before: str = ""
    found: str = ""
    after: str = ""


def mentioning(conversations: QuerySet[Conversation], words: str) -> QuerySet[Conversation]:
    """Each has its latest run that holds the words as `hit`. An answer names only a long result's first rows."""
    runs = Run.objects.filter(conversation=OuterRef("pk")).alias(data=Cast("result", TextField()))
    in_data = Q(data__icontains=json.dumps(words)[1:-1]) & ~Q(route=Run.Route.SAVE) & ~Q(data="null")
    runs = runs.filter(Q(task__icontains=words) | Q(answer__icontains=words) | in_data)
    return conversations.filter(Q(title__icontains=words) | Exists(runs)).annotate(hit=Subquery(runs.values("pk")[:1]))


def hits_in(found: Iterable[Conversation], words: str) -> list[tuple[Conversation, Hit | None]]:
    runs = Run.objects.filter(pk__in=[vars(each)["hit"] for each in found]).only("task", "answer")
    hits = {run.pk: _hit(run, re.compile(re.escape(words), re.IGNORECASE)) for run in runs}
    return [(each, hits.get(vars(each)["hit"])) for each in found]


def _hit(run: Run, words: re.Pattern[str]) -> Hit:
    found = words.search(run.answer) or words.search(run.task)
    found = found or next(filter(None, (words.search(str(value)) for _, value in leaves(run.result))), None)
    if not found:
        return Hit(run.pk)
    before, after = found.string[: found.start()], found.string[found.end() :]
    before, after = "…" * (len(before) > AROUND) + before[-AROUND:], after[:AROUND] + "…" * (len(after) > AROUND)
    return Hit(run.pk, before, found[0], after)
