"""A service that takes any of the families' arguments, and notes what they mean to it."""

import json
from urllib.parse import parse_qsl, urlsplit
from xml.etree import ElementTree

from tests.support.helpdesk import INTEGER, TEXT, operation, query, record
from tests.support.loopback import Loopback

ARGUMENTS = """
    row_id source target quantity shelf seat row lowest highest origin destination team channel arrival departure notes
    names name surname title cents city sku filter sql payload document link search year month day path period quarter
    since until before window
""".split()  # noqa: SIM905
# An escape may be spelled in several ways.
PARSERS = {
    "payload": json.loads,
    "document": lambda text: ElementTree.canonicalize(text),
    "link": lambda text: parse_qsl(urlsplit(text).query),
}


class Desk(Loopback):
    def __init__(self):
        super().__init__(self._respond)
        self.rows = []

    def outcome(self, program):
        """The calls and the result of a program, run by CPython."""
        calls = []

        def tool(name, reply):
            return lambda **arguments: calls.append((name, arguments)) or reply

        names = {"desk_rows": tool("desk_rows", self.rows), "desk_change": tool("desk_change", {"ok": True})}
        exec(program, names)
        return meaning(calls), names["result"]

    def _respond(self, request):
        if request.path != "/openapi.json":
            return self.rows if request.method == "GET" else {"ok": True}
        rows = {"type": "array", "items": record(id=INTEGER, state=TEXT)}
        change = operation(
            "change", record(ok={"type": "boolean"}), body=record([], **{name: {} for name in ARGUMENTS})
        )
        paths = {"/rows": {"get": operation("rows", rows, [query(name, {}) for name in ARGUMENTS]), "post": change}}
        return {"openapi": "3.0.3", "info": {"title": "Desk", "version": "1"}, "paths": paths}


def meaning(calls):
    return [(tool, {name: _parsed(name, value) for name, value in arguments.items()}) for tool, arguments in calls]


def _parsed(name, value):
    try:
        return PARSERS[name](value) if name in PARSERS else value
    except (ValueError, ElementTree.ParseError):
        return f"broken: {value}"
