"""What a person can do with runs. The chat, REST, MCP and the command line all call these."""

from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from agent import leases, wakeups
from agent.config import config
from agent.models import Conversation, Run, Step
from agent.refusals import Conflict, Refused
from agent.values import Json, storable, to_json
from cuga_site.chat.tasks import dispatch


def start_task(user: User, task: str, conversation: Conversation | None = None, approve_writes: bool = False) -> Run:
    return _start(user, task=checked_task(task), conversation=conversation, approve_writes=approve_writes)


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


def cancel(run: Run) -> None:
    ending = {"lease": None, "due_at": None, "question": None, "ended_at": timezone.now()}
    open_run = Run.objects.filter(pk=run.pk).exclude(status__in=Run.ENDED)
    if not open_run.update(status=Run.Status.CANCELLED, error="You stopped the run.", **ending):
        raise Conflict("The run has already ended.")
    leases.interrupt(run.pk)
    wakeups.run_settled(run)


def checked_task(task: str) -> str:
    task, limit = storable(task).strip(), config().limits.task_characters
    if not task:
        raise Refused("The task is empty. Say what should be done.")
    if len(task) > limit:
        raise Refused(
            f"The task has {len(task):,} characters, and the limit is {limit:,} (limits.task_characters). "
            "Upload long text as a file, and name the file in the task."
        )
    return task


def _start(user: User, **fields: Any) -> Run:
    run = Run.objects.create(owner=user, due_at=leases.lease_end(), **fields)
    if run.conversation_id:
        Conversation.objects.filter(pk=run.conversation_id).update(updated_at=run.created_at)
        wakeups.run_changed(run)
    dispatch(run)
    return run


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
    return to_json({"approve": True, "text": text, "always": bool(reply.get("always"))})
