"""`cuga run` and `cuga doctor`."""

import json
import os
import pty
import re
from contextlib import contextmanager
from subprocess import DEVNULL

import pytest
from click.testing import CliRunner

from cuga_site.cli.doctor import doctor
from tests.support.loopback import Response

COMMENT = "comment on 1001"


@contextmanager
def typing(keys):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, keys.encode())
    yield terminal
    os.close(keyboard)
    os.close(terminal)


@pytest.fixture
def run(product, model, helpdesk):
    model.codes(COMMENT, "result = helpdesk_add_comment(1001, 'hi\\x1b[2J')['text']")
    return lambda *words, stdin=DEVNULL: product.command("run", *words, stdin=stdin, timeout=120)


def test_without_a_server_a_write_waits_until_someone_is_at_a_terminal(run, helpdesk):
    waiting = run(COMMENT)
    assert (waiting.returncode, waiting.stdout, helpdesk.writes) == (3, "", [])
    with typing("maybe\ny\n") as terminal:
        resumed = run(*re.search("cuga run (.*)", waiting.stderr)[1].split(), stdin=terminal)
    assert 'helpdesk_add_comment {"ticket_id": 1001' in resumed.stderr
    assert (resumed.returncode, resumed.stdout, len(helpdesk.writes)) == (0, "hi\ufffd[2J\n", 1)


def test_a_declined_run_and_a_failed_one_have_codes_of_their_own(run, model, helpdesk):
    with typing("n\n") as terminal:
        assert run(COMMENT, stdin=terminal).returncode == 4 and not helpdesk.writes
    model.says(COMMENT, Response({"error": {"message": "Wrong key"}}, 401))
    failed = run(COMMENT)
    assert failed.returncode == 1 and "OPENAI_API_KEY" in failed.stderr


def test_beside_a_server_it_prints_json_and_writes_once(run, product, helpdesk):
    product.start()
    done = run(COMMENT, "--json", "--approve-writes")
    assert (done.returncode, json.loads(done.stdout)["result"], len(helpdesk.writes)) == (0, "hi\x1b[2J", 1)


def examined():
    ended = CliRunner().invoke(doctor, ["--json"])
    return ended.exit_code, {found["check"]: (found["state"], found["detail"]) for found in json.loads(ended.stdout)}


def test_the_doctor_says_what_works_and_what_to_fix(team, model, helpdesk, home, configure):
    configure(model={"embeddings": str(home)})
    code, found = examined()
    assert code == 0 and found["tools"] == ("ok", "helpdesk offers 5 tools.")
    assert [check for check, (state, _) in found.items() if state != "ok"] == ["embeddings"]
    assert "model.embeddings" in found["embeddings"][1]

    model.says("", Response({"error": {"message": "Wrong key"}}, 401))
    (home / "mcp_servers.yaml").write_text("services:\n  - crm:\n      url: missing.json\n")
    code, found = examined()
    assert code == 1 and [check for check, (state, _) in found.items() if state == "failed"] == ["model", "tools"]
    assert "OPENAI_API_KEY" in found["model"][1] and "missing.json" in found["tools"][1]
