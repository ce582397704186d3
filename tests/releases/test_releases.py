"""What each release stored opens, whole, in this one. The folders here are never changed."""

import gzip
from pathlib import Path

import pytest

from tests.support.product import Product

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/cuga.sqlite3.gz"))


@pytest.mark.parametrize("release", RELEASES or [None], ids=lambda path: path and path.name)
def test_its_database_and_flow_files_open(release, home, model, helpdesk):
    (home / ".cuga/cuga.sqlite3").write_bytes(gzip.decompress((release / "cuga.sqlite3.gz").read_bytes()))
    product = Product(home, {"DATABASE_URL": "", "CUGA_MEMORY__TRAJECTORY_DAYS": "0"})
    try:
        api = product.start().api("admin")
        listed = {
            name: api.get(f"{name}/").json() for name in ("runs", "flows", "guidelines", "trajectories", "batches")
        }
        assert [page["count"] for page in listed.values()] == [7, 2, 1, 2, 1]
        assert api.get(f"batches/{listed['batches']['results'][0]['id']}/rows/").json()["count"] == 2

        [waiting] = [run for run in listed["runs"]["results"] if run["status"] == "waiting"]
        assert api.post(f"runs/{waiting['id']}/answer/", json={"approve": True, "wait": 30}).json()["result"]
        assert helpdesk.writes == [("/tickets/1003/comments", {"text": "still waiting"})]
        assert api.post("flows/get_longest_tickets/verify/").status_code == 200

        other = product.api("other")
        imported = product.command("flows", "import", str(release / "saved_flows"), "--user", "other", "--yes")
        assert imported.returncode == 0, imported.stdout
        for client, task in [(api, "list the 5 longest tickets"), (other, "get the longest 5 tickets")]:
            run = client.post("runs/", json={"task": task, "wait": 30}).json()
            assert (run["route"], run["result"]) == ("replay", helpdesk.longest(5))
    finally:
        product.stop()
