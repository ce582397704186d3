"""The container files are linted. No test builds or runs them."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from cuga_site.home.settings_file import read_configuration
from tests.peers.programs import needs

pytestmark = pytest.mark.peers

ROOT = Path(__file__).parents[2]


def compose(**given):
    words = ["docker-compose", "--env-file", os.devnull, "config", "--format", "json"]
    return subprocess.run(words, cwd=ROOT, env={"PATH": os.environ["PATH"], **given}, capture_output=True, text=True)


def test_the_linter_finds_nothing_in_the_dockerfile():
    needs("dockerfile-utils")
    linted = subprocess.run(["dockerfile-utils", "lint"], cwd=ROOT, capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")


def test_the_compose_file_is_valid_and_has_no_default_password(home):
    needs("docker-compose")
    model = {"OPENAI_BASE_URL": "https://model.example/v1"}
    assert "POSTGRES_PASSWORD" in compose(**model).stderr
    services = json.loads(compose(POSTGRES_PASSWORD="chosen", **model).stdout)["services"]
    assert read_configuration(home, services["worker"]["environment"]).config.server.log_format == "json"
    assert services["worker"]["volumes"] == services["web"]["volumes"]
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", ())} == {"127.0.0.1"}
