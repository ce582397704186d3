"""The released program makes a home, on each database, and this one takes it over."""

import subprocess
from pathlib import Path

import pytest

from tests.releases.record import use
from tests.support.product import Product

pytestmark = pytest.mark.peers
ROOT, RELEASE = Path(__file__).parents[2], "7594b97"
LISTS = ("runs", "flows", "flows/get_longest_tickets/versions", "guidelines", "trajectories", "batches", "writes")


@pytest.fixture
def released(tmp_path):
    """The environment in which `python -m cuga_site` is the release."""
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"This checkout's history lacks {RELEASE}.")
    (folder := tmp_path / "released").mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return {"PYTHONPATH": str(folder)}


def stored(api):
    def rows(name):
        reply = api.get(f"{name}/").raise_for_status().json()
        return reply["results"] if isinstance(reply, dict) else reply

    kept = ("name", "number", "task", "status", "answer", "code", "patterns", "content", "tool", "arguments")
    return {name: [{key: row[key] for key in kept if key in row} for row in rows(name)] for name in LISTS}


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_released_home_opens_whole_and_so_does_its_backup(database, released, home, model, helpdesk, request):
    environment = {"DATABASE_URL": request.getfixturevalue("postgres").url if database == "postgresql" else ""}
    old, new = Product(home, environment | released), Product(home, environment)
    (elsewhere := home.with_name("elsewhere")).mkdir()
    restored = Product(elsewhere, {"DATABASE_URL": ""})
    request.addfinalizer(lambda: [each.stop() for each in (old, new, restored)])
    assert "triggers" not in old.command("--help").stdout
    use(api := old.start().api("admin"), model)
    before = stored(api)
    old.command("backup", str(home / "backup.zip"), check=True)
    assert "earlier release is running" in new.command("token").stderr
    old.stop()
    helpdesk.writes.clear()

    api.base_url = f"{new.start().url}/api/v1/"  # with the token that the release gave
    assert all(before.values()) and stored(api) == before
    [waiting] = api.get("runs/?status=waiting").json()["results"]
    api.post(f"runs/{waiting['id']}/answer/", json={"approve": True, "wait": 30})
    assert helpdesk.writes == [("/tickets/1003/comments", {"text": "still waiting"})]

    restored.command("restore", str(home / "backup.zip"), check=True)
    for product in (new, restored.start()):
        api.base_url = f"{product.url}/api/v1/"
        accepted = api.post("runs/", json={"task": "list the 5 longest tickets", "wait": 30}).json()
        assert (accepted["route"], accepted["result"]) == ("replay", helpdesk.longest(5))
    assert stored(api)["flows"] == before["flows"]
