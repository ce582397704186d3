import pytest

from agent.assist.hints import hints
from agent.tools.tool import Parameter, Tool

TEXT, NUMBER, STATE = {"type": "string"}, {"type": "integer"}, {"type": "string", "enum": ["paid", "void"]}


def tool(name, /, *parameters, writes=False, **fields):
    returns = {"type": "array", "items": {"properties": {"id": NUMBER, **fields}}} if fields else {}
    return Tool(name, "", parameters, returns, writes, print, server="shop")


TOOLS = [
    tool("shop_list_buyers", Parameter("name", TEXT), name=TEXT, town=TEXT, age=NUMBER),
    tool("shop_get_buyer", Parameter("buyer_id", NUMBER, required=True)),
    tool("shop_list_orders", buyer_id=NUMBER, price=NUMBER, state=STATE, placed={"type": "string", "format": "date"}),
    tool("shop_update_order", Parameter("id", NUMBER, required=True), Parameter("state", STATE), writes=True),
]


@pytest.mark.parametrize(
    ("task", "hint"),
    [
        ("count the orders of buyers from Oslo", '[x for x in shop_list_orders() if x["buyer_id"] in ids]'),
        ("orders of the buyer Ann Lee", 'buyer = shop_list_buyers(name="Ann Lee")[0]'),
        ("orders of the buyer with the lowest age", 'min(shop_list_buyers(), key=lambda x: x["age"])'),
        ("the buyer with the largest order", 'max(shop_list_orders(), key=lambda x: x["price"])'),
        (
            "the buyer with the largest paid order",
            'First find the order. Then `buyer = shop_get_buyer(order["buyer_id"])`',
        ),
        ("total order price per state", 'add up per "state"'),
        ("Which town has the most buyers?", 'Counter(...)` of each "town"'),
        ("orders placed in the past 2 weeks", 'timedelta(weeks=2))`. Then keep those with `x["placed"] >= start`'),
        ("mark all orders under 5 as void", 'shop_update_order(x["id"], state="void")'),
    ],
)
def test_a_hint_follows_from_the_task_and_the_schemas(task, hint):
    assert hint in " ".join(hints(task, TOOLS))


@pytest.mark.parametrize(
    "task", ["list the buyers", "send all orders to Ann", "What is a buyer's order?", "buyer_order"]
)
def test_no_change_or_extreme_is_hinted_that_the_task_does_not_ask_for(task):
    assert not any(word in " ".join(hints(task, TOOLS)) for word in ("update", "max(", "min("))
