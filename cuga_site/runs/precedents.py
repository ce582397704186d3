"""Give memory the code that it shows the agent as examples: that of successful runs, and that of saved flows."""

import ast
from collections.abc import Sequence
from contextlib import suppress

from django.contrib.auth.models import User
from django.db.models import F

from agent.background import Queue, job, submit
from agent.errors import RunError
from agent.llm.embeddings import EmbeddingsUnavailable
from agent.models import Run
from agent.runs.assignment import Function, WorkedExample
from agent.tools.registry import toolbox_for
from agent.values import leaves
from flows.models import FlowExample, SavedFlow
from flows.programs.syntax import read_names
from flows.saving.as_functions import writers
from flows.saving.examples import Evidence, refuse_verdicts, trace_of, why_not_reusable
from flows.saving.solving.conversations import turns_behind
from memory.learning.screening import ADDRESS
from memory.recall.search import memory_applies
from memory.runs import keep_precedent

MOST_OF_FLOWS = 6


def note_success(run: Run) -> None:
    """Call once the run's end is stored."""
    if not (run.dry or why_not_reusable(run)) and memory_applies():
        submit(Queue.AGENT, reduce_to_precedent, str(run.pk))


@job
def reduce_to_precedent(run_id: str) -> None:
    run = Run.objects.select_related("owner").filter(pk=run_id).first()
    if not (run and (trace := trace_of(run))):
        return
    toolbox = toolbox_for(run.owner)
    with suppress(RunError, EmbeddingsUnavailable):
        evidence = Evidence.of_trace(trace, writers(run.owner, toolbox))
        refuse_verdicts(trace, evidence, toolbox)
        if _quotes_a_reply(evidence):
            return
        names = read_names(ast.parse(evidence.program))
        flows = SavedFlow.objects.visible_to(run.owner).known_as(names).all_names()
        stands_alone = not turns_behind(run, evidence, toolbox)
        keep_precedent(run, evidence.program, names & {*toolbox.tools, *flows}, stands_alone)


def examples_of_flows(user: User, functions: Sequence[Function]) -> list[WorkedExample]:
    """Of the user's own flows only, since an example is its owner's data."""
    rows = FlowExample.objects.filter(flow__owner=user, flow__name__in=[each.name for each in functions])
    rows = rows.filter(versions=F("flow__current"), flow__current__library="").exclude(program="")
    return [WorkedExample(*row) for row in rows.values_list("task", "program")[:MOST_OF_FLOWS]]


def _quotes_a_reply(evidence: Evidence) -> bool:
    """Such code could carry what a record planted into later prompts. A word or two is the service's vocabulary."""
    texts = (node.value for node in ast.walk(ast.parse(evidence.program)) if isinstance(node, ast.Constant))
    unsaid = [text for text in texts if isinstance(text, str) and text.lower() not in evidence.task.lower()]
    telling = [text for text in unsaid if len(text.split()) > 2 or ADDRESS.search(text)]
    replies = (str(value) for call in evidence.calls or () if not call.writes for _, value in leaves(call.reply))
    return bool(telling) and any(text in reply for reply in replies for text in telling)
