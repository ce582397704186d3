import json
import re
import threading
import time

import pytest

from agent.tools.builtin.workspace import find_file
from agent.tools.entries.keys import Entry
from agent.tools.openapi.documents import Document
from agent.tools.openapi.operations import operations_of
from agent.tools.registry import notes, toolbox_for
from agent.tools.schemas import References
from agent.tools.tool import CallContext, OutcomeUnknown, ToolError, ToolUnavailable
from tests.support.helpdesk import INTEGER, TEXT, operation, query, record
from tests.support.loopback import Response

TAGS = {"type": "array", "items": TEXT}
PLAIN = {"/thing": {"get": operation("getThing", {}), "post": operation("addThing", {})}}
SWAGGER = """
swagger: "2.0"
basePath: /v2
paths:
  /pets/{pet-id}/photo:
    post:
      consumes: [multipart/form-data]
      parameters:
        - {name: pet-id, in: path, required: true, type: integer}
        - {name: from, in: query, type: array, items: {type: string}, collectionFormat: pipes}
        - {name: file, in: formData, type: file}
        - $ref: "parts.yaml#/state"
"""


def names(tool):
    return [parameter.name for parameter in tool.parameters]


def test_swagger_in_yaml_with_a_sibling_file_no_id_and_odd_names(serve, servers):
    files = {"/api.yaml": SWAGGER, "/parts.yaml": "state: {name: state, in: formData, type: string, enum: [on, off]}"}
    service = serve(lambda request: Response(files.get(request.path, "").encode()))
    tool = servers(pets={"url": f"{service.url}/api.yaml"}).tools["pets_post_pets_pet_id_photo"]
    assert names(tool) == ["pet_id", "from_", "file", "state"] and tool.parameters[3].schema["enum"] == ["on", "off"]
    assert tool.invoke({"pet_id": 7, "from_": ["a", "b"], "file": {"filename": "a.txt", "content": "hi"}}) is None
    sent = service.requests[-1]
    assert sent.target == "/v2/pets/7/photo?from=a%7Cb" and b'filename="a.txt"' in sent.body


def test_cycles_all_of_and_one_of_give_flat_arguments(described):
    node = {"$ref": "#/components/schemas/Node"}
    schemas = {"Node": record(["name"], name=TEXT, children={"type": "array", "items": node})}
    body = {"allOf": [node, {"oneOf": [record(colour=TEXT), record(size={"type": ["integer", "null"]})]}]}
    extra = {"openapi": "3.1.0", "components": {"schemas": schemas}}
    tools, service = described({"/nodes": {"post": operation("addNode", node, body=body)}}, extra=extra)
    required = {each.name: each.required for each in tools["api_add_node"].parameters}
    assert required == {"name": True, "children": False, "colour": False, "size": False}
    tools["api_add_node"].invoke({"name": "a", "children": [{"name": "b"}]})
    assert service.requests[-1].json == {"name": "a", "children": [{"name": "b"}]}


@pytest.mark.parametrize(
    ("parameter", "value", "target"),
    [
        ({"in": "query"}, ["a&b", "c"], "/t?v=a%26b&v=c"),
        ({"in": "query", "explode": False}, ["a", "b"], "/t?v=a,b"),
        ({"in": "query", "style": "spaceDelimited"}, ["a", "b"], "/t?v=a%20b"),
        ({"in": "query", "style": "deepObject"}, {"min": 1}, "/t?v%5Bmin%5D=1"),
        ({"in": "query"}, True, "/t?v=true"),
        ({"in": "path"}, "a/b?c#d", "/t/a%2Fb%3Fc%23d"),
        ({"in": "path", "style": "label"}, ["a", "b"], "/t/.a,b"),
        ({"in": "path", "style": "matrix", "explode": True}, ["a", "b"], "/t/;v=a;v=b"),
    ],
)
def test_a_value_is_sent_in_its_style_and_stays_one_value(described, parameter, value, target):
    path = "/t/{v}" if parameter["in"] == "path" else "/t"
    tools, service = described({path: {"get": operation("look", {}, [{"name": "v", **parameter}])}})
    tools["api_look"].invoke({"v": value})
    assert service.requests[-1].target == target


@pytest.mark.parametrize(("place", "value"), [("path", "../admin"), ("path", ""), ("header", "a\r\nX-Admin: 1")])
def test_a_value_that_would_change_the_request_is_refused(described, place, value):
    path = "/t/{v}" if place == "path" else "/t"
    tools, service = described({path: {"get": operation("look", {}, [{"name": "v", "in": place}])}})
    with pytest.raises(ToolError, match=r"^v "):
        tools["api_look"].invoke({"v": value})
    assert not service.requests


