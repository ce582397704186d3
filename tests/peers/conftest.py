import pytest

from tests.agent.tools.conftest import servers  # noqa: F401
from tests.peers.programs import needs
from tests.support.servers import PROGRAMS, Postgres, Valkey


@pytest.fixture
def postgres():
    needs(*PROGRAMS)
    with Postgres() as server:
        yield server


@pytest.fixture
def valkey():
    needs(*PROGRAMS)
    with Valkey() as server:
        yield server
