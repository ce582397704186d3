"""The tools that a user has: the built-in ones and those of each server."""

import threading
from collections.abc import Collection, Mapping
from dataclasses import fields
from functools import lru_cache
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User

from agent.config import config
from agent.models import ToolServer
from agent.models.caching import cached
from agent.tools.builtin.files import workspace_tools
from agent.tools.builtin.judgments import model_tools
from agent.tools.builtin.user import personal_tools
from agent.tools.connections.accounts import connect_url, connections_of
from agent.tools.entries.keys import Entry
from agent.tools.entries.reading import FILE_NAME, checked, read_entries, server_name
from agent.tools.servers import Rules, Server
from agent.tools.tool import Tool, Toolbox

_servers: dict[tuple[Path, str], Server] = {}
_lock = threading.Lock()


def toolbox_for(user: User, only: Collection[str] | None = None) -> Toolbox:
    """With `only`, no other server is started or waited for."""
    rules = _rules()
    servers, outages = _configured(rules)
    for listing in (servers, outages):
        listing.pop(server_name(config().evolve.app_name), None)  # memory's backend, which is not the agent's to call
    servers = _of_user(user.pk, {name: server for name, server in servers.items() if only is None or name in only})
    for server in servers.values():
        server.load_if_due()
    restricted = not user.is_superuser and any(rule.restricted for rule in rules.values())
    rights = _rights_of(user) if restricted else {}
    tools: dict[str, Tool] = {}
    withheld: set[str] = set()
    unconnected: set[str] = set()
    instructions: dict[str, str] = {}
    for name, server in servers.items():
        rule = rules.get(name, Rules())
        may_write = rights.get(name) if restricted and rule.restricted else True  # None: may not even read
        if may_write is not None:
            server.wait_for_tools()
            unconnected.update([name] * server.needs_account)
        if why := server.outage:
            if name in unconnected:
                why = (
                    f"it needs the user's own account, from {connect_url(name)}. A call of {name}_connect() asks for it"
                )
            outages[name] = why if may_write is not None else "it is not allowed for this user"
            continue
        offered = server.tools(rule)
        if not may_write:
            withheld.update(tool.name for tool in offered.values() if tool.writes or may_write is None)
            offered = {name: tool for name, tool in offered.items() if name not in withheld}
        tools |= offered
        if offered and server.source.instructions:
            instructions[name] = server.source.instructions
    tools |= _built_in(user)
    return Toolbox(tools, outages, frozenset(withheld), instructions, user.pk, frozenset(unconnected))


@cached
def _built_in(user: User) -> dict[str, Tool]:
    return {tool.name: tool for tool in (*workspace_tools(user), *personal_tools(user))} | model_tools()


def refresh(name: str, user_id: int | None = None) -> str | None:
    """Load a server's description afresh. Returns why that failed, which then stands in each Toolbox.outages."""
    _, problems = _configured(_rules())
    if server := server_named(name, user_id):
        server.load()
        return server.outage
    return problems.get(server_name(name), problems.get(FILE_NAME))


def notes() -> dict[str, list[str]]:
    """What each server's operator should know, though it works."""
    return {name: server.notes for name, server in _configured(_rules())[0].items()}


def server_named(name: str, user_id: int | None = None) -> Server | None:
    """The server, which may not have loaded yet. None if there is no usable entry of that name."""
    server = _configured(_rules())[0].get(server_name(name))
    return server and _of_user(user_id, {server.name: server})[server.name]


def per_user_entries(user: User) -> dict[str, Entry]:
    """Of the servers that the user may use with an account of their own."""
    rules = _rules()
    rights = ToolServer.rights_of(user)
    entries = {name: server.entry for name, server in _configured(rules)[0].items() if server.entry.per_user}
    closed = {name for name, rule in rules.items() if rule.restricted and not (user.is_superuser or name in rights)}
    return {name: entry for name, entry in entries.items() if name not in closed}


def _of_user(user_id: int | None, servers: dict[str, Server]) -> dict[str, Server]:
    connections = connections_of(user_id, {name: each.entry for name, each in servers.items() if each.entry.per_user})
    return servers | {name: servers[name].as_user(connection) for name, connection in connections.items()}


def file_entries() -> dict[str, Entry | str]:
    """The entries that do not come from the admin, or what is wrong with each."""
    path = settings.CUGA_HOME / FILE_NAME
    try:
        status = path.stat()
        listed = _read(path, status.st_mtime_ns, status.st_ctime_ns, status.st_size)
    except OSError:
        listed = {}
    return {server_name(name): checked(name, keys) for name, keys in settings.CUGA_EXTRA_SERVERS.items()} | listed


@lru_cache(1)
def _read(path: Path, *_version: int) -> dict[str, Entry | str]:
    return read_entries(path)


@lru_cache(256)
def _defined(name: str, definition: str) -> Entry | str:
    return checked(name, definition)


def rules_of(name: str) -> Rules:
    return _rules().get(name, Rules())


@cached
def _rules() -> dict[str, Rules]:
    rows = ToolServer.objects.values_list("name", *(rule.name for rule in fields(Rules)))
    return {row[0]: Rules(*row[1:]) for row in rows}


_rights_of = cached(ToolServer.rights_of)


def _configured(rules: Mapping[str, Rules]) -> tuple[dict[str, Server], dict[str, str]]:
    """The enabled servers, and what is wrong with the entries that give none. Servers that are gone are closed."""
    entries = file_entries() | {name: _defined(name, r.definition) for name, r in rules.items() if r.definition}
    entries = {name: entry for name, entry in entries.items() if name not in rules or rules[name].enabled}
    entries = {name: entry for name, entry in entries.items() if isinstance(entry, str) or not entry.disabled}
    home = settings.CUGA_HOME
    with _lock:
        for key, server in list(_servers.items()):
            entry = entries.get(server.name)
            if key[0] != home or (entry is not server.entry and entry != server.entry):
                _servers.pop(key).close()
        for name, entry in entries.items():
            if isinstance(entry, Entry) and (home, name) not in _servers:
                _servers[home, name] = Server(name, entry)
        servers = {name: _servers[home, name] for name, entry in entries.items() if isinstance(entry, Entry)}
    return servers, {name: entry for name, entry in entries.items() if isinstance(entry, str)}
