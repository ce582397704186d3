import json
import logging
import os
import sys
import time
from contextlib import ExitStack, suppress
from datetime import timedelta
from uuid import UUID

import click
from django.contrib.auth.models import User
from django.utils import timezone

from agent import background
from agent.config import config
from agent.errors import Conflict, Refused
from agent.llm.endpoint import uses_local_model
from agent.llm.local.supervisor import serving_local_model
from agent.models import Run
from agent.models.runs import current_day
from agent.runs.assignment import checked_task
from agent.text_files import decode_text
from agent.values import Json
from cuga_site.cli.preparation import flow_named, user_named, user_option
from cuga_site.cli.terminal import arguments_option, echo
from cuga_site.demo.service import join_running_demo
from cuga_site.runs.answer import answer_question
from cuga_site.runs.api.serializers import RunSerializer
from cuga_site.runs.cancel import cancel_run
from cuga_site.runs.start import start_flow, start_task
from flows.recognition.recognise import recognise

EXIT_CODES: dict[str, int] = {
    Run.Status.SUCCEEDED: 0,
    Run.Status.FAILED: 1,
    Run.Status.WAITING: 3,
    Run.Status.CANCELLED: 4,
}
ACCOUNTS = {"own": "your own account", "shared": "the account that all users share"}
INTERRUPTED = 130
POLL_SECONDS = 0.03
PARTING_SECONDS = 3  # for memory to store the run. What is left, the next server sweeps up.
PATIENCE = timedelta(seconds=10)
UNATTENDED = "Nothing is working on this run. It goes on once `cuga start` runs, and with REDIS_URL `cuga worker` too."


@click.command()
@click.argument("task", required=False)
@click.option("--flow", "flow_name", help="Run this saved flow, with no recognition and no agent.")
@arguments_option
@user_option
@click.option("--json", "as_json", is_flag=True, help="Print the whole run, as REST gives it.")
@click.option("--approve-writes", is_flag=True, help="Make each write without asking.")
@click.option("--dry", is_flag=True, help="Make the reads, and only list the writes.")
@click.option("--resume", "run_id", type=click.UUID, help="Go on with a run that waits, or print an ended one.")
def run(
    task: str | None,
    flow_name: str | None,
    arguments: dict[str, Json],
    username: str,
    as_json: bool,
    approve_writes: bool,
    dry: bool,
    run_id: UUID | None,
) -> None:
    """Do a task, with or without a running server, and print the answer. Questions are asked at a terminal.

    A task of - is read from standard input.

    \b
    Exit codes:
      0    it succeeded
      1    it failed, or was refused
      2    the command line is wrong
      3    it waits for an answer, and there is no terminal
      4    it was declined or stopped
      130  Ctrl-C, which stops it
    """
    if [task, flow_name, run_id].count(None) != 2 or (run_id and (approve_writes or dry)):
        raise click.UsageError("Give a task, or --flow, or else --resume without --approve-writes and --dry.")
    if arguments and not flow_name:
        raise click.UsageError("--arg goes with --flow.")
    if task == "-":
        task = decode_text(sys.stdin.buffer.read())
    user = user_named(username)
    join_running_demo()
    with ExitStack() as started:
        work = _own_run(user, run_id) if run_id else None
        if flow_name:
            work = start_flow(user, flow_named(user, flow_name), arguments, approve_writes=approve_writes, dry=dry)
        if uses_local_model() and _may_need_model(user, task or "", work):
            started.enter_context(serving_local_model())
        work = work or start_task(user, task or "", approve_writes=approve_writes, dry=dry)
        code = follow(work)
        report(work, as_json)
        background.drain(PARTING_SECONDS)
    # A thread may be waiting on a model, which would hold up an ordinary exit.
    logging.shutdown()
    sys.stdout.flush()
    os._exit(code)


def _own_run(user: User, run_id: UUID) -> Run:
    if not (work := user.runs.filter(pk=run_id).first()):
        raise Refused(f"{user} has no run {run_id}. See --user.")
    return work


