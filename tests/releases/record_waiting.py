"""Leave a run waiting at each kind of question, for later releases to resume.

python -m tests.releases.record_waiting VERSION [THAT RELEASE'S CUGA COMMAND]
"""

import gzip
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import httpx2

from tests.support.helpdesk import Helpdesk
from tests.support.loopback import HANG_UP, Response
from tests.support.product import Product, eventually
from tests.support.scripted_model import ScriptedModel, block

LASTING = {"CUGA_LIMITS__QUESTION_HOURS": "1000000", "CUGA_SECRET_KEY": "recorded", "DATABASE_URL": ""}
STAGED = {
    "CUGA_ADVANCED_FEATURES__LITE_MODE": "false",
    "CUGA_ADVANCED_FEATURES__API_PLANNER_HITL": "true",
    "CUGA_ADVANCED_FEATURES__SHORTLISTING_TOOL_THRESHOLD": "1",
    "CUGA_FEATURES__CUGA_MODE": "accurate",
}
COMMENT = "helpdesk_add_comment(ticket_id={}, text={!r})"
COUNT = "result = len(helpdesk_list_tickets(priority={!r}))"
CHECK = "helpdesk_add_comment({0}, 'Checking')\nresult = helpdesk_get_ticket({0})['hours']"
CLOSE = "title = helpdesk_get_ticket({0})['title']\nhelpdesk_add_comment({0}, title)\n"
CLOSE += "result = helpdesk_update_ticket({0}, priority='low')['id']"


class Recorder:
    def __init__(self, api, model, helpdesk):
        self.api, self.model, self.helpdesk = api, model, helpdesk

    def post(self, path, **body):
        return self.api.post(path, json={**body, "wait": 60}).raise_for_status().json()

    def ask(self, task, *programs, **options):
        if programs:
            self.model.codes(task, *programs)
        return self.post("runs/", task=task, **options)

    def teach(self, programs):
        for task, code in programs.items():
            self.model.codes(task, code)
        first, *others = programs
        return self.post(f"runs/{self.ask(first, approve_writes=True)['id']}/save/", examples=others)["flow"]

    def approve(self, run):
        return self.post(f"runs/{run['id']}/answer/", approve=True)

    def in_the_agent(self):
        first = COMMENT.format(1001, "one")
        second = f"Counter([1])\n{first}\nresult = {COMMENT.format(1002, 'two')}['text']"
        task = "annotate tickets 1001 and 1002"
        self.model.says(task, "Gladly.", block(f"{first}['nope']"), f"Mended:\n{block(second)}\nThat is all.")
        self.approve(self.ask(task))
        asking = "result = helpdesk_get_ticket(int(ask_user('Which one?')))['title']"
        self.ask("show a ticket", "result = 7", "print(helpdesk_list_tickets(assignee='x'))", asking)
        self.helpdesk.after = lambda request: HANG_UP
        self.ask("ping ticket 1004", f"{COMMENT.format(1004, 'ping')}\nresult = 'sent'", approve_writes=True)
        self.helpdesk.after = lambda request: None

    def in_flows(self):
        counted = self.ask("count the low tickets", COUNT.format("low"))
        other = self.ask("name ticket 1005", "result = helpdesk_get_ticket(1005)['title']")
        self.post(f"runs/{other['id']}/save/")
        self.teach({f"count the {level} tickets": COUNT.format(level) for level in ("high", "urgent")})
        self.model.codes("count the high tickets", "result = 3", COUNT.format("high"))
        self.post(f"runs/{counted['id']}/save/", examples=["count the high tickets", "count the urgent tickets"])
        self.ask("the urgent tickets, count them")

    def in_a_batch(self):
        flow = self.teach({f"close ticket {id}": CLOSE.format(id) for id in (1001, 1002)})
        self.ask("close ticket 1009")
        faults = {"/tickets/1010": Response({"detail": "Locked"}, 400), "/tickets/1011": HANG_UP}
        self.helpdesk.before = lambda request: request.method == "PATCH" and faults.get(request.path)
        name = self.api.get(f"flows/{flow}/").json()["parameters"][0]["name"]
        table = {"file": ("ids.csv", f"{name}\n1010\n1011\n".encode())}
        batch = f"batches/{self.api.post('batches/', data={'flow': flow}, files=table).json()['id']}/"
        self.api.post(f"{batch}start/")
        eventually(lambda: self.api.get(f"runs/?status=waiting&flow={flow}").json()["count"] == 2)
        self.api.post(f"{batch}stop/").raise_for_status()
        self.helpdesk.before = lambda request: None

    def after_drift(self):
        self.teach({f"check ticket {id}": CHECK.format(id) for id in (1001, 1002)})
        self.teach({f"time ticket {id}": f"result = helpdesk_get_ticket({id})['hours']" for id in (1001, 1002)})
        self.helpdesk.renamed = {"hours": "effort"}
        self.ask("time ticket 1003", "result = helpdesk_get_ticket(1003)['effort']")
        eventually(lambda: self.api.get("runs/?status=waiting&search=Repair").json()["count"])
        takeover = f"{COMMENT.format(1006, 'Checking')}\nresult = {COMMENT.format(1006, 'Checked')}['text']"
        self.approve(self.ask("check ticket 1006", takeover))

    def in_stages(self):
        self.ask("add up the tickets", "result = len(helpdesk_list_tickets())")
        self.approve(self.ask("greet on ticket 1007", f"result = {COMMENT.format(1007, 'hello')}['text']"))


def main(version, *program):
    model, helpdesk = ScriptedModel(), Helpdesk()
    default = [Recorder.in_the_agent, Recorder.in_flows, Recorder.in_a_batch, Recorder.after_drift]
    with tempfile.TemporaryDirectory() as home:
        for settings, parts in [({}, default), (STAGED, [Recorder.in_stages])]:
            product = Product(Path(home), model.environment | LASTING | settings, {"helpdesk": helpdesk.document_url})
            product.program = program or product.program
            try:
                httpx2.get(product.start().sign_in_link)
                for part in parts:
                    part(Recorder(product.api("admin"), model, helpdesk))
            finally:
                product.stop()
        with closing(sqlite3.connect(f"{home}/.cuga/cuga.sqlite3", isolation_level=None)) as database:
            database.execute("UPDATE django_session SET expire_date = '2200-01-01 00:00:00'")
            database.execute(f"VACUUM INTO '{home}/whole.sqlite3'")
        packed = gzip.compress(Path(home, "whole.sqlite3").read_bytes(), mtime=0)
        (Path(__file__).parent / version / "waiting.sqlite3.gz").write_bytes(packed)


if __name__ == "__main__":
    main(*sys.argv[1:])
