import threading
import time

import pytest

from agent.models import ToolServer
from agent.tools.connections.http import PAUSES
from agent.tools.paging import walk
from agent.tools.registry import server_named, toolbox_for
from agent.tools.tool import CallContext, OutcomeUnknown, ToolError
from tests.support.helpdesk import INTEGER, TEXT, operation, query, record
from tests.support.loopback import Response

ITEMS = [{"id": number} for number in range(1, 24)]
LIST = {"type": "array", "items": record(id=INTEGER)}
SIZE = query("limit", {**INTEGER, "maximum": 10})


def ten_from(start):
    return ITEMS[int(start) : int(start) + 10]


def after(start):
    return int(start) + 10 if int(start) + 10 < len(ITEMS) else None


def by_link(request):
    start = request.query.get("from", 0)
    return Response(
        ten_from(start), headers={"Link": f'</things?from={after(start)}>; rel="next"'} if after(start) else {}
    )


STYLES = {
    "offset": (
        [query("offset", INTEGER), SIZE],
        record(items=LIST, total=INTEGER),
        lambda request: {"items": ten_from(request.query.get("offset", 0)), "total": 23},
    ),
    "page from 1": (
        [query("page", INTEGER), SIZE],
        LIST,
        lambda request: ten_from(max(int(request.query.get("page", 1)), 1) * 10 - 10),
    ),
    "page with a total": (
        [query("page", {**INTEGER, "default": 1}), SIZE],
        record(items=LIST, total=INTEGER),
        lambda request: {"items": ten_from(int(request.query.get("page", 1)) * 10 - 10), "total": 23},
    ),
    "all at once unless a page is named": (
        [query("page", INTEGER)],
        LIST,
        lambda r: Response(
            ten_from(int(r.query["page"]) * 10 - 10) if r.query else ITEMS,
            headers={"X-Total-Count": 23, "Link": '</things?page=2>; rel="next"'},
        ),
    ),
    "page from 0": ([query("page", INTEGER), SIZE], LIST, lambda r: ten_from(int(r.query.get("page", 0)) * 10)),
    "a size that the service caps in silence": (
        [query("skip", INTEGER), query("limit", INTEGER)],
        LIST,
        lambda request: ten_from(request.query.get("skip", 0)),
    ),
    "cursor": (
        [query("cursor", TEXT)],
        record(data=LIST, next_cursor=TEXT),
        lambda r: {"data": ten_from(at := r.query.get("cursor", 0)), "next_cursor": str(after(at) or "")},
    ),
    "next URL": (
        [],
        record(results=LIST, next=TEXT),
        lambda r: {
            "results": ten_from(at := r.query.get("from", 0)),
            "next": after(at) and f"/things?from={after(at)}",
        },
    ),
    "Link header": ([], LIST, by_link),
}


@pytest.fixture
def listing(described):
    def start(style, respond=None, **keys):
        parameters, reply, usual = STYLES[style]
        paths = {"/things": {"get": operation("listThings", reply, [*parameters, query("colour", TEXT)])}}
        tools, service = described(paths, respond or usual, **keys)
        return tools["api_list_things"].invoke, service

    return start


@pytest.mark.parametrize("style", STYLES)
def test_a_paged_list_comes_whole_and_plain(listing, style):
    assert listing(style)[0]({}) == ITEMS


def test_it_reads_at_the_largest_size_and_stops_at_the_total(owner, helpdesk):
    assert len(toolbox_for(owner).tools["helpdesk_list_tickets"].invoke({})) == 120
    assert sorted(int(request.query.get("skip", 0)) for request in helpdesk.requests[1:]) == [0, 49, 98]


@pytest.mark.parametrize(("style", "position"), [("offset", "offset"), ("page with a total", "page")])
def test_pages_that_the_total_foretells_are_read_at_once(listing, style, position):
    both = threading.Barrier(2, timeout=10)

    def respond(request):
        if position in request.query and len(service.requests) <= 3:
            both.wait()
        return STYLES[style][2](request)

    read, service = listing(style, respond)
    assert (read({}), len(service.requests)) == (ITEMS, 3 if style == "offset" else 5)


def test_a_page_that_was_read_early_from_the_wrong_offset_is_not_used(listing):
    def respond(request):
        start = int(request.query.get("offset", 0))
        return {"items": ITEMS[start : start + (4 if start else 10)], "total": 23}

    assert listing("offset", respond)[0]({}) == ITEMS


@pytest.mark.parametrize("offset", ["9", "18"])
def test_a_page_that_a_busy_service_refuses_is_asked_for_again_alone(listing, offset):
    refusals = [Response({}, 429, {"Retry-After": 0})] * (len(PAUSES) + 1)

    def respond(request):
        return refusals.pop() if refusals and request.query.get("offset") == offset else STYLES["offset"][2](request)

    assert (listing("offset", respond)[0]({}), refusals) == (ITEMS, [])


def test_a_paced_server_is_asked_for_one_page_after_another(listing):
    read, service = listing("offset", calls_per_second=100)
    assert read({}) == ITEMS
    assert [request.query.get("offset") for request in service.requests] == [None, "9", "18"]


def test_paging_arguments_give_what_they_ask_for(listing):
    read, _ = listing("offset")
    assert (read({"offset": 20}), read({"limit": 12})) == (ITEMS[20:], ITEMS[:12])


