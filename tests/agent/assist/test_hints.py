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
        ("how old, or what age, is Ann Lee", 'buyer = shop_list_buyers(name="Ann Lee")[0]'),
        ("orders that are not paid", "shop_list_orders() gives dicts with id, buyer_id, price, state, placed."),
        ("order 4 is void", "mentions state 'void'. Only if the task asks for a change: shop_update_order(id, state)."),
        ("the buyer with the largest order", 'First find the order. Then `buyer = shop_get_buyer(order["buyer_id"])`'),
    ],
)
def test_a_hint_follows_from_the_task_and_the_schemas(task, hint):
    assert hint in " ".join(hints(task, TOOLS))


def test_a_task_about_no_list_gets_no_hint():
    assert hints("what is a sonnet", TOOLS) == []
