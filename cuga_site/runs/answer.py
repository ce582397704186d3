"""Answer the question that a run waits on."""

from django.db import transaction

from agent.errors import Conflict, Refused
from agent.models import Run, Step
from agent.runs import approval, lifecycle, wakeups
from agent.runs.assignment import checked_task
from agent.values import Json
from cuga_site.runs.start import checked_examples
from cuga_site.runs.worker import dispatch
from flows.recognition.choose import edited_arguments
from memory.corrections.remarks import hear_reason


def answer_question(run: Run, reply: dict[str, Json], question_number: int | None = None) -> None:
    """Answer the question that a run waits on. With its number, a late answer cannot reach the next question."""
    with transaction.atomic():
        waiting = Run.objects.select_for_update().filter(pk=run.pk, status=Run.Status.WAITING).first()
        if waiting is None or question_number not in (None, waiting.question["number"]):
            raise Conflict("The run is not waiting for this answer.")
        step = waiting.steps.filter(number=waiting.question["number"])
        step.update(state=Step.State.DONE, output=_checked_answer(waiting, reply))
        lifecycle.move(Run.objects.filter(pk=run.pk), lifecycle.ANSWER)
        if _turns_down_a_write(waiting.question, reply) and (reason := str(reply.get("text") or "").strip()):
            hear_reason(waiting, checked_task(reason))
        dispatch(waiting)
        wakeups.run_changed(waiting)


def _turns_down_a_write(question: dict[str, Json], reply: dict[str, Json]) -> bool:
    return question["kind"] == approval.QUESTION and (reply.get("approve") is False or bool(reply.get("leave_out")))


def _checked_answer(run: Run, reply: dict[str, Json]) -> dict[str, Json]:
    question, text = run.question, str(reply.get("text") or "").strip()
    if reply.get("approve") is False:
        return {"approve": False, "text": ""}
    if (choices := question.get("choices")) and text not in choices:
        raise Refused(f"Answer with one of these as `text`: {', '.join(choices)}; or with `approve: false`.")
    takes_text = bool(choices) or question["kind"] in ("text", "plan", "examples", "sentence")
    if not reply.get("approve") and not (takes_text and text):
        raise Refused("Answer with `text` or `approve`." if takes_text else "Answer with `approve`: true or false.")
    if question["kind"] == "text" or text:
        text = checked_task(text)
    checked = {"approve": True, "text": text, "always": bool(reply.get("always"))}
    if question["kind"] == approval.QUESTION:
        checked["leave_out"] = _left_out(question, reply)
        checked["read_again"] = approval.forget_old_reads(run)
    if question["kind"] == "examples":
        checked["examples"] = checked_examples([line for line in text.splitlines() if line.strip()])
    if question["kind"] == "confirm" and reply.get("arguments"):
        checked["arguments"] = edited_arguments(question, reply["arguments"], run.moment.today, run.owner_id)
    return checked


def _left_out(question: dict[str, Json], reply: dict[str, Json]) -> list[int]:
    places = sorted(set(reply.get("leave_out") or ()))
    if fixed := set(places) - set(question.get("optional", ())):
        raise Refused(f"The call at {min(fixed)} cannot be left out. Only those that `optional` lists can.")
    if places and len(places) == len(question["calls"]):
        raise Refused("That leaves out every change. Decline instead.")
    if places and reply.get("always"):
        raise Refused("“Always allow” would let the next run make the changes that you leave out. Choose “Allow”.")
    return places
