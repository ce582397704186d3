"""Ways of paging that the drawn services do not have, and replies that only look paged."""

import pytest

from agent.tools.paging.wrappers import lists_in
from agent.tools.tool import ToolError
from tests.support.helpdesk import INTEGER, TEXT, operation, query, record
from tests.support.loopback import Response

ROWS = [{"id": number} for number in range(101, 124)]


def after(id):
    return [row for row in ROWS if row["id"] > int(id or 0)][:10]


def last(rows):
    return rows[-1]["id"] if rows and rows[-1] != ROWS[-1] else None


def connection(request):
    rows = after(request.json.get("variables", {}).get("after"))
    about = {"hasNextPage": bool(last(rows)), "endCursor": str(rows[-1]["id"])}
    return {"data": {"repository": {"issues": {"nodes": rows, "pageInfo": about}}}}


def by_key(request):
    rows = after(request.json.get("ExclusiveStartKey", {}).get("pk"))
    return {"Items": rows, "Count": len(rows)} | ({"LastEvaluatedKey": {"pk": last(rows)}} if last(rows) else {})


def by_relation(request):
    rows = after(request.query.get("_getpages"))
    onward = [{"relation": "next", "url": f"/?_getpages={last(rows)}"}] if last(rows) else []
    return {"id": "bundle-1", "link": [{"relation": "self", "url": "/rows"}, *onward], "entry": rows}


def until_done(request):
    rows = after(request.path.partition("/rows/")[2])
    return {"totalSize": 23, "done": not last(rows), "records": rows} | (
        {"nextRecordsUrl": f"/rows/{last(rows)}"} if last(rows) else {}
    )


def by_header(request):
    rows = after(request.headers.get("x-ms-continuation"))
    return Response({"Documents": rows}, headers={"x-ms-continuation": last(rows)} if last(rows) else {})


def newest_first(request):
    older = [
        row for row in ROWS if int(request.query.get("after", 0)) < row["id"] < int(request.query.get("before", 999))
    ]
    return older[::-1][:10]


def latest_in_order(request):
    return newest_first(request)[::-1]


def table(request):
    rows = after(request.query.get("_next"))
    onward = {"next": last(rows) and str(last(rows)), "next_url": last(rows) and f"/rows?_next={last(rows)}"}
    return {"columns": ["id"], "rows": rows, "truncated": False, "filtered_table_rows_count": 23, **onward}


def by_token(argument, wrap):
    """`wrap` gets the rows and the token for what follows, which is None at the end."""

    def respond(request):
        rows = after(request.query.get(argument, "t0")[1:])
        return wrap(rows, last(rows) and f"t{last(rows)}")

    return [query(argument, TEXT)], None, respond


def numbered(wrap):
    def respond(request):
        page = int(request.query.get("page", 1))
        return wrap(ROWS[page * 10 - 10 : page * 10], page)

    return [query("page", INTEGER)], None, respond


