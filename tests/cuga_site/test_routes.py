"""Every route in the URL conf, as nobody, an outsider, a teammate and the owner.

A new route is taken to be for signed-in users, and for the owner of whatever its address names. Any other route
fails here until it is listed.
"""

import re
from dataclasses import dataclass

import pytest
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver

from agent.models import Write
from agent.tools.builtin import workspace
from cuga_site.accounts.tokens import issue_token
from cuga_site.batches.upload import batch_from_upload
from cuga_site.chat.websocket import sockets
from cuga_site.notices.inbox import notify
from cuga_site.notices.models import Notice
from cuga_site.triggers import control as triggers
from flows.models import Allowance, Proposal
from memory import guidelines, trajectories
from memory.learning.tip import Tip
from memory.models import Namespace, Precedent, Remark, Rivalry
from tests.cuga_site.browsing import chat, look_up_flow, visit
from tests.support.permissions import grant

OPEN = {"hooks/*", "healthz", "sign-in/", "sign-in/*/", "sign-out/", "admin/login/", "api/v1/schema/", "api/v1/docs/"}
NAMED_IN_QUERY = {"files/download/"}  # see chat/test_access.py
EACH_THEIR_OWN = re.compile(r".*connections/\*")  # see connections/test_accounts.py
FOR_STAFF = re.compile(r"admin/|metrics$|api/v1/dashboard/")
SHARED = re.compile(  # what those may do with whom a flow is shared
    r"GET (api/v1/)?flows/\*/((export|graph|record|html|trigger)/)?$"
    r"|POST (api/v1/)?flows/\*/((run|duplicate|revoke|batch|export|html|trigger|trigger/create)/)?$"
)
PARAMETER = re.compile(r"<(?:\w+:)?(\w+)>|\(\?P<(\w+)>[^)]*\)")
SECRET = "zebra"


@dataclass
class Route:
    pattern: str
    methods: list[str]

    @property
    def name(self):
        return PARAMETER.sub("*", self.pattern)

    def address(self, things):
        """A parameter is filled by its own name, or else by the word before it."""

        def value(found):
            before = self.pattern[: found.start()].rstrip("/").rpartition("/")[2]
            return str(things.get(found[1] or found[2]) or ("1" if self.name.startswith("admin/") else things[before]))

        return "/" + PARAMETER.sub(value, self.pattern)


def routes(patterns=None, prefix=""):
    for each in get_resolver().url_patterns if patterns is None else patterns:
        pattern = prefix + str(each.pattern).removeprefix("^").removesuffix("$")
        if isinstance(each, URLResolver):
            yield from routes(each.url_patterns, pattern)
        else:
            methods = [method for method in getattr(each.callback, "actions", ("get", "post")) if method != "head"]
            # DELETE comes last, since a deleted file stays deleted.
            yield Route(pattern, sorted(map(str.upper, methods), reverse=True))


@pytest.fixture
def things(owner, team, model, helpdesk):
    """One of each thing that an address can name, all the owner's."""
    flow = look_up_flow(owner)
    flow.groups.add(team)
    model.codes(SECRET, "result = helpdesk_list_tickets()[:2]")
    _, run = chat(visit(owner), f"list the {SECRET} tickets")
    namespace = Namespace.objects.create(owner=owner, name=SECRET)
    allowance = Allowance.objects.create(user=owner, version=flow.version)
    issue_token(owner, SECRET)
    notify(owner.pk, Notice.Kind.FAILURE, SECRET, SECRET, SECRET, run)
    written = {"tool": "workspace_write_file", "arguments": {"path": "a.txt", "content": SECRET}, "state": "done"}
    Write.objects.create(owner=owner, run=run, step=0, scope=f"run:{run.pk}", **written)
    rivals = [guidelines.add(Tip(f"Count each {SECRET} in {unit}."), namespace)[0] for unit in ("cents", "euros")]
    remark = Remark.objects.create(namespace=namespace, about=run, text=SECRET, kind="more", guideline=rivals[0])
    return {
        "remarks": remark.pk,
        "rivalries": Rivalry.objects.get_or_create(first=rivals[0], second=rivals[1])[0].pk,
        "precedents": Precedent.objects.get().pk,
        **dict.fromkeys(("chat", "conversations"), run.conversation_id),
        **dict.fromkeys(("allowed", "allowances"), allowance.pk),
        "runs": run.pk,
        "flows": flow.name,
        "batches": batch_from_upload(owner, flow, f"{SECRET}.csv", [b"ticket_id\n1001\n"]).pk,
        "files": workspace.store_file(owner, f"{SECRET}.txt", [b"x"]).name,
        "triggers": triggers.create(owner, flow, webhook=True, from_payload={"ticket_id": SECRET}).pk,
        "notices": owner.notices.get().pk,
        "channels": owner.channels.create(name=SECRET).pk,
        "server": "helpdesk",
        "hooks": "unknown",
        "tokens": owner.api_tokens.get().pk,
        "namespaces": namespace.name,
        "guidelines": rivals[0].pk,
        "trajectories": trajectories.begin(namespace, SECRET, []).pk,
        "proposals": Proposal.objects.create(owner=owner, patterns=[SECRET]).pk,
        "part": "0",
        "action": "delete",
        "sign-in": "unknown",
        "app_label": "flows",
    }


