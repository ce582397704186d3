"""Queue a run, and work on it until it ends or waits."""

import logging
from typing import Any

from django.contrib.auth.models import User
from django.db import Error, transaction

from agent.background import Queue, job, submit
from agent.errors import Refused, RunError
from agent.models import Conversation, Run
from agent.models.caching import caching
from agent.runs import lifecycle, wakeups
from agent.runs.execution import Execution
from agent.runs.interruptions import Declined, Handover, LeaseLost, Postponed, Waiting
from agent.runs.journal import Journal
from agent.runs.leases import Lease, claim
from agent.runs.ledger import with_unknown_writes
from agent.runs.lifecycle import lease_end
from agent.runs.result_in_words import answer_from
from agent.values import storable
from cuga_site.runs.precedents import note_success
from cuga_site.runs.route import route
from flows.saving.proposals import look_for_repeats
from memory.runs import remembering

log = logging.getLogger(__name__)


def enqueue(owner: User, **fields: Any) -> Run:
    run = Run.objects.create(owner=owner, due_at=lease_end(), **fields)
    if run.conversation_id:
        Conversation.objects.filter(pk=run.conversation_id).update(updated_at=run.created_at)
        wakeups.run_changed(run)
    dispatch(run)
    return run


def enqueue_save(owner: User, task: str, request: dict[str, Any], **fields: Any) -> Run:
    return enqueue(owner, task=task, route=Run.Route.SAVE, queue=Queue.AGENT, request=request, **fields)


def dispatch(run: Run) -> None:
    submit(Queue(run.queue), work, str(run.pk), run.queue, owner=run.owner_id)


@job
def work(run_id: str, queue: str) -> None:
    with claim(run_id, queue) as lease:
        if lease:
            work_under(lease)


def work_under(lease: Lease) -> None:
    try:
        wakeups.run_changed(lease.run)
        with caching():
            _attempt(Journal(lease.run, lease))
    except LeaseLost:
        log.info("Run %s was stopped or taken over", lease.run.pk)


def _attempt(journal: Journal) -> None:
    run = journal.run
    try:
        route(Execution(journal))
    except Waiting as waiting:
        journal.release(lifecycle.ASK, question=waiting.question)
    except Handover as handover:
        journal.release(lifecycle.REQUEUE, queue=handover.queue)
        dispatch(run)
    except Postponed as postponed:  # the sweep wakes it
        journal.release(lifecycle.REQUEUE, due_at=postponed.until)
    except Declined as declined:
        _stop(journal, lifecycle.CANCEL, str(declined))
    except (RunError, Refused) as error:
        with remembering(journal, error):
            _stop(journal, lifecycle.FAIL, str(error))
    except (LeaseLost, Error):  # after a database error the lease runs out, and the sweep resumes the run
        raise
    except Exception as error:
        log.exception("Run %s failed", run.pk)
        _stop(journal, lifecycle.FAIL, f"An internal error ({type(error).__name__}) ended the run. See the server log.")
    else:
        run.answer = run.answer or answer_from(run.result)
        with remembering(journal):
            _succeed(journal)
        look_for_repeats(run)
        note_success(run)


def _stop(journal: Journal, transition: lifecycle.Transition, error: str) -> None:
    journal.release(transition, error=storable(with_unknown_writes(error, journal.run)))


def _succeed(journal: Journal) -> None:
    run = journal.run
    if not (drifted := run.details.pop("drifted", None)):
        return journal.release(lifecycle.SUCCEED)
    with transaction.atomic():
        task, request = f"Repair {drifted['name']}", {"repair": drifted["id"]}
        repairing = enqueue_save(run.owner, task, request, source=run, conversation_id=run.conversation_id)
        run.details["repair_run"] = str(repairing.pk)
        return journal.release(lifecycle.SUCCEED)
