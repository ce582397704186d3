import json
import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from typing import Literal

import click
from django.conf import settings
from django.contrib.auth.models import User
from django.db import connection
from django.utils import timezone

from agent import background
from agent.background import BrokerDown, Queue
from agent.llm import client, embeddings
from agent.llm.endpoint import find_endpoint, uses_local_model
from agent.llm.local.status import read_status
from agent.models.runs import current_moment
from agent.runs.execution import dry_run
from agent.sandbox.interpreter import Program
from agent.tools.connections.secrets import redact
from agent.tools.registry import toolbox_for
from agent.tools.tool import Toolbox
from cuga_site.cli.preparation import migrate
from cuga_site.cli.terminal import echo
from cuga_site.demo.service import join_running_demo
from cuga_site.triggers.models import Event, Trigger
from cuga_site.triggers.ticks import LATE
from flows.graph.drawing import NotDrawn, svg_of
from flows.graph.nodes import graph_of

LEAST_FREE_MB = 200
LONGEST_QUEUE_SECONDS = 60
EMBEDDING_SECONDS = 120

State = Literal["ok", "warning", "failed"]  # with a warning, tasks still work
Findings = Iterator[tuple[State, str]]


@dataclass(frozen=True)
class Finding:
    check: str
    state: State
    detail: str


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print a list of {check, state, detail}.")
def doctor(as_json: bool) -> None:
    """Check what tasks depend on, and say what to fix. Sends the model one short prompt. Exits with 1 on a failure."""
    findings: list[Finding] = []
    for name, check in CHECKS.items():
        no_database = any(found.check == "database" and found.state == "failed" for found in findings)
        for finding in _findings(
            name, _needs_database if name in ("model", "tools", "triggers") and no_database else check
        ):
            findings.append(finding)
            if not as_json:
                echo(f"{finding.state:8} {name:11} {finding.detail}")
    if as_json:
        click.echo(json.dumps([asdict(finding) for finding in findings]))
    sys.exit(any(finding.state == "failed" for finding in findings))


def _findings(name: str, check: Callable[[], Findings]) -> Iterator[Finding]:
    try:
        for state, detail in check():
            yield Finding(name, state, redact(detail))
    except Exception as error:  # one broken part must not hide the others
        yield Finding(name, "failed", redact(" ".join(str(error).split()) or type(error).__name__))


def _database() -> Findings:
    try:
        migrate()
    except click.ClickException as error:
        remedy = "Check DATABASE_URL" if connection.vendor == "postgresql" else f"Check {settings.CUGA_STATE}"
        yield "failed", f"{error.message.rstrip('.?')}. {remedy}."
        return
    yield "ok", f"{connection.display_name} answers, and is migrated."
    if (free := shutil.disk_usage(settings.CUGA_STATE).free // 2**20) < LEAST_FREE_MB:
        yield "warning", f"The disk of {settings.CUGA_HOME} has {free} MB left. Free some space."


def _queue() -> Findings:
    if not settings.REDIS_URL:
        yield "ok", "Work runs on the server's own threads, since REDIS_URL is not set."
        return
    try:
        oldest = {queue: background.waiting_since(queue) for queue in Queue}
    except BrokerDown as error:
        yield "failed", f"REDIS_URL cannot be reached ({str(error).rstrip('.')}). Start Redis or Valkey, or correct it."
        return
    waits = {queue: (timezone.now() - since).total_seconds() for queue, since in oldest.items() if since}
    late = {queue: seconds for queue, seconds in waits.items() if seconds > LONGEST_QUEUE_SECONDS}
    problems = {
        queue: f"A job has waited {seconds:,.0f} s for a worker. Start another `cuga worker --queue {queue}`."
        for queue, seconds in late.items()
    }
    problems |= {queue: why for queue in Queue if (why := background.why_unserved(queue))}
    yield from (("failed", problem) for problem in problems.values())
    if not problems:
        yield "ok", "REDIS_URL answers, each queue has a worker, and no job has waited long."


def _triggers() -> Findings:
    due = Trigger.objects.filter(next_at__lt=timezone.now() - LATE)
    if late := due.exclude(events__state=Event.State.STARTED).count():
        yield "warning", f"Schedules are overdue ({late:,}). They run only while `cuga start` does."
    if paused := Trigger.objects.exclude(paused="").count():
        yield "warning", f"Triggers are paused ({paused:,}). The admin lists them, each with its reason."
    if not (late or paused):
        yield "ok", "None is overdue or paused."


def _model() -> Findings:
    status = read_status(settings.CUGA_STATE)
    if uses_local_model() and status.preparing:
        yield "warning", f"The local model is not ready yet: {status.detail}."
    elif uses_local_model() and status.state == "absent":
        if find_spec("xllamacpp"):
            yield "ok", "None is configured, so `cuga start` and `cuga run` will serve the local model."
        else:
            yield "failed", "There is none. Set OPENAI_API_KEY or OPENAI_BASE_URL, or install cuga-flows[local]."
    else:
        client.complete(client.Prompt([{"role": "user", "content": "Say OK."}], max_tokens=16))
        endpoint = find_endpoint(lambda: None)
        yield "ok", f"{endpoint.name} answers{'' if endpoint.local else f' as {endpoint.model}'}."


def _tools() -> Findings:
    join_running_demo()
    toolbox = toolbox_for(User(is_superuser=True))
    servers = [tool.server for tool in toolbox.tools.values() if tool.server]
    for server in dict.fromkeys(servers):
        yield "ok", f"{server} offers {servers.count(server)} tools."
    for server, why in toolbox.outages.items():
        if server in toolbox.unconnected:
            yield "warning", f"{server} lists no tools without an account. `cuga tools --user NAME` checks a user's."
            continue
        yield "failed", f"{server}: {why.rstrip('.')}. Start it, or mend its entry in mcp_servers.yaml or the admin."
    if not (servers or toolbox.outages):
        yield "warning", "No tool server is set up. List some in mcp_servers.yaml, or try `cuga start demo`."


def _needs_database() -> Findings:
    yield "warning", "They cannot be checked without the database."


def _sandbox() -> Findings:
    if error := dry_run(Program("result = 1", current_moment()), Toolbox({})).outcome.error:
        yield "failed", f"Code does not run: {error}. Check the settings under [limits], or reinstall pydantic-monty."
    else:
        yield "ok", "Code runs."


def _embeddings() -> Findings:
    try:
        embeddings.embed(["a sentence"], EMBEDDING_SECONDS)
        yield "ok", f"{embeddings.model_name()} is loaded."
    except embeddings.EmbeddingsUnavailable as error:
        remedy = "Allow its download, or set model.embeddings to a folder that holds it."
        yield "warning", f"Similarity search is off, since {str(error).rstrip('.')}. {remedy}"


def _graphs() -> Findings:
    try:
        svg_of(graph_of("def double(n: int):\n    return 2 * n\n", {}))
        yield "ok", "Graphviz draws."
    except NotDrawn as error:
        yield "warning", str(error)


CHECKS = {
    "database": _database,
    "queue": _queue,
    "triggers": _triggers,
    "model": _model,
    "tools": _tools,
    "sandbox": _sandbox,
    "embeddings": _embeddings,
    "graphs": _graphs,
}
