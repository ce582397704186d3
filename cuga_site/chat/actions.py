"""What a person posts from the chat. The outcome reaches the page over the websocket."""

from uuid import UUID

from django.db import transaction
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from django.urls import reverse

from agent.errors import Conflict, Refused
from agent.models import Conversation, Run
from agent.rest import signed_in
from agent.runs import wakeups
from agent.runs.assignment import checked_task
from agent.values import Json
from cuga_site.chat.argument_forms import changed_arguments
from cuga_site.chat.cards import offered_fields
from cuga_site.runs import conversations
from cuga_site.runs.answer import answer_question
from cuga_site.runs.cancel import cancel_run
from cuga_site.runs.retry import reject_replay, retry_run
from cuga_site.runs.start import start_save, start_task
from cuga_site.server.form_posts import posted
from flows.models import FlowVersion
from flows.replay.typed_values import read_form
from memory import feedback

REPLIES: dict[str, dict[str, Json]] = {
    "approve": {"approve": True},
    "always": {"approve": True, "always": True},
    "decline": {"approve": False},
}
WITHDRAWN_BY_A_MESSAGE = ("approval", "confirm")


@posted
def begin(request: HttpRequest) -> str:
    return _begun(request, dry=False)


@posted
def send(request: HttpRequest, id: UUID) -> None:
    """A message withdraws the approval or the offer above it, so that neither can be taken later by mistake."""
    conversation, task = _conversation(request, id), checked_task(_text(request, "task"))
    with transaction.atomic():
        for run in conversation.runs.select_for_update().filter(status=Run.Status.WAITING):
            if run.question["kind"] in WITHDRAWN_BY_A_MESSAGE:
                cancel_run(run, "You sent another message instead of answering, so the run stopped there.")
        start_task(signed_in(request), task, conversation)


@posted
def rename(request: HttpRequest, id: UUID) -> str:
    conversations.rename(_conversation(request, id), _text(request, "title"))
    return reverse("conversation", args=[id])


@posted
def delete(request: HttpRequest, id: UUID) -> str:
    conversations.delete(_conversation(request, id))
    return reverse("chat")


@posted
def answer(request: HttpRequest, id: UUID) -> None:
    run = _run(request, id)
    if not run.question or str(run.question["number"]) != request.POST.get("question"):
        raise Conflict("This question is no longer open.")
    reply = REPLIES.get(request.POST.get("reply", "")) or {"text": _text(request, "text").strip()}
    if reply == {"text": ""}:
        raise Refused("Write something first, or choose one of the other buttons.")
    reply = reply | ({"text": reason} if (reason := _text(request, "reason").strip()) else {})
    edits = changed_arguments(offered_fields(run.question), request.POST)
    if edits and (version := FlowVersion.objects.filter(pk=run.question["uses"][0]["version_id"]).first()):
        edits = read_form(version, edits, run.owner_id)
    ticked = set(request.POST.getlist("leave_out"))
    left_out = [index for index in range(len(run.question.get("calls", ()))) if str(index) in ticked]
    answer_question(run, reply | {"arguments": edits, "leave_out": left_out}, run.question["number"])


@posted
def stop(request: HttpRequest, id: UUID) -> None:
    cancel_run(_run(request, id))


@posted
def save(request: HttpRequest, id: UUID) -> None:
    run = _run(request, id)
    if not run.sequels.filter(route=Run.Route.SAVE).exclude(status__in=Run.ENDED).exists():
        start_save(run)


@posted
def rate(request: HttpRequest, id: UUID) -> None:
    run = _run(request, id)
    feedback.rate(run, request.POST.get("rating", ""), _text(request, "reason").strip())
    wakeups.run_changed(run)


@posted
def reject(request: HttpRequest, id: UUID) -> None:
    reject_replay(_run(request, id), _text(request, "text"))


@posted
def retry(request: HttpRequest, id: UUID) -> None:
    retry_run(_run(request, id))


@posted
def try_variation(request: HttpRequest, id: UUID) -> str | None:
    if not (conversation := _run(request, id).conversation):
        return _begun(request, dry=True)
    start_task(signed_in(request), _text(request, "task"), conversation, dry=True)
    return None


def _begun(request: HttpRequest, dry: bool) -> str:
    user, task = signed_in(request), _text(request, "task")
    begun = conversations.begin(user, task, lambda conversation: start_task(user, task, conversation, dry=dry))
    return reverse("conversation", args=[begun.pk])


def _text(request: HttpRequest, name: str) -> str:
    return request.POST.get(name, "").replace("\r\n", "\n")


def _run(request: HttpRequest, id: UUID) -> Run:
    return get_object_or_404(Run, pk=id, owner=request.user)


def _conversation(request: HttpRequest, id: UUID) -> Conversation:
    return get_object_or_404(Conversation, pk=id, owner=request.user)
