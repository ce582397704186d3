import json
import sys
from collections.abc import Callable
from typing import Any, BinaryIO
from uuid import UUID

import click

from agent.errors import Refused
from agent.values import Json, leaves
from cuga_site.cli.preparation import flow_named, user_named, user_option
from cuga_site.cli.run import follow, report
from cuga_site.cli.terminal import arguments_option, echo_rows, json_option, named_values
from cuga_site.demo.service import join_running_demo
from cuga_site.server.json_body import parse_body
from cuga_site.triggers import control
from cuga_site.triggers.api import EventSerializer, TriggerChangeSerializer, TriggerSerializer
from cuga_site.triggers.models import Trigger

SHOWN_EVENTS = 50
CHOICES = [
    arguments_option,
    click.option("--cron", help="Five fields, such as '30 8 * * 1-5'."),
    click.option("--time-zone", help="Such as Europe/Paris."),
    click.option("--last-success", metavar="NAME", help="The parameter that takes the time of the last success."),
    click.option(
        "--from-payload", multiple=True, callback=named_values, metavar="NAME=JMESPATH", help="May be repeated."
    ),
    click.option("--condition", metavar="JMESPATH", help="Deliveries that fail it are left out."),
    click.option("--secret", envvar="CUGA_WEBHOOK_SECRET", show_envvar=True, help="That deliveries are signed with."),
    click.option("--approve-writes/--ask", default=None, help="Whether this version may write without asking."),
    click.option("--max-writes", type=int, help="In one run, without asking."),
    click.option("--skip-repeats/--repeat", default=None, help="Whether to leave out writes that were made before."),
    click.option("--skip-hours", type=float, help="How long a write counts as a repeat."),
    click.option("--notify", type=click.Choice(Trigger.Notify.values), help="When to send the result."),
]


def choice_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(CHOICES):
        command = option(command)
    return command


def of_one(command: Callable[..., None]) -> Callable[..., None]:
    return click.argument("id", type=click.UUID)(user_option(command))


@click.group()
def triggers() -> None:
    """Run flows on schedules and webhooks. They run while `cuga start` does."""


@triggers.command("list")
@user_option
@json_option
def list_triggers(username: str, as_json: bool) -> None:
    """List a user's triggers, with their last and next runs."""
    rows = list(TriggerSerializer(control.triggers_of(user_named(username)), many=True).data)
    echo_rows(rows, ["id", "flow", "when", "last_status", "next_at", "paused"], as_json)


@triggers.command()
@click.argument("flow")
@click.option("--webhook", is_flag=True, help="In place of --cron.")
@choice_options
@user_option
def add(flow: str, webhook: bool, username: str, **given: Json) -> None:
    """Make a schedule or a webhook, and print it as JSON."""
    user = user_named(username)
    _print(username, control.create(user, flow_named(user, flow), webhook, **_checked(given)).pk)


@triggers.command()
@of_one
@choice_options
def change(id: UUID, username: str, **given: Json) -> None:
    """Change what is given. Any --arg replaces all the arguments, and so with --from-payload."""
    control.change(_own(username, id), **_checked(given))
    _print(username, id)


@triggers.command()
@of_one
def show(id: UUID, username: str) -> None:
    """Print a trigger as JSON."""
    _print(username, id)


@triggers.command()
@of_one
def pause(id: UUID, username: str) -> None:
    """A paused webhook still stores its deliveries."""
    control.pause(_own(username, id))


@triggers.command()
@of_one
@click.option("--version", type=int, help="Accept this version of a teammate's changed flow.")
@click.option("--discard", is_flag=True, help="Do not run the deliveries that came meanwhile.")
def resume(id: UUID, username: str, version: int | None, discard: bool) -> None:
    """Let a paused trigger run again."""
    control.resume(_own(username, id), version, discard)


@triggers.command()
@of_one
def renew(id: UUID, username: str) -> None:
    """Give a webhook a new address."""
    control.renew(_own(username, id))
    _print(username, id)


@triggers.command()
@of_one
def delete(id: UUID, username: str) -> None:
    """Delete a trigger, and stop its open runs."""
    control.delete(_own(username, id))


@triggers.command()
@of_one
@json_option
def events(id: UUID, username: str, as_json: bool) -> None:
    """List the last ticks or deliveries."""
    rows = list(EventSerializer(_own(username, id).events.all()[:SHOWN_EVENTS], many=True).data)
    echo_rows(rows, ["id", "created_at", "state", "run", "error"], as_json)


@triggers.command("try")
@of_one
@click.argument("payload", type=click.File("rb"), required=False)
@json_option
def try_out(id: UUID, username: str, payload: BinaryIO | None, as_json: bool) -> None:
    """Make a dry run, for a webhook with the JSON in a file."""
    trigger = _own(username, id)
    join_running_demo()
    code = follow(run := control.try_out(trigger, parse_body(payload.read()) if payload else None))
    report(run, as_json)
    sys.exit(code)


@triggers.command("run")
@of_one
@click.argument("delivery", type=click.IntRange(1, 2**63 - 1))
def run_delivery(id: UUID, username: str, delivery: int) -> None:
    """Run a delivery that was invalid or left out."""
    control.run_delivery(_own(username, id), delivery)


def _own(username: str, id: UUID) -> Trigger:
    if not (trigger := control.triggers_of(user_named(username)).filter(pk=id).first()):
        raise Refused(f"{username} has no trigger {id}. See `cuga triggers list`, and --user.")
    return trigger


def _checked(given: dict[str, Json]) -> dict[str, Any]:
    serializer = TriggerChangeSerializer(data={name: value for name, value in given.items() if value not in (None, {})})
    if not serializer.is_valid():
        raise click.UsageError(" ".join(f"{path[0]}: {text}" for path, text in leaves(serializer.errors)))
    return serializer.validated_data


def _print(username: str, id: UUID) -> None:
    click.echo(json.dumps(TriggerSerializer(_own(username, id)).data, indent=2))
