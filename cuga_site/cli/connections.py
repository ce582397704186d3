import sys

import click

from agent import background
from cuga_site.cli.preparation import user_named, user_option
from cuga_site.cli.terminal import echo_rows, json_option
from cuga_site.connections import control
from cuga_site.connections.api import ConnectionSerializer


@click.group()
def connections() -> None:
    """Connect a user's own accounts, at the servers whose `auth` has `per_user`."""


@connections.command("list")
@user_option
@json_option
def list_connections(username: str, as_json: bool) -> None:
    """List the servers that take a user's own account, and since when each is connected."""
    rows = list(ConnectionSerializer(control.accounts_of(user_named(username)), many=True).data)
    echo_rows(rows, ["server", "type", "connected_at", "url"], as_json)


@connections.command("set")
@click.argument("server")
@user_option
def set_credential(server: str, username: str) -> None:
    """Take a token or a key from standard input, so that no shell's history keeps it."""
    control.entry_for(user := user_named(username), server)
    value = click.prompt("Credential", hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.read()
    control.connect_by_value(user, server, value)
    background.drain()  # the runs that waited for it


@connections.command()
@click.argument("server")
@user_option
def remove(server: str, username: str) -> None:
    """Forget the user's credential."""
    control.disconnect(user_named(username), server)
