"""Use the product, and keep what it stored for later releases to open: python -m tests.releases.record VERSION"""

import gzip
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.support.helpdesk import Helpdesk
from tests.support.product import Product, eventually
from tests.support.scripted_model import ScriptedModel

LONGEST = "result = [t['id'] for t in sorted(helpdesk_list_tickets(), key=lambda t: -t['hours'])[:{}]]"
COMMENT = "result = helpdesk_add_comment(ticket_id={}, text={!r})['text']"
TAUGHT = [
    {"get the longest ticket": LONGEST.format(1), "get the longest 2 tickets": LONGEST.format(2)},
    {f'comment "{text}" on ticket {id}': COMMENT.format(id, text) for id, text in [(1001, "hi"), (1002, "seen it")]},
]


def use(api, model):
    def post(path, **body):
        return api.post(path, json={**body, "wait": 60}).raise_for_status().json()

    for programs in TAUGHT:
        for task, code in programs.items():
            model.codes(task, code)
        first, *others = programs
        post(f"runs/{post('runs/', task=first, approve_writes=True)['id']}/save/", examples=others)
    post(f"runs/{post('runs/', task='list the 3 longest tickets')['id']}/answer/", approve=True)
    post("runs/", task='comment "still waiting" on ticket 1003')
    api.post("guidelines/", json={"content": "Hours are whole numbers.", "trigger": "add up hours"}).raise_for_status()
    table = {"file": ("counts.csv", b"n\n2\nmany\n")}
    batch = api.post("batches/", data={"flow": "get_longest_tickets"}, files=table).json()["id"]
    api.post(f"batches/{batch}/start/")
    eventually(lambda: api.get(f"batches/{batch}/").json()["status"] == "finished")


def main(version):
    folder, model, helpdesk = Path(__file__).parent / version, ScriptedModel(), Helpdesk()
    lasting = {"CUGA_LIMITS__QUESTION_HOURS": "1000000", "DATABASE_URL": ""}
    with tempfile.TemporaryDirectory() as home:
        product = Product(Path(home), model.environment | lasting, {"helpdesk": helpdesk.document_url})
        try:
            use(product.start().api("admin"), model)
        finally:
            product.stop()
        shutil.copytree(
            f"{home}/cuga_workspace/saved_flows", folder / "saved_flows", ignore=shutil.ignore_patterns(".*")
        )
        with closing(sqlite3.connect(f"{home}/.cuga/cuga.sqlite3")) as database:
            database.execute(f"VACUUM INTO '{home}/whole.sqlite3'")
        (folder / "cuga.sqlite3.gz").write_bytes(gzip.compress(Path(home, "whole.sqlite3").read_bytes(), mtime=0))


if __name__ == "__main__":
    main(sys.argv[1])
