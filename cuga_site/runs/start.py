"""Start runs. The chat, REST, MCP and the command line all call these."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from agent.config import config
from agent.errors import Conflict, Refused
from agent.models import Conversation, Run
from agent.models.deletion import still_there
from agent.models.runs import current_day
from agent.runs.assignment import checked_task
from agent.values import Json, shorten
from cuga_site.runs.retry import after_unfinished_run
from cuga_site.runs.worker import enqueue, enqueue_save
from cuga_site.server.rate_limits import admit_run
from flows.models import FlowVersion, Proposal, SavedFlow
from flows.programs.function import call_of
from flows.replay.arguments import checked_arguments
from flows.replay.replay import Use
from flows.saving import proposals
from flows.saving.examples import why_not_savable
from flows.saving.save import MAX_NEW_EXAMPLES

Begin = Callable[..., Run]  # takes the owner and the run's fields


def start_task(
    user: User,
    task: str,
    conversation: Conversation | None = None,
    approve_writes: bool = False,
    dry: bool = False,
    begin: Begin = enqueue,
) -> Run:
    admit_run(user)
    task, fields = checked_task(task), {"conversation": conversation, "approve_writes": approve_writes, "dry": dry}
    carried = after_unfinished_run(conversation, task) if conversation and not dry else {}
    return begin(user, task=task, **fields, **carried)


def start_flow(user: User, flow: SavedFlow, arguments: dict[str, Json], begin: Begin = enqueue, **options: Any) -> Run:
    """Run a flow by name, with no recognition and no agent. Options: conversation, approve_writes, dry."""
    check_runnable(flow)
    arguments = checked_arguments(flow.version, arguments, current_day(), user.pk)
    admit_run(user)
    return begin(user, **replay_fields(flow.version, arguments), **options)


def check_runnable(flow: SavedFlow) -> None:
    if not flow.enabled:
        raise Conflict(f"The flow {flow.name} is disabled.")
    if flow.drift:
        raise Conflict(f"The flow {flow.name} is set aside until it is repaired: {flow.drift}")


def replay_fields(version: FlowVersion, arguments: dict[str, Json]) -> dict[str, Any]:
    name = version.flow.name
    task = shorten(call_of(name, arguments), config().limits.task_characters)
    use = asdict(Use(version.flow_id, name, version.pk, task, arguments))
    return {"task": task, "route": Run.Route.REPLAY, "flow": name, "arguments": arguments, "request": {"use": use}}


def start_save(source: Run, examples: list[str] | None = None, sentence: str | None = None) -> Run:
    """Make a flow of a run. Without a list of further examples, even an empty one, the save asks for them.

    `sentence` says the whole task. Without it, the save of a run that builds on earlier ones asks for it.
    """
    if reason := why_not_savable(source):
        raise Conflict(reason)
    request: dict[str, Json] = {} if examples is None else {"examples": checked_examples(examples)}
    request |= {} if sentence is None else {"task": checked_task(sentence)}
    task = f"Save: {request.get('task', source.task)}"
    admit_run(source.owner)
    return enqueue_save(source.owner, task, request, source=source, conversation_id=source.conversation_id)


def accept_proposal(proposal: Proposal) -> Run:
    admit_run(proposal.owner)
    with transaction.atomic():
        still_there(Proposal.objects.select_for_update().filter(pk=proposal.pk))  # a second click must not save twice
        if not (Proposal.objects.filter(pk=proposal.pk).open() and (runs := proposals.runs_with(proposal.examples))):
            raise Conflict("This flow is no longer proposed. It was saved or dismissed, or its runs have expired.")
        request, last = {"runs": [str(run.pk) for run in runs]}, runs[-1]
        proposals.show_anew(proposal)
        return enqueue_save(last.owner, f"Save: {proposal}", request, source=last, conversation_id=last.conversation_id)


def start_model_check(flow: SavedFlow, conversation: Conversation | None = None) -> Run:
    if not flow.version.model:
        raise Conflict(f"The flow {flow.name} asks no model.")
    admit_run(flow.owner)
    task = f"Check {flow.name} on this model"
    return enqueue_save(flow.owner, task, {"check_model": flow.pk}, conversation=conversation)


def add_examples(flow: SavedFlow, examples: list[str], conversation: Conversation | None = None) -> Run:
    if not examples:
        raise Refused("Give at least one example.")
    request = {"extend": flow.pk, "examples": checked_examples(examples)}
    admit_run(flow.owner)
    return enqueue_save(flow.owner, f"Add examples to {flow.name}", request, conversation=conversation)


def start_repair(flow: SavedFlow, conversation: Conversation | None = None) -> Run:
    if not flow.drift:
        raise Conflict(f"The flow {flow.name} needs no repair.")
    admit_run(flow.owner)
    return enqueue_save(flow.owner, f"Repair {flow.name}", {"repair": flow.pk}, conversation=conversation)


def checked_examples(examples: list[str]) -> list[str]:
    if len(examples) > MAX_NEW_EXAMPLES:
        raise Refused(f"Give at most {MAX_NEW_EXAMPLES} examples at a time. More can be added to the saved flow.")
    return [checked_task(task) for task in examples]
