"""Deleting something while another thread still adds to it, as learning, indexing and a second tab do."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest
from django.contrib import admin
from django.contrib.auth.models import User
from django.db import DatabaseError, connection, transaction
from django.db.models.signals import post_init

from agent.admin.base import BaseAdmin
from agent.models import Conversation, Run, Step
from agent.models.deletion import DELETED_MEANWHILE, delete_row
from cuga_site.server.outages import COLLIDED
from flows.models import Allowance, FlowVersion, SavedFlow
from memory.models import Embedding, Guideline, Namespace, Trajectory, Use
from memory.recall import uses

CHANCE_SECONDS = 0.1
postgresql_only = pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has one writer at a time.")


@contextmanager
def meanwhile(statement, work):
    """Another thread does `work` just before this one's first such statement. It may have to wait, and may lose."""
    started = []

    def other():
        with suppress(DatabaseError):
            work()
        connection.close()

    def before(execute, sql, *rest):
        if sql.startswith(statement) and not started:
            started.append(threading.Thread(target=other))
            started[0].start()
            started[0].join(CHANCE_SECONDS)
        return execute(sql, *rest)

    with connection.execute_wrapper(before):
        yield
    started[0].join()


@contextmanager
def deleted_once_read(row):
    def delete(**_):
        post_init.disconnect(delete, type(row))
        with ThreadPoolExecutor(1) as pool:
            pool.submit(lambda: (delete_row(row), connection.close())).result()

    post_init.connect(delete, type(row))
    yield
    assert not post_init.disconnect(delete, type(row)), "nothing read it"


def deleting(row):
    last_unlocked = row.versions.get() if isinstance(row, SavedFlow) else row
    return f'DELETE FROM "{last_unlocked._meta.db_table}"'


@pytest.fixture
def namespace(owner):
    return Namespace.objects.create(owner=owner, name="bot")


@pytest.fixture
def guideline(namespace):
    return Guideline.objects.create(namespace=namespace, content="Write states in upper case.")


@pytest.fixture
def growing(owner, namespace, guideline):
    """For each kind: a row, its REST path, and something that adds to it."""
    trajectory = Trajectory.objects.create(namespace=namespace)
    chat = Conversation.objects.create(owner=owner, title="parcels")
    run = Run.objects.create(owner=owner, task="list them", status=Run.Status.SUCCEEDED)
    flow = SavedFlow.objects.create(owner=owner, name="parcels")
    version = FlowVersion.objects.create(flow=flow, number=1, patterns=["list them"])
    SavedFlow.objects.update(current=version)
    return {
        "namespace": (namespace, "namespaces/bot/", lambda: Trajectory.objects.create(namespace=namespace)),
        "guideline": (guideline, f"guidelines/{guideline.pk}/", lambda: Use.objects.create(guideline=guideline)),
        "trajectory": (trajectory, f"trajectories/{trajectory.pk}/", lambda: guideline.sources.add(trajectory)),
        "chat": (chat, f"conversations/{chat.pk}/", lambda: Run.objects.filter(pk=run.pk).update(conversation=chat)),
        "flow": (flow, "flows/parcels/", lambda: Allowance.objects.create(user=owner, version=version)),
        "run": (run, None, lambda: Step.objects.create(run=run, number=1)),
        "user": (owner, None, lambda: Conversation.objects.create(owner=owner, title="more")),
    }


@pytest.mark.parametrize("kind", ["namespace", "guideline", "trajectory", "chat", "flow"])
def test_rest_deletes_what_is_being_added_to(api, owner, growing, kind):
    row, path, add = growing[kind]
    with meanwhile(deleting(row), add):
        assert api(owner).delete(f"/api/v1/{path}").status_code == 204
    assert not type(row).objects.filter(pk=row.pk).exists()


@pytest.mark.parametrize("from_list", [False, True])
@pytest.mark.parametrize("kind", ["namespace", "guideline", "trajectory", "flow", "run", "user"])
def test_the_admin_deletes_what_is_being_added_to(client, growing, kind, from_list):
    row, _, add = growing[kind]
    client.force_login(User.objects.create_superuser("operator"))
    listing = f"/admin/{row._meta.app_label}/{row._meta.model_name}/"
    chosen = {"post": "yes", "action": "delete_selected", "_selected_action": row.pk}
    with meanwhile(deleting(row), add):
        assert client.post(listing if from_list else f"{listing}{row.pk}/delete/", chosen).status_code == 302
    assert not type(row).objects.filter(pk=row.pk).exists()