def _may_need_model(user: User, task: str, work: Run | None) -> bool:
    if work:
        return work.status not in Run.ENDED and work.route != Run.Route.REPLAY
    return not config().save_reuse or recognise(user, checked_task(task), current_day()).decision != "replay"


def follow(work: Run) -> int:
    try:
        while _settled(work).status == Run.Status.WAITING and sys.stdin.isatty():
            _show(work.question)
            try:
                answer_question(work, _answer_to(work.question), work.question["number"])
            except Refused as refusal:  # it is asked again, unless it was answered on its page meanwhile
                echo(str(refusal), err=True)
    except (KeyboardInterrupt, click.Abort):
        with suppress(Conflict):
            cancel_run(work)
        work.refresh_from_db()
        return INTERRUPTED
    return EXIT_CODES[work.status]


def _settled(work: Run) -> Run:
    busy, since, warned = Run.objects.filter(pk=work.pk, status__in=Run.BUSY), timezone.now(), False
    while True:
        while state := busy.values_list("status", "due_at").first():
            status, due_at = state
            if status == Run.Status.RUNNING and due_at and due_at > timezone.now():
                since = timezone.now()
            if not warned and (warned := timezone.now() - since > PATIENCE):
                echo(UNATTENDED, err=True)
            time.sleep(POLL_SECONDS)
        work.refresh_from_db()
        if work.status not in Run.BUSY:
            return work


def _show(question: dict[str, Json]) -> None:
    calls = [(call["tool"], call["arguments"]) for call in question.get("calls", ())]
    calls += [(use["flow"], use["arguments"]) for use in question.get("uses", ())]
    details = [f"  {name} {json.dumps(arguments, ensure_ascii=False)}" for name, arguments in calls]
    for call in question.get("already_made", ()):
        details.append(
            f"Already made, by code that failed: {call['tool']} {json.dumps(call['arguments'], ensure_ascii=False)}"
        )
    details += [f"{server}: with {ACCOUNTS[whose]}." for server, whose in question.get("accounts", {}).items()]
    details += [*question.get("untried", ()), question.get("url", "")]
    if isinstance(choices := question.get("choices"), dict):
        details += [f"  {choice}: {meaning}" for choice, meaning in choices.items()]
    echo("\n".join(filter(None, [question["text"], question.get("plan"), question.get("diff"), *details])), err=True)


def _answer_to(question: dict[str, Json]) -> dict[str, Json]:
    def choose(*choices: str) -> str:
        return click.prompt("Your answer", type=click.Choice(choices, case_sensitive=False), err=True)

    if question["kind"] in ("text", "examples"):
        return {"text": click.prompt("Your answer", err=True)}
    if question["kind"] == "sentence":
        return {"text": click.prompt("Your answer", question["sentence"], err=True)}
    if choices := question.get("choices"):
        return {"approve": False} if (choice := choose(*choices, "stop")) == "stop" else {"text": choice}
    choice = choose(
        "y", "n", *["always"] * bool(question.get("may_remember")), *["amend"] * (question["kind"] == "plan")
    )
    if choice == "amend":
        return {"text": click.prompt("What should be done differently", err=True)}
    return {"approve": choice != "n", "always": choice == "always"}


def report(work: Run, as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(RunSerializer(work).data, default=str))
    elif work.status == Run.Status.SUCCEEDED:
        echo(work.answer)
        if work.details.get("own_words"):
            echo("These are the model's own words. No tool was called, so nothing was read or changed.", err=True)
    if work.dry:
        for step in work.steps.filter(writes=True):
            echo(f"Not sent: {step.name} {json.dumps(step.input, ensure_ascii=False)}", err=True)
    if work.status == Run.Status.WAITING:
        _show(work.question)
        echo(f"To answer, at a terminal: cuga run --user {work.owner} --resume {work.pk}", err=True)
    elif work.error:
        echo(work.error, err=True)
