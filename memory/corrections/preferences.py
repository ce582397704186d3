"""Keep a user's own words as a guideline, and take them back."""

import re

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from agent.errors import Refused
from agent.models import Run
from agent.tools.connections.secrets import redact
from agent.values import shorten
from memory import guidelines
from memory.corrections.programs import does_it_again
from memory.learning.merging import take_back
from memory.learning.screening import kind_of
from memory.learning.tip import Tip
from memory.models import Guideline, Namespace, Remark
from memory.namespaces import personal
from memory.recall import indexing, precedents

Kind = Remark.Kind
OPENING = re.compile(r"\s*(?:please,? )?remember(?: that\b|:)\s*", re.IGNORECASE)
CLAUSE_END = re.compile(r"[.;!?]\s+|\n")
# "The password is x", and not "a token is a voucher".
TOLD_SECRET = re.compile(
    r"\b(?:secret|token|key|pin)(?: is|:| =) *(?=\S*\d)\S{4,}|\bpass(?:word|phrase)(?: is|:| =) *\S{6,}", re.IGNORECASE
)


def stated_in(task: str) -> str:
    """What follows "Remember that", if the message is that one statement and asks for nothing else."""
    statement = task[opening.end() :].strip() if (opening := OPENING.match(task)) else ""
    return "" if "?" in statement or CLAUSE_END.search(statement) else statement


def add(namespace: Namespace, words: str, task: str = "") -> Guideline:
    """For tasks like `task`, or without one for any."""
    if redact(words) != words or TOLD_SECRET.search(words):
        raise Refused("That seems to hold a password or a key, so it was not remembered. Memory goes into prompts.")
    rationale = f"Its owner said so after “{shorten(kind_of(task), 200)}”." if task else ""
    return guidelines.add(Tip(words, kind_of(task), rationale, Guideline.Category.PREFERENCE), namespace)[0]


def remember_directly(run: Run, statement: str) -> None:
    if not Remark.objects.filter(answer=run).exists():  # it may resume
        guideline = add(namespace := personal(run.owner), statement)
        fields = {"kind": Kind.RULE, "guideline": guideline, "due_at": timezone.now()}
        Remark.objects.create(namespace=namespace, answer=run, text=statement, **fields)


def remember(remark: Remark, words: str = "") -> None:
    """`words` are the part of the remark that states the rule. Whatever else they may be, only the user's are kept."""
    if remark.guideline:
        return
    chain = _chain(remark)
    task = "" if OPENING.match(remark.text) or not chain[0].about else chain[0].about.task
    remark.kind, remark.guideline = Kind.RULE, add(remark.namespace, _said(remark.text, words), task)
    remark.save(update_fields=["kind", "guideline"])
    adopt_answer(remark)


def adopt_answer(remark: Remark) -> None:
    """The answer follows these rules. After nothing but rules, it also shows how the first task is done."""
    chain = _chain(remark)
    if remark.answer and (rules := [each.guideline for each in chain if each.guideline]):
        first = chain[0].about if len(rules) == len(chain) and does_it_again(remark) else None
        precedents.adopt(remark.answer, rules, first.task if first else "")


def withdraw(remark: Remark) -> None:
    """Its answer was not accepted after all."""
    if remark.guideline and not remark.guideline.pinned:
        undo(remark)


def undo(remark: Remark) -> None:
    """What was known before the remark stays."""
    with transaction.atomic():
        known = Guideline.objects.filter(pk=remark.guideline_id or 0, support__gt=1).update(support=F("support") - 1)
        revived = take_back(remark.guideline) if remark.guideline and not known else []
        Remark.objects.filter(pk=remark.pk).update(kind=Kind.FIX, guideline=None)
    indexing.index_soon(revived)


def answered_by(run: Run | None) -> Remark | None:
    return Remark.objects.filter(answer=run).first() if run else None


def _chain(remark: Remark) -> list[Remark]:
    """The remarks that lead up to this one, oldest first. The first is about the task that began it all."""
    chain = [remark]
    while (earlier := answered_by(chain[0].about)) and earlier.about and earlier.kind != Kind.OTHER:
        chain.insert(0, earlier)
    return chain


def _said(text: str, words: str) -> str:
    """Whole sentences, so that no "never" or "unless" is cut off."""
    text = text[opening.end() :] if (opening := OPENING.match(text)) else text
    if not (found := words and re.search(r"\s+".join(map(re.escape, words.rstrip(".!").split())), text, re.IGNORECASE)):
        return text
    ends = [end.end() for end in CLAUSE_END.finditer(text)]
    start = max((end for end in ends if end <= found.start()), default=0)
    return text[start : min((end for end in ends if end >= found.end()), default=len(text))]