def test_a_form_goes_to_the_server_that_its_variables_name(home, serve, servers):
    service = serve(lambda request: {})
    form = {"content": {"application/x-www-form-urlencoded": {"schema": record(text=TEXT, tags=TAGS)}}}
    address = {"url": f"{service.url}/{{version}}", "variables": {"version": {"default": "v3"}}}
    document = {"openapi": "3.0.0", "servers": [address], "paths": {"/say": {"post": {"requestBody": form}}}}
    (home / "api.json").write_text(json.dumps(document))
    servers(api="api.json").tools["api_post_say"].invoke({"text": "a b&c", "tags": ["x", "y"]})
    assert (service.requests[0].target, service.requests[0].body) == ("/v3/say", b"text=a%20b%26c&tags=x&tags=y")


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        (Response(b"", 204), None),
        (Response("grüß".encode("latin-1"), headers={"Content-Type": "text/plain; charset=latin-1"}), "grüß"),
    ],
)
def test_replies_that_are_not_json(described, reply, value):
    assert described(PLAIN, lambda request: reply)[0]["api_get_thing"].invoke({}) == value


def test_a_read_is_retried_and_a_write_that_meets_a_5xx_has_an_unknown_outcome(described):
    replies = [Response({}, 429, {"Retry-After": "0"}), {"ok": 1}, Response({}, 503), Response({}, 500)]
    tools, _ = described(PLAIN, lambda request: replies.pop(0))
    assert tools["api_get_thing"].invoke({}) == {"ok": 1}
    for _ in range(2):
        with pytest.raises(OutcomeUnknown):
            tools["api_add_thing"].invoke({})
    assert not replies


def test_a_timeout_is_an_outage_for_a_read_and_an_unknown_outcome_for_a_write(described, configure):
    never = threading.Event()
    tools, _ = described(PLAIN, lambda request: never.wait())
    configure(limits={"tool_seconds": 0.05})
    for name, failure in [("api_get_thing", ToolUnavailable), ("api_add_thing", OutcomeUnknown)]:
        with pytest.raises(failure, match=r"limits\.tool_seconds"):
            tools[name].invoke({})
    never.set()


def test_a_get_that_is_named_as_a_change_is_a_write(described):
    ids = ["auth.revoke", "getArchive", "get_or_create_user"]
    tools, _ = described({f"/{id}": {"get": operation(id, {})} for id in ids})
    assert [tool.writes for tool in tools.values() if tool.server] == [True, False, True]


def test_include_and_overrides_shape_the_tools(described):
    adding = operation("addThing", {}, [query("debug", TEXT)], record([], name=TEXT, owner=TEXT))
    override = {"operation_id": "addThing", "description": "Ours."}
    override |= {"drop_query_parameters": ["debug"], "drop_request_body_parameters": ["owner"]}
    tools, _ = described({"/thing": PLAIN["/thing"] | {"post": adding}}, include=["addThing"], api_overrides=[override])
    assert [(tool.description, names(tool)) for tool in tools.values() if tool.server] == [("Ours.", ["name"])]


def test_a_shape_is_learned_where_the_description_has_none(described, owner):
    described(PLAIN, lambda request: {"id": 4})[0]["api_get_thing"].invoke({})
    assert toolbox_for(owner).tools["api_get_thing"].returns["properties"] == {"id": INTEGER}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"url": "missing.json"}, "cannot be read"),
        ({"url": "mcp_servers.yaml"}, "does not lead to an OpenAPI document"),
        ({"urll": "a.json"}, "Did you mean url?"),
        ({"url": "${NOT_SET_ANYWHERE}"}, "NOT_SET_ANYWHERE is not set"),
    ],
)
def test_a_wrong_entry_is_named_and_costs_only_its_own_tools(helpdesk, servers, keys, message):
    toolbox = servers(wrong=keys, helpdesk=helpdesk.document_url)
    assert message in toolbox.outages["wrong"] and "helpdesk_get_ticket" in toolbox.tools


def test_the_deadline_covers_retries_redirects_and_the_wait_for_a_turn(described):
    def slowly_onward(request):
        time.sleep(0.05)
        return Response(b"", 302, {"Location": "/thing"})

    busy = Response({}, 503, {"Retry-After": "1"})
    for respond, keys, why in [
        (slowly_onward, {}, "in time"),
        (lambda request: busy, {}, "answered 503"),
        (slowly_onward, {"calls_per_second": 1}, "calls_per_second"),
    ]:
        tools, service = described(PLAIN, respond, **keys)
        with pytest.raises(ToolUnavailable, match=why):
            tools["api_get_thing"].invoke({}, CallContext(deadline=time.monotonic() + 0.15))
        assert len(service.requests) <= (3 if why == "in time" else 1)


def test_an_argument_keeps_its_description_wherever_that_stands(described):
    money = {"$ref": "#/components/schemas/Money"}
    body = record(net=money | {"description": "Before tax."}, parts={"type": "array", "items": money})
    paying = operation("pay", {}, [query("fee", money) | {"description": "Ours."}], body)
    extra = {"components": {"schemas": {"Money": {**INTEGER, "description": "In cents."}}}}
    tool = described({"/pay": {"post": paying}}, extra=extra)[0]["api_pay"]
    said = {each.name: each.schema["description"] for each in tool.parameters}
    assert said == {"fee": "Ours. In cents.", "net": "Before tax.", "parts": "In cents."}


