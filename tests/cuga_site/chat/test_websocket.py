import asyncio
import json

import pytest
from channels.testing import WebsocketCommunicator

from agent.models import Run
from agent.runs import wakeups
from cuga_site.asgi import application
from cuga_site.chat.live_updates import Subject, Watch
from cuga_site.chat.websocket import NOT_ALLOWED
from tests.cuga_site.browsing import chat, post, visit
from tests.support.product import eventually

HERE = "http://testserver"


class Socket:
    """The page's end of a websocket. The server's end runs only while this one waits for it."""

    def __init__(self, runner, client, address, origin):
        headers = {"host": "testserver", "cookie": "; ".join(f"{c.key}={c.value}" for c in client.cookies.values())}
        headers |= {"origin": origin} if origin else {}
        self.run = runner.run
        self.line = WebsocketCommunicator(application, address, [(k.encode(), v.encode()) for k, v in headers.items()])
        self.accepted = self.run(self.line.connect(30))[0]

    def next(self):
        message = self.run(self.line.receive_output(30))
        return json.loads(message["text"]) if "text" in message else message["code"]

    def until(self, text):
        return eventually(lambda: [card for card in self.next().get("cards", ()) if text in card["html"]])[0]

    def look(self):
        self.run(self.line.send_to("look"))
        return self.next()


@pytest.fixture
def connect(monkeypatch):
    monkeypatch.setattr(wakeups, "_server_loop", None)  # so that later tests do not inherit a closed loop
    with asyncio.Runner() as runner:
        yield lambda client, address, origin=HERE: Socket(runner, client, address, origin)


@pytest.fixture
def waiting(owner, model, helpdesk):
    """A conversation's address, and its run, which waits for approval."""
    model.codes("comment on 1001", "result = helpdesk_add_comment(1001, 'hi')['text']")
    return chat(visit(owner), "comment on 1001")


def test_only_the_owner_connects_and_only_from_this_site(connect, waiting, owner, teammate, outsider):
    for address in (waiting[0], f"/runs/{waiting[1].pk}/"):
        accepted = [connect(visit(user), address).accepted for user in (owner, teammate, outsider, None)]
        assert accepted == [True, False, False, False]
        for origin in ("http://elsewhere.example", "http://testserver:81", "null", "http://[", ""):
            assert not connect(visit(owner), address, origin).accepted
    assert not connect(visit(owner), "/nowhere/").accepted


def test_it_refuses_a_host_name_that_is_not_ours(connect, waiting, owner, settings):
    settings.ALLOWED_HOSTS = ["localhost"]
    assert not connect(visit(owner), waiting[0]).accepted


def test_a_change_is_found_although_its_wake_up_was_lost(connect, waiting, owner):
    Run.objects.update(status=Run.Status.RUNNING, question=None)
    socket = connect(visit(owner), waiting[0])
    socket.until("comment on 1001")
    Run.objects.update(status=Run.Status.FAILED, error="The helpdesk is closed.")
    assert socket.until("The helpdesk is closed.")


def test_a_chat_looks_less_often_while_its_run_stands_still(rf, waiting, owner):
    def pauses(subject, looks):
        watch = watches.setdefault(subject, Watch(request, subject))
        return [watch.pause for _ in range(looks) if watch.news(set()) is not None]

    request, watches = rf.get("/", headers={"origin": HERE}), {}
    request.COOKIES = {name: cookie.value for name, cookie in visit(owner).cookies.items()}
    conversation, alone = Subject(waiting[1].conversation_id, True), Subject(waiting[1].pk, False)
    assert pauses(conversation, 1) == [20]
    Run.objects.update(status=Run.Status.RUNNING, question=None)
    assert pauses(conversation, 5) == [1, 2, 4, 8, 8]
    assert pauses(alone, 3) == [1, 1, 1]  # its steps send no wake-up


def test_it_sends_what_was_missed_and_then_only_what_changes(connect, waiting, owner):
    (address, run), client = waiting, visit(owner)
    socket = connect(client, address)
    card = socket.until("Allow this change?")
    assert f'data-stamp="{card["stamp"]}"' in client.get(address).text  # so the page leaves that card alone
    assert socket.look() == {"cards": []}
    post(client, f"/runs/{run.pk}/answer/", question=run.question["number"], reply="approve")
    assert socket.until("Save this workflow")["anchor"] == card["anchor"]


def test_a_run_outside_any_chat_is_watched_with_its_save(connect, owner, ask, model, helpdesk):
    model.codes("count the tickets", "result = len(helpdesk_list_tickets())")
    run, client = ask("count the tickets"), visit(owner)
    socket = connect(client, f"/runs/{run.pk}/")
    socket.until("Save this workflow")
    post(client, f"/runs/{run.pk}/save/")
    first, saving = socket.look()["cards"]
    assert "Save this workflow" not in first["html"] and "Give another example" in saving["html"]


@pytest.mark.parametrize("end", ["signing out", "deactivation", "deleting the chat"])
def test_an_open_socket_is_closed_by(end, connect, waiting, owner):
    client = visit(owner)
    socket = connect(client, waiting[0])
    socket.until("Allow this change?")
    if end == "deactivation":
        owner.is_active = False
        owner.save()
    else:
        post(client, "/sign-out/" if end == "signing out" else f"{waiting[0]}delete/")
    assert socket.look() == NOT_ALLOWED