def test_reaching_the_cap_is_an_error_that_names_the_filters(listing, configure):
    configure(limits={"paged_items": 15})
    read, service = listing("offset")
    with pytest.raises(ToolError, match=r"more than 15 items.*filter or sort with colour"):
        read({})
    assert len(service.requests) == 1


@pytest.mark.parametrize(
    ("style", "respond", "message"),
    [
        ("offset", lambda r: {"items": [] if "offset" in r.query else ITEMS[:10], "total": 23}, "counts 23 items"),
        ("offset", lambda r: {"items": ITEMS[:10], "total": 23}, "same page again"),
        ("page from 0", lambda r: ten_from(min(int(r.query.get("page", 0)), 1) * 10), "same page again"),
        ("cursor", lambda r: {"data": [{"id": len(r.query)}], "next_cursor": "x"}, "in a circle"),
        ("Link header", lambda r: Response({}, 500) if r.query else by_link(r), "answered 500"),
    ],
)
def test_a_list_that_cannot_be_read_whole_is_never_a_short_one(listing, style, respond, message):
    with pytest.raises(ToolError, match=message):
        listing(style, respond)[0]({})


@pytest.mark.parametrize("auth", [{"type": "bearer"}, {"type": "query", "key": "k"}], ids=["header", "query"])
@pytest.mark.parametrize("how", ["link", "redirect"])
def test_another_host_is_read_only_once_allowed_and_gets_no_credentials(listing, serve, auth, how):
    other = serve(lambda request: ITEMS[10:])
    onward = f"{other.url}/things?k=open-sesame-1"
    reply = Response(ITEMS[:10], headers={"Link": f'<{onward}>; rel="next"'})
    reply = reply if how == "link" else Response(b"", 302, {"Location": onward})
    auth, host = auth | {"value": "open-sesame-1"}, other.url.removeprefix("http://")
    with pytest.raises(ToolError, match=f"add {host} to allowed_hosts"):
        listing("Link header", lambda request: reply, auth=auth)[0]({})
    assert not other.requests
    read, service = listing("Link header", lambda request: reply, auth=auth, allowed_hosts=[host])
    assert read({})[-1] == ITEMS[-1]
    sent = [f"{each.requests[0].target} {each.requests[0].headers}" for each in (service, other)]
    assert ["open-sesame-1" in text for text in sent] == [True, False]


def test_a_search_by_post_is_suggested_as_a_read_and_pages_once_marked(described, owner):
    search = operation("searchThings", record(items=LIST, total=INTEGER), body=record([], offset=INTEGER, text=TEXT))
    tools, _ = described(
        {"/search": {"post": search}}, lambda r: {"items": ten_from(r.json.get("offset", 0)), "total": 23}
    )
    assert tools["api_search_things"].writes and server_named("api").offers[0].likely_read
    with pytest.raises(OutcomeUnknown, match=r"there may be more.*mark this tool"):
        tools["api_search_things"].invoke({"text": "x"})
    ToolServer.objects.create(name="api", marks={"api_search_things": False})
    assert toolbox_for(owner).tools["api_search_things"].invoke({"text": "x"}) == ITEMS


@pytest.mark.parametrize("style", ["offset", "page from 1", "page with a total"])
@pytest.mark.parametrize("change", [lambda items: items.pop(0), lambda items: items.insert(0, {"id": 0})])
def test_a_list_that_changes_between_pages_loses_no_record_and_gives_none_twice(listing, style, change):
    items, changes = list(ITEMS), [change]

    def respond(request):
        start = int(request.query.get("offset", max(int(request.query.get("page", 1)), 1) * 10 - 10))
        if start and changes:
            changes.pop()(items)
        page = items[start : start + 10]
        return page if style == "page from 1" else {"items": page, "total": len(items)}

    ids = [item["id"] for item in listing(style, respond, calls_per_second=1000)[0]({})]
    assert [id for id in ids if id > 1] == list(range(2, 24))


@pytest.mark.parametrize(
    ("items", "limits", "message"),
    [
        (
            lambda n: [{"id": n, "text": "x" * 400_000}],
            {"reply_mb": 1},
            r"larger than 1 MB \(limits.reply_mb\) after 3",
        ),
        (lambda n: [], {}, "5 pages in a row with no new item"),
        (lambda n: time.sleep(0.02) or [{"id": n}], {}, "pages did not all come in time"),
    ],
)
def test_an_endless_list_is_stopped_by_the_limit_that_it_reaches(
    listing, configure, monkeypatch, items, limits, message
):
    monkeypatch.setattr(walk, "MOST_IDLE_PAGES", 5)
    configure(limits=limits)
    read, service = listing("cursor", lambda r: {"data": items(n := len(service.requests)), "next_cursor": f"c{n}"})
    with pytest.raises(ToolError, match=message):
        read({}, CallContext().within(0.3 if "time" in message else 60))


def test_an_operator_can_declare_paging_that_nothing_shows_or_say_that_there_is_none(described):
    def respond(request):
        start = int(request.query.get("ab", 0))
        return {"antwort": {"zeilen": ten_from(start), "weiter": after(start)}, "truncated": bool(after(start))}

    def read(**override):
        paths = {"/things": {"get": operation("things", {})}}
        return described(paths, respond, api_overrides=[{"operation_id": "things", **override}])[0][
            "api_things"
        ].invoke({})

    with pytest.raises(ToolError, match=r"truncated is true.*declare this tool's paging"):
        read()
    assert read(paging={"items": "antwort.zeilen", "cursor": "ab", "next": "antwort.weiter"}) == ITEMS
    assert read(paging="none")["truncated"] is True
