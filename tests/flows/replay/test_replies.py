"""What a flow makes of its tools' replies."""

import json

import pytest

from agent.models import Write
from agent.runs.trace import Call
from agent.tools.registry import toolbox_for
from agent.tools.tool import Parameter, Tool, Toolbox
from flows.replay.reply_shapes import shaped_for
from flows.replay.write_replies import is_alike
from tests.support.helpdesk import INTEGER, TEXT, operation, query, record
from tests.support.loopback import Response
from tests.support.teaching import flow_of

NOTES = [{"id": number} for number in range(7)]
LISTING = operation("list", record(data={"type": "array", "items": record(id=INTEGER)}), [query("_token", TEXT)])


@pytest.fixture
def notes(home, serve, helpdesk):
    """A service whose `answer` to a write, and whose description, a test may change."""

    def respond(request):
        if request.path == "/api.json":
            return {"openapi": "3.0.3", "paths": service.paths}
        if request.method == "POST":
            return service.answer(request.json["text"])
        start = int(request.query.get("_token", 0))
        return Response(
            {"data": NOTES[start : start + 3]}, headers={"Next-Page": f"?_token={start + 3}"} if start < 4 else {}
        )

    service = serve(respond)
    service.paths = {"/notes": {"get": LISTING, "post": operation("add", {}, body=record(text=TEXT))}}
    service.answer = lambda text: f"Saved {text} as note 8"
    service.enter = lambda **keys: (home / "mcp_servers.yaml").write_text(
        json.dumps({"services": [{"notes": {"url": f"{service.url}/api.json", **keys}}]})
    )
    service.enter()
    return service


@pytest.fixture
def adding(notes, teach):
    return flow_of(teach({f'note "{text}"': f"notes_add(text={text!r})\nresult = 'done'" for text in ("milk", "eggs")}))


def test_a_flow_that_was_taught_on_a_wrappers_first_page_keeps_the_wrapper_and_gets_all_pages(notes, teach, ask, owner):
    notes.enter(api_overrides=[{"operation_id": "list", "paging": "none"}])
    program = "reply = None\nreply = notes_list()\nresult = len(reply['data']) + {}"
    flow_of(teach({f"count the notes plus {n}": program.format(n) for n in (5, 6)}))
    notes.enter()
    assert toolbox_for(owner).tools["notes_list"].invoke({}) == NOTES
    run = ask("count the notes plus 100")
    assert (run.route, run.result) == ("replay", 107)


@pytest.mark.parametrize(
    ("code", "reply"),
    [
        ("notes_list()['data']", {"data": NOTES}),
        ("r = notes_list()\nr.get('data')", {"data": NOTES}),
        ("notes_list()[0]", NOTES),
    ],
)
def test_without_a_recording_the_code_shows_which_shape_it_was_written_for(notes, owner, code, reply):
    assert shaped_for(toolbox_for(owner), code, {}).tools["notes_list"].invoke({}) == reply


def test_a_write_that_is_answered_unlike_the_recorded_one_is_not_counted_as_made(adding, notes, ask):
    assert ask('note "a loaf of rye"', approve_writes=True).status == "succeeded"
    notes.answer = lambda text: "The table is locked"
    run = ask('note "tea"', approve_writes=True)
    assert run.question["kind"] == "unknown_outcome" and "The table is locked" in run.question["text"]
    assert run.writes.get().state == Write.State.OPEN


@pytest.mark.parametrize(
    ("recorded", "now", "alike"),
    [
        ("Mail sent to Ann Lee", "Mail sent to Bo Chan", True),
        ("Mail sent to Ann Lee", "Mail not sent to Ann Lee", False),
        ("9f1c-77", "a0b2-13", True),
        ("OK", "BUSY", False),
        ([{"affected_rows": 1}], "Database error: locked", False),
        ({"id": 1, "text": "a"}, {"id": 2, "text": "b", "new": 1}, True),
        ({"id": 1, "text": "a"}, {"message": "Try later"}, False),
        (True, False, False),
    ],
)
def test_replies_are_alike_whatever_differs_from_call_to_call(recorded, now, alike):
    assert is_alike(Call("a", {}, now), Call("a", {}, recorded)) is alike


@pytest.mark.parametrize(("status", "described"), [(405, False), (410, False), (410, True)])
def test_a_write_that_is_gone_starts_a_repair_only_if_it_has_left_the_description(
    adding, notes, ask, model, status, described
):
    refusals = [Response({}, status)]
    notes.answer = lambda text: refusals.pop() if refusals else "Saved"
    if not described:
        notes.paths["/notes"]["post"] = operation("create", {}, body=record(text=TEXT))
    for text in ("tea", "milk", "eggs"):
        model.codes(f'note "{text}"', f"notes_create(text={text!r})\nresult = 'done'")
    assert ("repair_run" in ask('note "tea"', approve_writes=True).details) is not described


def test_an_argument_that_is_now_known_to_page_keeps_its_position():
    tool = Tool("list_rows", "", (Parameter("top", paging=True), Parameter("city")), {}, False, print, "erp")
    taught = {"list_rows": {"arguments": {"top": "integer"}}}
    for code, positional, bound in [
        ("list_rows(5)", [5], {"top": 5}),
        ("list_rows('Oslo', top=5)", ["Oslo"], {"city": "Oslo"}),
    ]:
        assert shaped_for(Toolbox({tool.name: tool}), code, taught).tools[tool.name].bind(positional, {}) == bound
