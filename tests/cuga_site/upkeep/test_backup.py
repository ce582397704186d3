import json
import zipfile

import pytest

from agent.errors import Refused
from cuga_site.batches.models import Batch, Row
from cuga_site.upkeep.backup import LAYOUT, restore_backup, write_backup
from tests.support.furnished import check_it_goes_on, furnish, query, shown
from tests.support.product import Product, own_database


@pytest.fixture
def elsewhere(tmp_path):
    (tmp_path / "new").mkdir()
    with own_database() as database:
        installed = Product(tmp_path / "new", database)
        yield installed
        installed.stop()


@pytest.fixture
def backup(owner, tmp_path):
    write_backup(tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


def test_a_backup_of_a_running_server_restores_all_but_its_open_work(product, helpdesk, model, elsewhere, tmp_path):
    api, waiting = furnish(product, model)
    before, file = shown(api), tmp_path / "backup.zip"
    product.command("backup", file, check=True)
    product.stop()
    assert file.stat().st_mode & 0o777 == 0o600

    restored = elsewhere.command("restore", file)
    assert (restored.returncode, restored.stderr) == (0, "")
    for name in ("settings.toml", ".cuga/secret-key", "cuga_workspace/städte/cities.txt", ".cuga/files/1/mine.txt"):
        assert (elsewhere.home / name).read_bytes() == (product.home / name).read_bytes()
    api.base_url = f"{elsewhere.start().url}/api/v1/"
    assert shown(api) == before
    assert "may have made more writes" in api.get(f"runs/{waiting['id']}/").json()["error"]
    check_it_goes_on(api, elsewhere, model)


def test_rows_that_a_batch_may_have_done_since_are_never_run_again(owner, elsewhere, tmp_path):
    for name, status in [("going", "running"), ("idle", "preview")]:
        batch = Batch.objects.create(owner=owner, flow=name, status=status)
        Row.objects.bulk_create(Row(batch=batch, line=line, cells=[name]) for line in range(450))
    write_backup(tmp_path / "backup.zip")
    elsewhere.command("restore", tmp_path / "backup.zip", check=True)
    states = "SELECT flow, status, state, count(*) FROM batches_batch b JOIN batches_row ON batch_id = b.id"
    assert sorted(query(elsewhere, f"{states} GROUP BY 1, 2, 3")) == [
        ("going", "stopped", "unknown", 450),
        ("idle", "preview", "pending", 450),
    ]


def test_an_earlier_releases_backup_is_migrated_and_the_homes_own_settings_stay(backup, elsewhere, tmp_path):
    with zipfile.ZipFile(backup) as now, zipfile.ZipFile(tmp_path / "earlier.zip", "w") as earlier:
        layout = json.loads(now.read(LAYOUT))
        layout["migrations"].remove(["sessions", "0001_initial"])
        layout["migrations"] = [each for each in layout["migrations"] if each[0] != "cuga_site" or each[1] < "0002"]
        earlier.writestr(LAYOUT, json.dumps(layout))
        earlier.writestr("home/settings.toml", "# the backup's")
        for name in set(now.namelist()) - {LAYOUT, "tables/django_session.jsonl"}:
            earlier.writestr(name, now.read(name))
    (elsewhere.home / "settings.toml").write_text("# the home's")
    assert "own settings.toml differs" in elsewhere.command("restore", tmp_path / "earlier.zip", check=True).stderr
    assert (elsewhere.home / "settings.toml").read_text() == "# the home's"
    assert query(elsewhere, "SELECT username, (SELECT count(*) FROM django_session) FROM auth_user") == [("owner", 0)]


def test_a_database_in_use_is_left_alone(backup):
    with pytest.raises(Refused, match="in use already"):
        restore_backup(backup)


def test_a_cut_off_file_is_refused(backup):
    backup.write_bytes(backup.read_bytes()[:-100])
    with pytest.raises(Refused, match="not a whole backup"):
        restore_backup(backup)


@pytest.mark.parametrize("name", ["../outside", "/outside", "cuga_workspace/../../outside", ".cuga/cuga.sqlite3", ""])
def test_a_file_that_does_not_belong_in_a_home_is_refused(backup, name):
    with zipfile.ZipFile(backup, "a") as archive:
        archive.writestr(f"home/{name}", "")
    with pytest.raises(Refused, match="does not belong in a home"):
        restore_backup(backup)


def test_a_backup_from_a_later_release_is_refused(owner, tmp_path):
    with zipfile.ZipFile(tmp_path / "later.zip", "w") as archive:
        archive.writestr(LAYOUT, json.dumps({"migrations": [["agent", "0999_later"]], "last_ids": {}}))
    with pytest.raises(Refused, match="later release"):
        restore_backup(tmp_path / "later.zip")
