"""Two web processes and two workers, on PostgreSQL and Valkey."""

import json
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from types import SimpleNamespace

import httpx2
import pytest
from websockets.sync.client import connect

from agent.background import THREADS, Queue
from tests.peers.programs import needs
from tests.support.cluster import Cluster
from tests.support.helpdesk import Helpdesk
from tests.support.product import eventually
from tests.support.scripted_model import ScriptedModel, block, completion
from tests.support.servers import PROGRAMS, Postgres, Valkey

pytestmark = pytest.mark.peers

TITLE = "def {}(ticket_id: int):\n    return helpdesk_get_ticket(ticket_id)['title']"
LEASE = 3


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """All four processes start at the same moment, on an empty database."""
    needs(*PROGRAMS)
    with ExitStack() as started:
        postgres, valkey = started.enter_context(Postgres()), started.enter_context(Valkey())
        model, helpdesk = (started.enter_context(closing(kind())) for kind in (ScriptedModel, Helpdesk))
        environment = {**model.environment, "DATABASE_URL": postgres.url, "REDIS_URL": valkey.url}
        environment |= {"CUGA_SERVER__LEASE_SECONDS": str(LEASE), "CUGA_SERVER__LOG_FORMAT": "json"}
        cluster = Cluster(tmp_path_factory.mktemp("home"), environment, 2, 2, {"helpdesk": helpdesk.document_url})
        started.enter_context(cluster).start("demo", "--sample-memory-data")
        one, two = (web.api("admin") for web in cluster.webs)
        define(one, "title", "title of ticket {}")
        yield SimpleNamespace(
            **vars(cluster), postgres=postgres, valkey=valkey, model=model, helpdesk=helpdesk, one=one, two=two
        )


@pytest.fixture
def gate():
    opened = threading.Event()
    yield opened
    opened.set()


def define(api, name, wording):
    examples = [{"task": wording.format(id), "arguments": {"ticket_id": id}} for id in (1001, 1002)]
    api.post("flows/", json={"name": name, "code": TITLE.format(name), "examples": examples}).raise_for_status()


def send(api, task, wait=60):
    return api.post("runs/", json={"task": task, "wait": wait}).raise_for_status().json()


def ended(api, run):
    return eventually(lambda: (now := api.get(f"runs/{run['id']}/").json())["status"] == "succeeded" and now, 90)


def unfinished(text):
    """A model's reply that breaks off after its first words, and is asked for again."""
    reply = completion(text, finish_reason=None)
    reply.body = reply.body.removesuffix(b"data: [DONE]\n\n")
    reply.headers |= {"Content-Length": len(reply.body) + 1, "Connection": "close"}
    return reply


def count(site, condition):
    return site.postgres.query(f"SELECT count(*) FROM agent_run WHERE {condition}")[0][0]


def test_processes_that_start_together_make_one_admin_and_share_one_demo(site):
    assert site.postgres.query("SELECT username FROM auth_user") == [("admin",)]
    site.model.codes("count the accounts", "result = len(crm_list_accounts())")
    assert [send(api, "count the accounts")["result"] for api in (site.one, site.two)] == [1000, 1000]


def test_a_workers_log_lines_name_their_run(site):
    run = ended(site.one, send(site.one, "title of ticket 1004", wait=0))  # or else the web process does it
    lines = [json.loads(line) for worker in site.workers for line in worker.log.splitlines()]
    assert [line["message"].split(" in ")[0] for line in lines if line["run"] == run["id"]] == ["Replayed title"]


def test_a_flow_changed_in_one_process_is_matched_in_all(site):
    def decision():
        return site.two.post("flows/match/", json={"task": "headline for case 1007"}).json()["decision"]

    file = site.webs[0].home / "cuga_workspace/saved_flows/headline.json"
    assert decision() == "none"
    define(site.one, "headline", "headline for case {}")
    assert decision() == "replay" and file.exists()
    assert {send(site.two, "headline for case 1007")["result"] for _ in range(6)} == {"Ticket 7"}
    site.one.delete("flows/headline/").raise_for_status()
    assert decision() == "none" and not file.exists()


