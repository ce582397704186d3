"""What a person can do with runs. The chat, REST, MCP and the command line all call these."""

from dataclasses import asdict
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from agent import leases, wakeups
from agent.config import config
from agent.models import Conversation, Run, Step
from agent.models.runs import current_day
from agent.refusals import Conflict, Refused
from agent.task_text import checked_task
from agent.values import Json, shorten
from cuga_site.chat.tasks import dispatch, enqueue, enqueue_save
from cuga_site.quotas import admit_run
from flows.arguments import checked_arguments
from flows.choose import edited_arguments, uses_of
from flows.evidence import why_not_savable
from flows.models import FlowVersion, SavedFlow
from flows.programs.function import call_of
from flows.recognise import Use, decline
from flows.save import MAX_NEW_EXAMPLES


def start_task(
    user: User, task: str, conversation: Conversation | None = None, approve_writes: bool = False, dry: bool = False
) -> Run:
    admit_run(user)
    return enqueue(user, task=checked_task(task), conversation=conversation, approve_writes=approve_writes, dry=dry)


def start_flow(user: User, flow: SavedFlow, arguments: dict[str, Json], **options: Any) -> Run:
    """Run a flow by name, with no recognition and no agent. Options: conversation, approve_writes, dry."""
    check_runnable(flow)
    arguments = checked_arguments(flow.version, arguments, current_day())
    admit_run(user)
    return enqueue(user, **replay_fields(flow.version, arguments), **options)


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


def start_save(source: Run, examples: list[str] | None = None) -> Run:
    """Make a flow of a run. Without a list of further examples, even an empty one, the save asks for them."""
    if reason := why_not_savable(source):
        raise Conflict(reason)
    request = {} if examples is None else {"examples": _checked_examples(examples)}
    task = f"Save: {source.task}"
    admit_run(source.owner)
    return enqueue_save(source.owner, task, request, source=source, conversation_id=source.conversation_id)


def add_examples(flow: SavedFlow, examples: list[str], conversation: Conversation | None = None) -> Run:
    if not examples:
        raise Refused("Give at least one example.")
    request = {"extend": flow.pk, "examples": _checked_examples(examples)}
    admit_run(flow.owner)
    return enqueue_save(flow.owner, f"Add examples to {flow.name}", request, conversation=conversation)


def start_repair(flow: SavedFlow, conversation: Conversation | None = None) -> Run:
    if not flow.drift:
        raise Conflict(f"The flow {flow.name} needs no repair.")
    admit_run(flow.owner)
    return enqueue_save(flow.owner, f"Repair {flow.name}", {"repair": flow.pk}, conversation=conversation)


def reject_replay(run: Run) -> Run:
    """Take "That was not what I meant": the match is stopped, and the task goes to the agent."""
    if run.route != Run.Route.REPLAY or "use" in run.request or not (uses := uses_of(run)):
        raise Conflict("Only a replay that was recognised from a task can be rejected.")
    admit_run(run.owner)
    if run.status not in Run.ENDED:
        cancel(run)
    with transaction.atomic():
        Run.objects.select_for_update().filter(pk=run.pk).values("pk").get()  # a second click must not redo the task
        if run.sequels.exclude(route=Run.Route.SAVE).exists():
            raise Conflict("This task has already gone to the agent.")
        for use in uses:
            decline(run.owner, use)
        same = {"task": run.task, "conversation_id": run.conversation_id, "dry": run.dry}
        return enqueue(run.owner, source=run, request={"agent": True}, **same)


def answer(run: Run, reply: dict[str, Json], question_number: int | None = None) -> None:
    """Answer the question that a run waits on. With its number, a late answer cannot reach the next question."""
    with transaction.atomic():
        waiting = Run.objects.select_for_update().filter(pk=run.pk, status=Run.Status.WAITING).first()
        if waiting is None or question_number not in (None, waiting.question["number"]):
            raise Conflict("The run is not waiting for this answer.")
        step = waiting.steps.filter(number=waiting.question["number"])
        step.update(state=Step.State.DONE, output=_checked_answer(waiting, reply))
        Run.objects.filter(pk=run.pk).update(status=Run.Status.QUEUED, question=None, due_at=leases.lease_end())
        dispatch(waiting)
        wakeups.run_changed(waiting)


def cancel(run: Run, why: str = "You stopped the run.") -> None:
    ending = {"lease": None, "due_at": None, "question": None, "ended_at": timezone.now()}
    open_run = Run.objects.filter(pk=run.pk).exclude(status__in=Run.ENDED)
    if not open_run.update(status=Run.Status.CANCELLED, error=why, **ending):
        raise Conflict("The run has already ended.")
    leases.interrupt(run.pk)
    wakeups.run_settled(run)


def _checked_examples(examples: list[str]) -> list[str]:
    if len(examples) > MAX_NEW_EXAMPLES:
        raise Refused(f"Give at most {MAX_NEW_EXAMPLES} examples at a time. More can be added to the saved flow.")
    return [checked_task(task) for task in examples]


def _checked_answer(run: Run, reply: dict[str, Json]) -> dict[str, Json]:
    question, text = run.question, str(reply.get("text") or "").strip()
    if reply.get("approve") is False:
        return {"approve": False, "text": ""}
    if (choices := question.get("choices")) and text not in choices:
        raise Refused(f"Answer with one of these as `text`: {', '.join(choices)}; or with `approve: false`.")
    takes_text = bool(choices) or question["kind"] in ("text", "plan", "examples")
    if not reply.get("approve") and not (takes_text and text):
        raise Refused("Answer with `text` or `approve`." if takes_text else "Answer with `approve`: true or false.")
    if question["kind"] == "text" or text:
        text = checked_task(text)
    checked = {"approve": True, "text": text, "always": bool(reply.get("always"))}
    if question["kind"] == "examples":
        checked["examples"] = _checked_examples([line for line in text.splitlines() if line.strip()])
    if question["kind"] == "confirm" and reply.get("arguments"):
        checked["arguments"] = edited_arguments(question, reply["arguments"], run.moment.today)
    return checked
