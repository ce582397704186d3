"""Fixtures that all tests share. Users: an owner, a teammate who shares a group with them, and an outsider."""

import contextlib
import gc
import os
import shutil

import hypothesis
import pytest
from django.contrib.auth.models import Group, User
from django.db import connection
from filelock import FileLock
from rest_framework.test import APIClient

from agent import background
from agent.config import Config
from cuga_site.accounts.tokens import issue_token
from cuga_site.runs.answer import answer_question
from cuga_site.runs.start import start_task
from tests.support import permissions
from tests.support.helpdesk import Helpdesk
from tests.support.loopback import Loopback
from tests.support.product import Product, own_database
from tests.support.scripted_model import ScriptedModel

pytest_plugins = ["tests.support.teaching"]

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
hypothesis.settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # as the `cuga` command does
    gc.set_threshold(20_000)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """A failure shows the end of its server's log, where the cause of a 500 is."""
    report = yield
    for used in getattr(item, "funcargs", {}).values() if report.failed else ():
        if isinstance(used, Product) and used.log_path.exists():
            report.sections.append((used.log_path.name, used.log[-6000:]))
    return report


@pytest.fixture(scope="session")
def django_db_keepdb(request):
    """On SQLite the tests' database begins as a copy of the migrated one."""
    for file in request.getfixturevalue("migrated_sqlite") if connection.vendor == "sqlite" else ():
        shutil.copy(file, connection.settings_dict["TEST"]["NAME"] + file.name.removeprefix("cuga.sqlite3"))
    return connection.vendor == "sqlite"


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    permissions.make_only_on_demand()
    yield
    if connection.vendor == "postgresql":  # worker threads keep their connections, which would block the drop
        with django_db_blocker.unblock(), connection.cursor() as cursor:
            others = "datname = current_database() AND pid <> pg_backend_pid()"
            cursor.execute(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")


@pytest.fixture(autouse=True)
def home(settings, tmp_path):
    settings.CUGA_HOME = tmp_path / "home"
    settings.CUGA_STATE = settings.CUGA_HOME / ".cuga"
    settings.CUGA_EXTRA_SERVERS = {}
    settings.CUGA_STATE.mkdir(parents=True)
    (settings.CUGA_HOME / "cuga_workspace").mkdir()
    return settings.CUGA_HOME


@pytest.fixture
def configure(settings):
    """configure(limits={"turns": 2}) changes settings for one test."""

    def change(**sections):
        current = settings.CUGA.model_dump()
        settings.CUGA = Config.model_validate({name: current[name] | sections.get(name, {}) for name in current})

    return change


@pytest.fixture
def team(transactional_db, home):
    yield Group.objects.create(name="team")
    background.drain()


@pytest.fixture
def owner(team):
    user = User.objects.create_user("owner", "owner@example.com", first_name="Olive", last_name="Owner")
    user.groups.add(team)
    return user


@pytest.fixture
def teammate(team):
    user = User.objects.create_user("teammate", "teammate@example.com")
    user.groups.add(team)
    return user


@pytest.fixture
def outsider(team):
    return User.objects.create_user("outsider", "outsider@example.com")


@pytest.fixture
def api():
    """api(user) is an in-process REST client. `wait` needs the real server: use `settled`, or `product`."""

    def client_for(user):
        client = APIClient()
        client.default_format = "json"
        client.credentials(HTTP_AUTHORIZATION=f"Bearer {issue_token(user, 'test')}")
        return client

    return client_for


@pytest.fixture
def serve():
    """serve(respond) starts a loopback server for one test."""
    with contextlib.ExitStack() as servers:
        yield lambda respond: servers.enter_context(contextlib.closing(Loopback(respond)))


@pytest.fixture
def model(monkeypatch):
    with contextlib.closing(ScriptedModel()) as scripted:
        for name, value in scripted.environment.items():
            monkeypatch.setenv(name, value)
        yield scripted


@pytest.fixture
def helpdesk(home):
    with contextlib.closing(Helpdesk()) as service:
        (home / "mcp_servers.yaml").write_text(f"services:\n  - helpdesk:\n      url: {service.document_url}\n")
        yield service


@pytest.fixture
def settled():
    """settled(run) is the run once all background work is done."""

    def wait_for(run):
        background.drain()
        run.refresh_from_db()
        return run

    return wait_for


@pytest.fixture
def ask(owner, model, settled):
    """ask(task) sends a task as the owner, and returns the run once it has ended or waits."""
    return lambda task, user=owner, **options: settled(start_task(user, task, **options))


@pytest.fixture
def reply(settled):
    """reply(run, approve=True) answers a waiting run, and returns it once it has ended or waits again."""

    def answer(run, **given):
        answer_question(run, given)
        return settled(run)

    return answer


@pytest.fixture(scope="session")
def migrated_sqlite(tmp_path_factory):
    """Copying it saves a test the migrations. Of parallel workers, the first makes it for all."""
    own = tmp_path_factory.getbasetemp()
    home = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "migrated"
    with FileLock(f"{home}.lock"):
        if not home.exists():
            home.mkdir()
            Product(home, {"DATABASE_URL": ""}).command("tools", check=True)
    return list((home / ".cuga").glob("cuga.sqlite3*"))


@pytest.fixture(scope="session")
def install(migrated_sqlite):
    """`with install(home)` gives the `cuga` command in that home, with a database of its own. It is not started."""

    @contextlib.contextmanager
    def installed(home, environment=None, services=None):
        with own_database() as database:
            (home / ".cuga").mkdir(exist_ok=True)
            for file in () if database else migrated_sqlite:
                shutil.copy(file, home / ".cuga")
            product = Product(home, database | (environment or {}), services)
            try:
                yield product
            finally:
                product.stop()

    return installed


@pytest.fixture
def product(home, model, install):
    """The `cuga` command in this test's home, with the scripted model."""
    with install(home) as installed:
        yield installed