def test_each_of_our_admin_pages_deletes_that_way():
    ours = [page for page in admin.site._registry.values() if not type(page).__module__.startswith("django.")]
    assert [page for page in ours if not isinstance(page, BaseAdmin)] == []


@postgresql_only
@pytest.mark.parametrize("longer_wait", ["other", "deletion"])
def test_a_deletion_outlasts_a_deadlock(api, owner, namespace, guideline, longer_wait):
    """Each comes to wait for the other's lock, and PostgreSQL ends the one that has waited longer."""
    holding, go = threading.Event(), threading.Event()

    def add_a_vector():
        with suppress(DatabaseError), transaction.atomic():
            Guideline.objects.select_for_update().get(pk=guideline.pk)
            Embedding.objects.create(guideline=guideline, namespace=namespace, model="any", vector=[1.0])
            holding.set()
            go.wait(30)
        connection.close()

    def finish():
        threading.Event().wait(3 * CHANCE_SECONDS if longer_wait == "deletion" else 0)
        go.set()

    with ThreadPoolExecutor(1) as pool:
        pool.submit(add_a_vector)
        holding.wait(30)
        with meanwhile(deleting(guideline), finish):
            assert api(owner).delete("/api/v1/namespaces/bot/").status_code == 204
    assert not Guideline.objects.exists() and not Embedding.objects.exists()


@postgresql_only
def test_a_deletion_that_deadlocks_each_time_says_so_and_deletes_nothing(api, owner, namespace, guideline):
    def deadlock(execute, sql, params, *rest):
        if sql.startswith(deleting(namespace)):
            sql, params = "DO $$ BEGIN RAISE deadlock_detected; END $$", None
        return execute(sql, params, *rest)

    with connection.execute_wrapper(deadlock):
        response = api(owner).delete("/api/v1/namespaces/bot/")
    assert (response.status_code, response.json()["detail"], Guideline.objects.count()) == (503, COLLIDED, 1)


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("post", "trajectories/", {"task": "list them", "namespace": "bot"}),
        ("post", "guidelines/", {"content": "Use upper case.", "namespace": "bot"}),
        ("patch", "namespaces/bot/", {"description": "The night shift's."}),
    ],
)
def test_changing_what_has_just_been_deleted_is_a_conflict(api, owner, namespace, method, path, body):
    with deleted_once_read(namespace):
        response = getattr(api(owner), method)(f"/api/v1/{path}", body)
    assert (response.status_code, response.json()["detail"]) == (409, DELETED_MEANWHILE)


def test_an_edit_does_not_bring_back_a_deleted_guideline(api, owner, guideline):
    with deleted_once_read(guideline):
        assert api(owner).patch(f"/api/v1/guidelines/{guideline.pk}/", {"pinned": True}).status_code == 409
    assert not Guideline.objects.exists()


def test_verifying_a_flow_that_has_just_been_deleted_is_a_conflict(api, owner, longest):
    with deleted_once_read(longest):
        response = api(owner).post(f"/api/v1/flows/{longest.name}/verify/")
    assert (response.status_code, "was deleted" in response.json()["detail"]) == (409, True)


def test_rating_what_has_just_been_deleted_is_a_conflict(api, owner, namespace):
    trajectory = Trajectory.objects.create(namespace=namespace)
    with deleted_once_read(trajectory):
        response = api(owner).post(f"/api/v1/trajectories/{trajectory.pk}/rate/", {"rating": "up"})
    assert (response.status_code, response.json()["detail"]) == (409, DELETED_MEANWHILE)


def test_a_row_that_never_was_there_shows_as_a_bug(api, owner, guideline, monkeypatch):
    monkeypatch.setattr(uses, "with_record", lambda rows: Run.objects.get(task="no such task"))
    with pytest.raises(Run.DoesNotExist):
        api(owner).get("/api/v1/guidelines/")
