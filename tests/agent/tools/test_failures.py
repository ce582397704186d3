import pytest

from agent.tools.failures import check_reply
from agent.tools.tool import OutcomeUnknown, ToolError
from tests.support.helpdesk import operation


def verdict(reply, writes):
    try:
        check_reply(reply, writes, "", about_errors=False)
    except ToolError as error:
        return "unknown" if isinstance(error, OutcomeUnknown) else "failed"
    return "fine"


@pytest.mark.parametrize(
    ("reply", "of_a_write", "of_a_read"),
    [
        ({"ok": False, "error": "no_scope", "needed": "a", "provided": "b"}, "failed", "failed"),
        ({"success": False, "errors": [{"code": 7}], "messages": [], "result": None}, "failed", "failed"),
        ({"success": False, "order_id": 5, "message": "No funds"}, "failed", "fine"),
        ({"status": "error", "message": "No"}, "failed", "failed"),
        ({"stat": "fail", "code": 1, "message": "No"}, "failed", "failed"),
        ({"status": "REQUEST_DENIED", "error_message": "No", "results": []}, "failed", "failed"),
        ({"errcode": 40013, "errmsg": "invalid appid"}, "failed", "failed"),
        ({"code": 404, "message": "No", "data": None}, "failed", "failed"),
        ({"code": 10023, "msg": "No", "data": None}, "unknown", "failed"),
        ({"jsonrpc": "2.0", "id": 1, "error": {"code": -1, "message": "No"}}, "failed", "failed"),
        ({"data": None, "errors": [{"message": "No such field"}]}, "failed", "failed"),
        ({"data": {"pay": None}, "errors": [{"message": "No", "path": ["pay"]}]}, "unknown", "failed"),
        ({"data": {"pay": {"order": None, "userErrors": [{"message": "No"}]}}}, "unknown", "fine"),
        ({"created": 5, "errors": ["row 6"]}, "unknown", "failed"),
        ([{"success": True}, {"error": {"type": 3}}], "unknown", "fine"),
        ("Error: no such table", "unknown", "fine"),
        ({"ok": True, "warning": "old", "ts": "1.5"}, "fine", "fine"),
        ({"errcode": 0, "errmsg": "ok"}, "fine", "fine"),
        ({"code": 20000, "message": "success"}, "fine", "fine"),
        ({"data": {"id": 1}, "errors": [], "error": None}, "fine", "fine"),
        ({"succeeded": 0, "skipped": 3, "errors": 0}, "fine", "fine"),
        ({"id": 5, "status": "failed", "error": "disk full"}, "fine", "fine"),
        ({"id": 5, "name": "nightly", "success": False}, "fine", "fine"),
        ({"job": "nightly", "status": "failed", "error": "disk full"}, "unknown", "fine"),
        ({"job_id": 5, "status": "failed", "error": "disk full"}, "fine", "fine"),
        ({"data": {"id": 5, "status": "failed"}}, "fine", "fine"),
        ([{"id": 5, "status": "failed"}], "fine", "fine"),
        ("Logged the error: disk full", "fine", "fine"),
    ],
)
def test_a_failure_inside_a_200_is_one_and_a_record_of_a_failure_is_not(reply, of_a_write, of_a_read):
    assert (verdict(reply, writes=True), verdict(reply, writes=False)) == (of_a_write, of_a_read)


def test_an_operators_rule_replaces_ours_for_a_server_or_one_operation(described):
    paths = {f"/{name}": {"post": operation(name, {})} for name in ("a", "b")}
    override = {"operation_id": "b", "fails_when": "never"}
    tools, _ = described(
        paths, lambda r: {"zustand": "kaputt", "ok": False}, fails_when="zustand == 'kaputt'", api_overrides=[override]
    )
    with pytest.raises(ToolError, match="kaputt"):
        tools["api_a"].invoke({})
    assert tools["api_b"].invoke({})["ok"] is False
