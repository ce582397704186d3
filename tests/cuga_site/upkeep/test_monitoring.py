import io
import json
import logging

from django.test import Client
from prometheus_client.parser import text_string_to_metric_families

from agent.logs import JsonLines
from tests.support.loopback import HANG_UP


def test_metrics_need_a_staff_token(api, owner):
    assert Client().get("/metrics").status_code == 401
    assert api(owner).get("/metrics").status_code == 403


def test_metrics_count_runs_flows_and_unknown_outcomes(api, owner, commenting, ask, helpdesk):
    ask('comment "fine" on ticket 1003', approve_writes=True)
    helpdesk.after = lambda request: HANG_UP
    ask('comment "lost" on ticket 1004', approve_writes=True)
    owner.is_staff = True
    owner.save()
    text = api(owner).get("/metrics", HTTP_ACCEPT="text/plain;version=0.0.4").content.decode()
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    figures = {(sample.name, *sample.labels.values()): sample.value for sample in samples}
    expected = {
        ("cuga_open_runs", "replay", "waiting"): 1,
        ("cuga_open_runs", "agent", "queued"): 0,
        ("cuga_unknown_outcomes",): 1,
        ("cuga_recent_runs", "replay", "succeeded"): 1,
        ("cuga_recent_model_calls",): 3,
        ("cuga_recent_run_seconds_bucket", "+Inf", "replay"): 1,
        ("cuga_flows",): 1,
        ("cuga_queues_up",): 1,
    }
    assert {key: figures[key] for key in expected} == expected


def test_a_json_log_line_is_one_line_and_names_its_run(longest, ask):
    handler, log = logging.StreamHandler(written := io.StringIO()), logging.getLogger("flows")
    handler.setFormatter(JsonLines())
    log.addHandler(handler)
    try:
        run = ask("get the longest 3 tickets")
        log.error('two\n"lines"', exc_info=ValueError("why"))
    finally:
        log.removeHandler(handler)
    *_, replayed, failed = map(json.loads, written.getvalue().splitlines())
    assert (replayed["run"], replayed["level"]) == (str(run.pk), "INFO")
    assert (failed["run"], failed["message"], failed["exception"]) == (None, 'two\n"lines"', "ValueError: why")
