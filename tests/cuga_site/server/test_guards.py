"""Limits on guesses, requests and open runs, and the settings behind TLS."""

import os
import subprocess
import sys

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from agent.background import Queue
from agent.models import Run
from cuga_site.runs.cancel import cancel_run
from cuga_site.server import rate_limits
from tests.cuga_site.browsing import post, visit


@pytest.fixture(autouse=True)
def fresh_counts(monkeypatch):
    monkeypatch.setattr(rate_limits, "_buckets", {})
    monkeypatch.setattr(rate_limits, "_room", {})


def test_one_users_flood_is_refused_and_costs_no_one_else(api, owner, teammate, configure):
    configure(limits={"requests_per_second": 0.001})
    first, second = (api(owner).get("/api/v1/runs/") for _ in range(2))
    assert (first.status_code, second.status_code, second["Retry-After"]) == (200, 429, "1")
    assert "limits.requests_per_second" in post(visit(owner), "/chat/begin/", task="x").json()["detail"]
    assert api(teammate).get("/api/v1/runs/").status_code == 200


def test_open_runs_are_capped_for_each_user_and_batches_do_not_count(
    api, ask, owner, teammate, model, helpdesk, configure
):
    configure(limits={"open_runs": 2})
    model.codes("comment on 1001", "result = helpdesk_add_comment(1001, 'hi')")
    Run.objects.create(owner=owner, task="a row", queue=Queue.BATCH, due_at=timezone.now())
    first, _ = ask("comment on 1001"), ask("comment on 1001")
    refused = api(owner).post("/api/v1/runs/", {"task": "comment on 1001"})
    assert refused.status_code == 429 and "limits.open_runs" in refused.json()["detail"]
    assert ask("comment on 1001", teammate).status == "waiting"
    cancel_run(first)
    assert ask("comment on 1001").status == "waiting"


def test_the_defaults_admit_heavy_use_at_one_query_in_twenty(owner):
    Run.objects.bulk_create(Run(owner=owner, task="open", due_at=timezone.now()) for _ in range(200))
    with CaptureQueriesContext(connection) as made:
        for _ in range(400):
            rate_limits.admit_request(owner)
            rate_limits.admit_run(owner)
    assert len(made) == 20


def test_behind_tls_djangos_deployment_checks_pass(settings, home):
    environment = {"CUGA_HOME": str(home), "CUGA_SERVER__PUBLIC_URL": "https://cuga.example.com"}
    words = [
        sys.executable,
        "-m",
        "django",
        "check",
        "--deploy",
        "--fail-level=WARNING",
        "--settings=cuga_site.settings",
    ]
    checked = subprocess.run(words, env=os.environ | environment, capture_output=True, text=True)
    assert checked.returncode == 0 and "no issues" in checked.stdout, checked.stderr
