"""A real service with no description, which cuts the result of a query short."""

import sqlite3
from contextlib import closing

import pytest
from django.contrib.auth.models import User

from agent.tools.registry import toolbox_for
from agent.tools.tool import ToolError
from tests.peers.programs import program, running
from tests.support.product import free_port

pytestmark = pytest.mark.peers


def test_a_table_comes_whole_and_a_truncated_query_is_an_error(home, owner, client):
    with closing(sqlite3.connect(home / "shop.db")) as database, database:
        database.execute("CREATE TABLE sales (id INTEGER PRIMARY KEY, cents INTEGER)")
        database.executemany("INSERT INTO sales (cents) VALUES (?)", [(number % 7,) for number in range(1580)])
    client.force_login(User.objects.create_superuser("root"))
    with running([program("datasette"), home / "shop.db", "--port", str(port := free_port())], port) as url:
        for name, address in [("sales", "shop/sales.json"), ("query", "shop.json?sql=select+1")]:
            given = {"server": "shop", "name": name, "request": f"{url}/{address}"}
            form = client.post("/admin/agent/toolserver/sample/", given | {"try": "1"}).context["form"]
            client.post("/admin/agent/toolserver/sample/", given | {"save": "1", "returns": form["returns"].value()})
        tools = toolbox_for(owner).tools
        table = tools["shop_sales"].invoke({})
        assert [row[0] for row in table] == list(range(1, 1581))
        assert tools["shop_query"].invoke({"sql": "select count(*) from sales"})["rows"] == [[1580]]
        with pytest.raises(ToolError, match="truncated is true"):
            tools["shop_query"].invoke({"sql": "select cents from sales"})
