"""Connect and disconnect a user's own accounts. The pages, REST and the command line all call these."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponseBase

from agent.errors import Conflict, Refused
from agent.models import Run
from agent.runs.journal import CONNECT
from agent.tools.connections import accounts
from agent.tools.connections.credentials import Client, Grant
from agent.tools.entries.keys import Entry
from agent.tools.registry import per_user_entries
from agent.values import preview, storable
from cuga_site.runs.answer import answer_question
from cuga_site.server.security import View

LONGEST_CREDENTIAL = 16_000


@dataclass(frozen=True)
class Account:
    server: str
    type: str | None  # of its `auth`; None if the user can no longer use it
    description: str
    connected_at: datetime | None
    stored: bool


def accounts_of(user: User) -> list[Account]:
    entries, stored = per_user_entries(user), set(user.connections.values_list("server", flat=True))
    since = {name: each.created_at for name, each in accounts.connections_of(user.pk, entries).items()}
    offered = [
        Account(name, entry.auth.type if entry.auth else None, entry.description, since.get(name), name in stored)
        for name, entry in entries.items()
    ]
    return offered + [Account(name, None, "", None, True) for name in sorted(stored - entries.keys())]


def entry_for(user: User, server: str) -> Entry:
    if server not in (entries := per_user_entries(user)):
        known = ", ".join(entries) or "none"
        raise Refused(f"No server {preview(server, 80)} takes an account of your own. These do: {known}.")
    return entries[server]


def connect_by_value(user: User, server: str, value: str) -> None:
    auth, value = entry_for(user, server).auth, value.strip()
    is_basic = auth is not None and auth.type == "basic"
    if not 0 < len(value) <= LONGEST_CREDENTIAL or not value.isprintable() or not (is_basic or value.isascii()):
        raise Refused("That is empty, or holds characters that no credential has. Copy it again.")
    if is_basic and ":" not in value:
        raise Refused(f"{server} takes your name and password, written as user:password.")
    connect(user, server, Grant(value))


def connect(user: User, server: str, grant: Grant, client: Client | None = None) -> None:
    """The runs that wait for this go on."""
    accounts.store_connection(user.pk, server, entry_for(user, server), grant, client)
    for run in user.runs.filter(status=Run.Status.WAITING, due_at__isnull=False).only("question"):
        if run.question["kind"] == CONNECT and run.question["server"] == server:
            with suppress(Conflict):
                answer_question(run, {"approve": True}, run.question["number"])


def disconnect(user: User, server: str) -> None:
    user.connections.filter(server=storable(server)).delete()


def operators_act_as_themselves(get_response: View) -> View:
    """The admin tries out other users' flows, which must not borrow their accounts."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        outer = accounts.operator.set(request.user.pk if request.path_info.startswith("/admin/") else None)
        try:
            return get_response(request)
        finally:
            accounts.operator.reset(outer)

    return middleware
