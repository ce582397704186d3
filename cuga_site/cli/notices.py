import click

from agent.config import config
from agent.errors import Refused
from agent.models.deletion import delete_row
from cuga_site.cli.preparation import user_named, user_option
from cuga_site.cli.terminal import echo_rows, json_option
from cuga_site.notices.api import NoticeSerializer
from cuga_site.notices.channels import add_channel
from cuga_site.notices.models import Channel
from cuga_site.notices.sending import send_test

SHOWN = 200


@click.group()
def notices() -> None:
    """Read a user's notices, and choose where they are sent."""


@notices.command("list")
@user_option
@click.option("--all", "also_read", is_flag=True, help="Also those that were read.")
@json_option
def list_notices(username: str, also_read: bool, as_json: bool) -> None:
    """List the unread notices, newest first."""
    found = user_named(username).notices.filter(read__in=[False, also_read]).prefetch_related("sendings__channel")
    echo_rows(
        list(NoticeSerializer(found[:SHOWN], many=True).data), ["updated_at", "count", "title", "path", "text"], as_json
    )


@notices.command()
@user_option
def read(username: str) -> None:
    """Mark all notices as read."""
    user_named(username).notices.filter(read=False).update(read=True)


@notices.command()
@user_option
@json_option
def channels(username: str, as_json: bool) -> None:
    """List the user's channels, and without an id those that can be added."""
    own = list(user_named(username).channels.values_list("id", "name"))
    offered = [(None, name) for name in config().notices.channels if name not in dict(own).values()]
    echo_rows([{"id": id, "name": name} for id, name in own + offered], ["id", "name"], as_json)


@notices.command()
@click.argument("channel")
@user_option
def add(channel: str, username: str) -> None:
    """Have notices sent to one of the operator's channels, or to an Apprise address."""
    click.echo(add_channel(user_named(username), **{"url" if "://" in channel else "name": channel}).pk)


@notices.command()
@click.argument("id", type=click.IntRange(1, 2**63 - 1))
@user_option
def test(id: int, username: str) -> None:
    """Send a test to a channel."""
    send_test(_own(username, id))


@notices.command()
@click.argument("id", type=click.IntRange(1, 2**63 - 1))
@user_option
def remove(id: int, username: str) -> None:
    """Send no more notices to a channel."""
    delete_row(_own(username, id))


def _own(username: str, id: int) -> Channel:
    if not (channel := user_named(username).channels.filter(pk=id).first()):
        raise Refused(f"{username} has no channel {id}. See `cuga notices channels`, and --user.")
    return channel