HISTORY = [query("before", TEXT), query("after", TEXT), query("limit", INTEGER)]
DIALECTS = {
    "a token until a page is empty": by_token(
        "after", lambda rows, _: {"data": rows, "pagination": {"after": f"t{rows[-1]['id']}"} if rows else {}}
    ),
    "a token inside the next page": by_token(
        "starting_after", lambda rows, token: {"data": rows, "pages": {"next": token and {"starting_after": token}}}
    ),
    "a token two levels down": by_token(
        "cursor",
        lambda rows, token: {"data": rows, "meta": {"pagination": {"has_next": bool(token), "next_cursor": token}}},
    ),
    "a token that ends as empty text": by_token(
        "cursor", lambda rows, token: {"ok": True, "members": rows, "response_metadata": {"next_cursor": token or ""}}
    ),
    "a token until the last": by_token(
        "nextPageToken", lambda rows, token: {"issues": rows, "isLast": not token, "nextPageToken": token}
    ),
    "a token in brackets": by_token(
        "page[after]", lambda rows, token: {"tickets": rows, "meta": {"has_more": bool(token), "after_cursor": token}}
    ),
    "the next page's number": numbered(
        lambda rows, page: {"results": rows, "next": page + 1 if last(rows) else None, "prev": page - 1 or None}
    ),
    "a count of pages": numbered(lambda rows, page: {"assets": rows, "pagination": {"page_count": 3, "page": page}}),
    "a connection": ([], record([], query=TEXT, variables=record([], after=TEXT)), connection),
    "a key as the token": ([], record([], ExclusiveStartKey={"type": "object"}), by_key),
    "links by relation": ([], None, by_relation),
    "a path until done": ([], None, until_done),
    "a token in headers": ([{"name": "x-ms-continuation", "in": "header", "schema": TEXT}], None, by_header),
    "the newest first": (HISTORY, None, newest_first),
    "the latest, in order": (HISTORY, None, latest_in_order),
    "a table": ([], None, table),
    "an offset that counts pages": (
        [query("offset", INTEGER)],
        None,
        lambda r: ROWS[int(r.query.get("offset", 0)) * 10 :][:10],
    ),
    "an offset that is rounded down": (
        [query("offset", INTEGER)],
        None,
        lambda r: ROWS[int(r.query.get("offset", 0)) // 10 * 10 :][:10],
    ),
    "an unexplained start": ([query("start", INTEGER)], None, lambda r: ROWS[int(r.query.get("start", 0)) :][:10]),
    "an empty page in the middle": (
        [query("page", {**INTEGER, "default": 1})],
        None,
        lambda r: {"rows": {"1": ROWS[:9], "3": ROWS[9:]}.get(r.query.get("page", "1"), []), "total_pages": 3},
    ),
    "a size alone": ([query("limit", INTEGER)], None, lambda r: ROWS[: int(r.query.get("limit", 10))]),
    "an id that is included": ([query("from_id", INTEGER)], None, lambda r: after(int(r.query.get("from_id", 1)) - 1)),
    "a token of any name": (
        [query("weiter", TEXT)],
        None,
        lambda r: {"zeilen": (rows := after(r.query.get("weiter"))), "weiter": last(rows) and str(last(rows))},
    ),
}


@pytest.fixture
def read(described):
    def call(parameters, body, respond):
        paths = {"/rows": {"post" if body else "get": operation("search", {}, parameters, body)}}
        return described(paths, respond, reads=["search"])[0]["api_search"].invoke({})

    return call


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_whole_list_comes(read, dialect):
    rows = max((items for _, items in lists_in(read(*DIALECTS[dialect]))), key=len)
    assert sorted(row["id"] for row in rows) == [row["id"] for row in ROWS]


@pytest.mark.parametrize(
    ("parameters", "reply", "seen"),
    [
        ([], {"rows": [[1], [2]], "columns": ["n"], "truncated": True}, "truncated is true"),
        ([], {"content": "Once upon", "truncated": True}, "truncated is true"),
        ([], {"orders": ROWS, "total": 40}, "counts 40 items"),
        ([], {"entries": ROWS, "cursor": "abc"}, "cursor is"),
        ([], {"by_id": {"1": {"n": 1}}, "has_more": True}, "has_more is true"),
        ([], Response(ROWS, headers={"Content-Range": "0-22/40"}), "counts 40 items"),
        ([], Response(b"a,b", headers={"Content-Type": "text/csv", "Link": '</b>; rel="next"'}), "link.next is"),
        ([query("page", INTEGER)], {"items": ROWS, "total_count": 23, "incomplete_results": True}, "is incomplete"),
        ([query("limit", {**INTEGER, "maximum": 23})], ROWS, "the page is full"),
    ],
)
def test_a_sign_of_more_that_cannot_be_followed_is_an_error_that_names_it(read, parameters, reply, seen):
    with pytest.raises(ToolError, match=seen):
        read(parameters, None, lambda request: reply)


@pytest.mark.parametrize(
    "reply",
    [
        {"id": 7, "items": [{"sku": "a"}], "total": 4200, "next": "/orders/8"},
        {"order_number": "A7", "items": [{"sku": "a"}], "total": 4200},
        {"items": [{"price": 700, "quantity": 6}], "total": 4200},
        {"total": 9, "by_status": [{"status": "open", "n": 4}, {"status": "done", "n": 5}]},
        {"invoices": [{"id": 1}], "total_amount": 900, "next_billing_date": "2030-01-01"},
        {"token": "abc123", "scopes": ["read"]},
        {"id": 7, "text": "Once upon", "truncated": True, "tags": ["a"]},
    ],
)
def test_a_record_that_only_looks_like_a_page_comes_as_it_is(read, reply):
    assert read([], None, lambda request: reply) == reply


def test_a_size_that_is_a_filter_does_not_narrow_the_list(read, described):
    tools, _ = described({"/shoes": {"get": operation("shoes", {}, [query("size", INTEGER)])}}, lambda request: ROWS)
    assert tools["api_shoes"].invoke({"size": 9}) == ROWS
    assert read([query("size", INTEGER)], None, lambda r: [] if r.query else ROWS) == ROWS


def test_a_wrapper_that_holds_more_than_its_list_stays_and_all_its_lists_are_whole(read):
    def respond(request):
        rows = after(request.query.get("cursor"))
        return {"bikes": rows, "riders": [{"id": 1}, {"id": len(rows)}], "shed": "north", "next_cursor": last(rows)}

    riders = [{"id": 1}, {"id": 10}, {"id": 3}]
    assert read([query("cursor", TEXT)], None, respond) == {
        "bikes": ROWS,
        "riders": riders,
        "shed": "north",
        "next_cursor": None,
    }