def test_a_record_is_named_by_the_path_or_else_by_the_ids_that_a_call_needs(described):
    body = record(["order_id"], order_id=INTEGER, owner_id=INTEGER)
    paths = {"/a/{name}": {"put": operation("a", {}, body=body)}, "/b": {"put": operation("b", {}, body=body)}}
    tools, _ = described(paths | {"/c": {"delete": operation("c", {}, [query("id", TEXT), query("why", TEXT)])}})
    assert [list(tools[f"api_{name}"].record_of({})) for name in "abc"] == [["name"], ["order_id"], ["id"]]


def test_a_binary_reply_becomes_a_file_of_its_caller(described, owner):
    headers = {"Content-Type": "application/pdf", "Content-Disposition": 'attachment; filename="../May report.pdf"'}
    tools, _ = described(PLAIN, lambda request: Response(b"%PDF-1.7", headers=headers))
    reply = tools["api_get_thing"].invoke({}, CallContext(owner.pk))
    assert re.fullmatch(r"downloads/May_report-\w{10}\.pdf", reply["file"]) and reply["size"] == 8
    assert find_file(owner, reply["file"]).read_bytes() == b"%PDF-1.7"


def test_none_goes_out_as_null_where_the_field_takes_it_and_extra_keys_where_they_are_allowed(described):
    body = record([], rider={"type": ["string", "null"]}, bell={**TEXT, "nullable": True}, note=TEXT, owner=TEXT)
    paths = {"/a": {"post": operation("a", {}, body=body | {"additionalProperties": True})}}
    paths |= {"/b": {"post": operation("b", {}, body=body)}}
    tools, service = described(paths, api_overrides=[{"operation_id": "a", "drop_request_body_parameters": ["owner"]}])
    given = {"rider": None, "bell": None, "note": None, "x-colour": "red"}
    tools["api_a"].invoke(tools["api_a"].bind([], given))
    assert service.requests[0].json == {"rider": None, "bell": None, "x-colour": "red"}
    with pytest.raises(TypeError, match="no argument 'x-colour'"):
        tools["api_b"].bind([], given)
    with pytest.raises(ToolError, match="does not allow owner"):
        tools["api_a"].invoke({"owner": "me"})


def test_a_file_field_of_openapi_3_1_goes_out_as_a_file(described):
    form = record(file={**TEXT, "contentMediaType": "application/octet-stream"}, note=TEXT)
    tools, service = described(
        {"/up": {"post": {"requestBody": {"content": {"multipart/form-data": {"schema": form}}}}}}
    )
    tools["api_post_up"].invoke({"file": "two crates", "note": "n"})
    assert re.findall(r'; name="(\w+)"(; filename)?', service.requests[0].body.decode()) == [
        ("file", "; filename"),
        ("note", ""),
    ]


def test_a_write_carries_its_idempotency_key_where_the_description_offers_one(described):
    key = {"name": "Idempotency-Key", "in": "header", "required": True, "schema": TEXT}
    tools, service = described({"/pay": {"post": operation("pay", {}, [key])}})
    tools["api_pay"].invoke(tools["api_pay"].bind([], {}), CallContext(idempotency_key="k-1"))
    assert service.requests[0].headers["Idempotency-Key"] == "k-1"


def test_a_yaml_scalar_stays_as_typed_where_text_is_wanted_and_an_odd_operation_costs_only_itself(home, servers):
    (home / "api.yaml").write_text("""
openapi: 3.0.0
paths:
  /a:
    get:
      parameters:
        - {name: 010, in: query, schema: {type: string, enum: [010, 3.10, 12:30, no, true, 1e3], default: 010}}
        - {name: size, in: query, schema: {type: integer, default: 010, maximum: 1e3}}
    post: {requestBody: {content: {application/json: 7}}}
""")
    tools = servers(api="api.yaml").tools
    assert {each.name: each.schema for each in tools["api_get_a"].parameters} == {
        "n010": {"type": "string", "enum": ["010", "3.10", "12:30", "no", "true", "1e3"], "default": "010"},
        "size": {"type": "integer", "default": 10, "maximum": 1000},
    }
    assert "post /a is left out" in notes()["api"][0]


@pytest.mark.parametrize(
    ("named", "used"),
    [("http://shop.test/v1", "https://shop.test/v1"), ("http://shop.test:8080/v1", "http://shop.test:8080/v1")],
)
def test_a_service_that_was_found_over_tls_is_not_called_without(named, used):
    content = {"openapi": "3.0.3", "servers": [{"url": named}], "paths": {"/orders": {"get": {}}}}
    document = Document(content, "https://shop.test/openapi.json", References(content))
    [operation], _ = operations_of(document, Entry(url=document.address))
    assert operation.server == used
