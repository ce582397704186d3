"""Which tools the model is shown among many."""

import json

import pytest

from agent.llm.endpoint import context_tokens
from tests.support.helpdesk import INTEGER, TEXT, operation, record

KINDS = [f"{first}{second}" for first in ("fen", "mor", "tal", "wix", "zub") for second in "abcdefghijkl"]


@pytest.fixture
def depot(home, serve, configure):
    """Three operations for each of 60 kinds of record, and a parcel, which goes to a hub by its id."""
    path_id, paths = [{"name": "id", "in": "path", "required": True, "schema": INTEGER}], {}
    for kind in [*KINDS, "hub", "parcel"]:
        thing = record(id=INTEGER, name=TEXT, **{f"{kind}_{number}": TEXT for number in range(8)})
        paths[f"/{kind}s"] = {"get": operation(f"list_{kind}s", {"type": "array", "items": thing})}
        paths[f"/{kind}s/{{id}}"] = {
            "put": operation(f"edit_{kind}", thing, path_id, thing),
            "delete": operation(f"drop_{kind}", thing, path_id),
        }
    paths["/parcels/{id}/route"] = {"post": operation("reroute", TEXT, path_id, record(hub_id=INTEGER))}
    service = serve(lambda request: [{"id": 1}])
    document = {"openapi": "3.0.3", "info": {"title": "Depot", "version": "1"}, "servers": [{"url": service.url}]}
    (home / "depot.json").write_text(json.dumps(document | {"paths": paths}))
    (home / "mcp_servers.yaml").write_text("services:\n  - depot:\n      url: depot.json\n")
    configure(model={"context_tokens": 4500})


def test_a_tool_comes_with_those_that_supply_its_ids_and_the_rest_can_be_looked_up(depot, ask, model):
    model.codes(
        "reroute the late ones",
        'print(find_tools("depot_drop_zubl"))',
        'print(find_tools("edit a wixk"))',
        "result = 1",
    )
    assert ask("reroute the late ones").result == 1
    assert all(f"depot_{name}(" in model.prompts[0] for name in ("reroute", "list_parcels", "list_hubs"))
    assert "depot_drop_zubl(" not in model.prompts[0] and "Output:\ndepot_drop_zubl(" in model.prompts[1]
    assert "Output:\ndepot_edit_wixk(" in model.prompts[2]


def test_the_list_grows_with_the_context_and_holds_what_the_user_has_used(depot, ask, model, teammate, configure):
    model.codes("do the usual", "result = depot_list_zubks()")
    for user in ({}, {}, {"user": teammate}):
        ask("do the usual", **user)
    assert ["\ndepot_list_zubks(" in prompt for prompt in model.prompts] == [False, True, False]
    configure(model={"context_tokens": 128_000})
    ask("do the usual")
    assert model.prompts[-1].count("\ndepot_") == 187 > 8 * model.prompts[0].count("\ndepot_")


def test_the_context_is_what_the_server_says(serve, monkeypatch, db):
    server = serve(lambda request: {"data": [{"id": "a", "max_model_len": 32_768}, {"id": "b"}]})
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    for name, tokens in [("a", 32_768), ("b", 128_000)]:
        monkeypatch.setenv("MODEL_NAME", name)
        assert context_tokens() == tokens
