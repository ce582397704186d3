import os
import shutil

import pytest

from tests.support.servers import PROGRAMS, Postgres, Valkey


@pytest.fixture(scope="session")
def needs():
    """needs(*programs) skips a test without them, except in CI, where that is a failure."""

    def check(*programs):
        if missing := ", ".join(name for name in programs if not shutil.which(name)):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"not on PATH: {missing} (see .ci/run)")

    return check


@pytest.fixture
def postgres(needs):
    needs(*PROGRAMS)
    with Postgres() as server:
        yield server


@pytest.fixture
def valkey(needs):
    needs(*PROGRAMS)
    with Valkey() as server:
        yield server
