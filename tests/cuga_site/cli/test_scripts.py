"""What scripts do with the `cuga` command."""

import json
import os
import sys

import pytest
from click.testing import CliRunner

from cuga_site.cli.batch import batch
from cuga_site.cli.notices import notices
from cuga_site.cli.run import run
from cuga_site.cli.triggers import triggers
from cuga_site.triggers.models import Trigger
from tests.cuga_site.browsing import look_up_flow
from tests.support.triggers import deliver, note_flow


@pytest.fixture
def cuga(owner, helpdesk, model, monkeypatch):
    monkeypatch.setattr(os, "_exit", sys.exit)
    monkeypatch.setattr("logging.shutdown", lambda: None)
    return lambda command, *words, **options: CliRunner().invoke(command, [*words, "--user", "owner"], **options)


def test_a_flow_runs_by_name_or_from_standard_input_and_starts_no_other_server(cuga, owner, home, serve, tmp_path):
    look_up_flow(owner)
    other = serve(lambda request: {})
    with (home / "mcp_servers.yaml").open("a") as servers:
        servers.write(f"  - other:\n      url: {other.url}/openapi.json\n")
    assert cuga(run, "--flow", "look_up", "--arg", "ticket_id=1003").stdout == "Ticket 3\n"
    assert cuga(run, "-", input="\ufefflook up ticket 1004\r\n").stdout == "Ticket 4\n"
    assert not other.requests
    assert "whole number" in str(cuga(run, "--flow", "look_up", "--arg", "ticket_id:=[1]").exception)
    assert [cuga(run, *words).exit_code for words in (["x", "--arg", "a=1"], ["--flow", "look_up", "--arg", "a"])] == [
        2,
        2,
    ]
    (table := tmp_path / "ids.csv").write_text("ticket_id\n1001\n")
    unasked = cuga(batch, "look_up", str(table))
    assert unasked.exit_code == 0 and "writes" not in unasked.stderr


def test_triggers_and_notices_are_managed_from_the_command_line(cuga, owner, helpdesk, configure, serve):
    note_flow(owner)
    made = json.loads(
        cuga(triggers, "add", "note", "--webhook", "--arg", "text=hi", "--from-payload", "ticket_id=id").stdout
    )
    trigger = Trigger.objects.get(pk=made["id"])
    assert made["url"].endswith(trigger.path) and not made["approve_writes"]
    assert "helpdesk_add_comment" in cuga(triggers, "try", made["id"], "-", input='{"id": 1001}').stderr
    assert cuga(triggers, "change", made["id"], "--max-writes", "0").exit_code == 2
    cuga(triggers, "change", made["id"], "--approve-writes", "--notify", "always")
    deliver(trigger, {"id": 1002})
    assert len(helpdesk.writes) == 1 and "succeeded" in cuga(triggers, "events", made["id"]).stdout
    cuga(triggers, "pause", made["id"])
    assert "paused by hand" in cuga(triggers, "list").stdout
    cuga(triggers, "delete", made["id"])
    assert cuga(triggers, "list", "--json").stdout == "[]\n"

    assert "has a result" in cuga(notices, "list").stdout
    cuga(notices, "read")
    assert cuga(notices, "list").stdout == ""
    hook = serve(lambda request: {})
    configure(notices={"channels": {"hook": hook.url.replace("http", "json")}})
    cuga(notices, "test", cuga(notices, "add", "hook").stdout.strip())
    assert "test" in hook.requests[0].json["title"]
