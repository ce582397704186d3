"""From SQLite to PostgreSQL, and back by way of a backup."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest

from tests.support.furnished import check_it_goes_on, furnish, query, shown
from tests.support.product import Product

pytestmark = pytest.mark.peers

ON_SQLITE = {"DATABASE_URL": ""}


def test_a_move_loses_nothing_and_a_waiting_run_goes_on(home, helpdesk, model, postgres, tmp_path, request):
    old, new = Product(home, ON_SQLITE), Product(home, {"DATABASE_URL": postgres.url})
    request.addfinalizer(lambda: [old.stop(), new.stop()])
    api, waiting = furnish(old, model)
    before = shown(api)
    assert "Stop it first" in new.command("move").stderr
    old.stop()
    [(vector,)] = query(old, "SELECT vector FROM memory_embedding")

    moved = new.command("move")
    assert (moved.returncode, moved.stderr) == (0, "")
    assert not (home / ".cuga/cuga.sqlite3").exists() and (home / ".cuga/cuga.moved.sqlite3").exists()
    assert np.float32(query(new, "SELECT vector::real[] FROM memory_embedding")[0][0]).tobytes() == vector
    assert query(new, "SELECT 1 FROM pg_indexes WHERE indexdef LIKE '%USING hnsw%'")

    new.command("backup", tmp_path / "backup.zip", check=True)
    (tmp_path / "back").mkdir()
    back = Product(tmp_path / "back", ON_SQLITE)
    back.command("restore", tmp_path / "backup.zip", check=True)
    assert query(back, "SELECT vector FROM memory_embedding") == [(vector,)]

    api.base_url = f"{new.start().url}/api/v1/"
    assert shown(api) == before
    answered = api.post(f"runs/{waiting['id']}/answer/", json={"approve": True, "wait": 60}).json()
    assert (answered["status"], helpdesk.writes[-1][1]) == ("succeeded", {"text": "later"})
    check_it_goes_on(api, new, model)


def test_a_row_that_postgresql_refuses_moves_nothing_and_can_be_mended(home, postgres):
    def name_the_user(name):
        with closing(sqlite3.connect(home / ".cuga/cuga.sqlite3")) as database, database:
            database.execute("UPDATE auth_user SET first_name = ?", [name])

    old, new = Product(home, ON_SQLITE), Product(home, {"DATABASE_URL": postgres.url})
    old.command("token", check=True)
    name_the_user("x" * 151)
    refused = new.command("move")
    assert refused.returncode == 1 and "A row of auth_user from 1 to 1" in refused.stderr
    assert query(new, "SELECT count(*) FROM cuga_site_apitoken") == [(0,)]
    name_the_user("Ann")
    new.command("move", check=True)
    assert query(new, "SELECT first_name FROM auth_user") == [("Ann",)]