def test_any_web_process_streams_any_run_even_after_valkey_restarted(site, gate):
    browser, (first, second) = httpx2.Client(), site.webs
    eventually(lambda: [browser.get(web.sign_in_link) for web in site.webs] and "sessionid" in browser.cookies)
    browser.get(first.url)
    site.model.codes("say hello", "result = 'hello'")
    form = {"task": "say hello", "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
    chat = browser.post(f"{first.url}/chat/begin/", data=form).json()["go"]
    cookie = {"Cookie": f"sessionid={browser.cookies['sessionid']}"}
    with connect(f"ws{second.url[4:]}{chat}", origin=second.url, additional_headers=cookie) as socket:
        socket.recv(60)
        site.valkey.crash()
        site.valkey.start()
        eventually(lambda: site.valkey.client.pubsub_channels("*conversation*"))
        site.model.says("say goodbye", unfinished("Farewell for now"), lambda _: gate.wait() and block("result = 1"))
        browser.post(f"{first.url}{chat}send/", data={**form, "task": "say goodbye"}).raise_for_status()
        # A draft is in no database, so only the channel layer can have brought it.
        eventually(lambda: "Farewell" in json.loads(socket.recv(60)).get("draft", {}).get("html", ""), 90)
    gate.set()
    eventually(lambda: count(site, "ended_at IS NULL") == 0)


def test_a_run_sent_while_valkey_is_away_is_accepted_and_done_afterwards(site):
    site.valkey.crash()
    try:
        run = send(site.one, "title of ticket 1005", wait=0)
        assert run["status"] == "queued"
        assert "cuga_queues_up 0.0" in site.two.get(f"{site.webs[1].url}/metrics").text
    finally:
        site.valkey.start()
    assert ended(site.two, run)["result"] == "Ticket 5"


def test_a_held_reply_and_a_writes_outcome_outlast_a_restart_of_postgresql(site, gate):
    site.model.codes("leave a remark", "result = helpdesk_add_comment(ticket_id=1001, text='once')['text']")
    site.helpdesk.after = lambda request: not gate.wait()
    with ThreadPoolExecutor() as threads:
        held = threads.submit(
            site.one.post, "runs/", json={"task": "leave a remark", "approve_writes": True, "wait": 90}
        )
        eventually(lambda: site.helpdesk.writes)
        site.postgres.crash()
        try:
            refused = site.two.get("runs/")
            gate.set()
        finally:
            site.postgres.start()
        run = held.result().json()
    assert refused.status_code == 503 and "database is unavailable" in refused.json()["detail"]
    assert (run["status"], run["result"], len(site.helpdesk.writes)) == ("succeeded", "once", 1)


def test_idle_connections_that_were_dropped_fail_no_request(site):
    site.postgres.drop_connections()
    site.valkey.drop_connections()
    assert {send(api, "title of ticket 1006")["result"] for api in (site.one, site.two) * 5} == {"Ticket 6"}


def test_a_worker_goes_on_when_valkey_fails_right_after_handing_it_a_job(site):
    site.valkey.client.execute_command("ACL SETUSER default -zrem")  # the command that would acknowledge a job
    try:
        runs = [send(site.one, "title of ticket 1003", wait=20) for _ in range(len(site.workers) + 1)]
    finally:
        site.valkey.client.execute_command("ACL SETUSER default +zrem")
    assert {run["result"] for run in runs} == {"Ticket 3"}


def test_a_connection_dropped_while_the_model_thinks_costs_no_second_call(site, gate):
    def asked():
        return sum("ponder a while" in prompt for prompt in site.model.prompts)

    site.model.says("ponder a while", lambda _: gate.wait() and block("result = 1"))
    run = send(site.one, "ponder a while", wait=0)
    eventually(asked)
    site.postgres.drop_connections()
    gate.set()
    ended(site.two, run)
    assert count(site, f"id = '{run['id']}' AND recoveries = 0") == 1


def test_a_worker_that_stalled_past_its_lease_makes_no_write_when_it_wakes(site, gate):
    stalling, other = site.workers
    other.stop(signal.SIGTERM)
    program = block("result = helpdesk_add_comment(ticket_id=1002, text='by one worker')['text']")
    site.model.says("remark slowly", lambda _: gate.wait() and program)
    run = site.one.post("runs/", json={"task": "remark slowly", "approve_writes": True}).json()
    eventually(lambda: any("remark slowly" in prompt for prompt in site.model.prompts))
    stalling.process.send_signal(signal.SIGSTOP)
    try:
        gate.set()
        site.valkey.crash()  # a worker may also start before its broker
        with ThreadPoolExecutor() as threads:
            starting = threads.submit(other.start)
            try:
                eventually(lambda: other.process.poll() is None and "Cannot connect" in other.log, 90)
            finally:
                site.valkey.start()
            starting.result()
        ended(site.two, run)
    finally:
        stalling.process.send_signal(signal.SIGCONT)
    eventually(lambda: f"Run {run['id']} was stopped or taken over" in stalling.log)
    assert [body["text"] for _, body in site.helpdesk.writes].count("by one worker") == 1


def test_a_full_agent_queue_holds_up_no_replay_and_does_not_grow(site, gate):
    site.model.says("think it over", lambda _: gate.wait() and block("result = 1"))
    threads, extra = 2 * THREADS[Queue.AGENT], 10
    for _ in range(threads + extra):
        send(site.one, "think it over", wait=0)
    eventually(lambda: count(site, "queue = 'agent' AND status = 'running'") == threads, 120)
    assert send(site.two, "title of ticket 1008")["result"] == "Ticket 8"
    overdue = f"queue = 'agent' AND status = 'queued' AND due_at < now() - interval '{LEASE} seconds'"
    eventually(lambda: count(site, overdue) >= extra / 2)
    assert site.valkey.client.llen("cuga.agent") <= 2 * extra
    gate.set()
    eventually(lambda: count(site, "ended_at IS NULL") == 0, 180)


def test_the_demo_is_taken_over_when_its_process_dies(site):
    site.model.codes("count the contacts", "result = len(crm_list_accounts()) > 0")
    for dying, other in [(site.webs[0], site.two), (site.webs[1], site.one)]:
        dying.stop(signal.SIGKILL)
        try:
            eventually(lambda api=other: send(api, "count the contacts")["result"] is True, 60)
        finally:
            dying.start("demo")


def test_a_stopping_worker_finishes_what_it_can_and_gives_back_the_rest(site, gate):
    for worker in site.workers:
        worker.stop(signal.SIGTERM)
    patient, hasty = site.workers
    site.model.says("take your time", lambda _: gate.wait() and block("result = 'done'"))
    hasty.start("--grace", "0")
    run = send(site.one, "take your time", wait=0)
    eventually(lambda: any("take your time" in prompt for prompt in site.model.prompts))
    hasty.stop(signal.SIGTERM)
    assert count(site, f"id = '{run['id']}' AND status = 'queued' AND recoveries = 0") == 1

    patient.start()
    eventually(lambda: count(site, f"id = '{run['id']}' AND status = 'running'"))
    patient.process.send_signal(signal.SIGTERM)
    eventually(lambda: "Stopping" in patient.log)
    gate.set()
    assert (patient.process.wait(60), hasty.process.returncode) == (0, 0)
    assert site.one.get(f"runs/{run['id']}/").json()["result"] == "done"
    assert "Traceback" not in patient.log + hasty.log