def replies(client, things, chosen=lambda route: True):
    """The reply to each method that a route takes. Whatever it changes in the database is undone."""
    for route in filter(chosen, routes()):
        for method in route.methods:
            with transaction.atomic():
                reply = client.generic(method, route.address(things))
                text = reply.getvalue().decode(errors="replace")
                transaction.set_rollback(True)
            if reply.status_code != 405:
                yield f"{method} {route.name}", reply, text


def is_for_users(route):
    return route.name not in OPEN | NAMED_IN_QUERY and not FOR_STAFF.match(route.name)


def is_sent_to_sign_in(reply):
    return reply.status_code == 302 and reply.url.startswith(("/sign-in/", "/admin/login/"))


def test_nobody_gets_past_any_route_but_the_open_ones(things):
    found = replies(Client(), things, lambda route: route.name not in OPEN)
    let_in = {
        name: reply.get("Location")
        for name, reply, _ in found
        if reply.status_code != 401 and not is_sent_to_sign_in(reply)
    }
    assert let_in == {
        "GET account/": "/account/password/",
        "POST account/": "/account/password/",
        "GET admin/logout/": "/admin/",
        "POST admin/logout/": "/admin/",
    }


def test_what_an_address_names_is_its_owners_alone_but_for_a_shared_flow(things, owner, teammate, outsider):
    expected = {}
    for user in (outsider, teammate, owner):
        for name, reply, text in replies(visit(user), things, is_for_users):
            status = reply.status_code
            if (
                user == owner
                or "*" not in name
                or EACH_THEIR_OWN.match(name)
                or (user == teammate and SHARED.match(name))
            ):
                expected[user.username, name, status] = status < 500 and status not in (401, 403, 404)
            else:
                expected[user.username, name, status] = status == (
                    403 if user == teammate and "flows/*" in name else 404
                )
            if user != owner and status < 400:
                assert SECRET not in text, name
    assert [case for case, holds in expected.items() if not holds] == [] and len(expected) > 300


def test_the_operators_routes_need_staff_and_the_admins_a_permission_too(things, owner, outsider):
    def is_for_staff(route):
        return FOR_STAFF.match(route.name) and route.name not in OPEN and route.name != "admin/logout/"

    grant(owner)
    found = replies(visit(owner), things, is_for_staff)
    assert [
        name for name, reply, _ in found if reply.status_code not in (401, 403) and not is_sent_to_sign_in(reply)
    ] == []

    outsider.is_staff = True
    outsider.save()
    shown = {name for name, reply, _ in replies(visit(outsider), things, is_for_staff) if reply.status_code == 200}
    assert {name.split()[1] for name in shown} == {
        "admin/",
        "admin/jsi18n/",
        "admin/password_change/",
        "admin/password_change/done/",
    }


def test_a_cookie_alone_changes_nothing_on_any_route(things, owner):
    client = Client(enforce_csrf_checks=True)
    client.force_login(owner)
    found = replies(client, things, lambda route: route.name not in ("metrics", "hooks/*"))  # which take no cookie
    changes = [(name, reply, text) for name, reply, text in found if not name.startswith("GET")]
    assert [
        name for name, reply, text in changes if reply.status_code != 403 or not re.search("CSRF|expired", text)
    ] == []


def test_the_websockets_are_those_that_have_access_tests():
    assert [str(route.pattern) for route in sockets.routes] == ["chat/<uuid:id>/", "runs/<uuid:id>/", ""]
