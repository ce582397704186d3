"""A disk that fills up: a small file system where one can be mounted, and a limit on the size of files."""

import contextlib
import os
import resource
import subprocess

import pytest

from tests.support.furnished import query
from tests.support.product import Product, eventually

pytestmark = pytest.mark.peers


@pytest.fixture
def small_home(tmp_path):
    (home := tmp_path / "small").mkdir()
    mounting = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", home], capture_output=True, text=True)
    if mounting.returncode:
        pytest.skip(f"a tmpfs cannot be mounted: {mounting.stderr}")
    yield home
    subprocess.run(["umount", "--lazy", home], check=True)


def fill(home):
    with (home / "filler").open("wb", buffering=0) as filler, contextlib.suppress(OSError):
        while True:
            filler.write(os.urandom(4096))


def test_a_full_disk_is_named_and_nothing_is_lost_or_repeated(small_home, tmp_path, helpdesk, model, request):
    environment = {"DATABASE_URL": "", "CUGA_SERVER__LEASE_SECONDS": "2"}
    product = Product(small_home, environment, {"helpdesk": helpdesk.document_url})
    product.log_path = tmp_path / "server.log"
    request.addfinalizer(product.stop)
    api = product.start().api()
    model.codes("comment twice", "result = [helpdesk_add_comment(ticket_id=1001, text=t)['text'] for t in 'ab']")
    helpdesk.after = lambda request: fill(small_home) if len(helpdesk.writes) == 1 else None
    run = api.post("runs/", json={"task": "comment twice", "approve_writes": True}).json()
    eventually(lambda: helpdesk.writes and not os.statvfs(small_home).f_bavail)

    refused = eventually(lambda: (reply := api.post("runs/", json={"task": "x" * 19_000})).is_error and reply)
    assert refused.status_code == 503 and "disk is full" in refused.json()["detail"]
    assert api.get(f"runs/{run['id']}/").status_code == 200
    backup = product.command("backup", "backup.zip")
    assert backup.returncode == 1 and "No space left" in backup.stderr and "Traceback" not in backup.stderr
    assert not list(small_home.glob("*backup*"))

    (small_home / "filler").unlink()
    eventually(lambda: api.get(f"runs/{run['id']}/").json()["status"] == "succeeded", 60)
    assert [body["text"] for _, body in helpdesk.writes] == ["a", "b"]

    fill(small_home)
    product.process.kill()
    product.process.wait()
    refused = product.command("token", "--user", "newcomer")
    assert refused.returncode == 1 and "full" in refused.stderr and "Traceback" not in refused.stderr
    (small_home / "filler").unlink()
    assert query(product, "PRAGMA integrity_check") == [("ok",)]
    product.start()
    assert api.get(f"runs/{run['id']}/").json()["result"] == ["a", "b"]


def test_a_database_that_may_not_grow_says_so_and_still_opens(home, model, request):
    product = Product(home, {"DATABASE_URL": ""})
    request.addfinalizer(product.stop)
    api, unlimited = product.start().api(), resource.RLIM_INFINITY
    resource.prlimit(product.process.pid, resource.RLIMIT_FSIZE, (100_000, unlimited))
    refused = eventually(lambda: (reply := api.post("runs/", json={"task": "x" * 19_000})).is_error and reply)
    assert refused.status_code == 503 and "may be full" in refused.json()["detail"]
    resource.prlimit(product.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    model.codes("count to one", "result = 1")
    assert api.post("runs/", json={"task": "count to one", "wait": 60}).json()["result"] == 1
    assert query(product, "PRAGMA integrity_check") == [("ok",)]
