from concurrent.futures import ThreadPoolExecutor

from django.db import connection

from agent.models import Run
from agent.models.prepared_queries import prepared


@prepared
def runs_of(owner_id, task, pk):
    return Run.objects.filter(pk=pk, task=task, owner=owner_id, status="queued").select_related("owner")


def test_each_call_and_thread_gets_its_own_rows_with_their_types(owner, outsider):
    stored = [Run.objects.create(owner=user, task=f"'%s {user}", result={"a": 1}) for user in (owner, outsider)]

    def look(run):
        [found] = runs_of(run.owner_id, run.task, run.pk)
        connection.close()
        return found.pk, found.owner.username, found.result, found.instant

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(look, stored * 8)) == [(r.pk, r.owner.username, {"a": 1}, r.instant) for r in stored] * 8
    assert runs_of(outsider.pk, stored[0].task, stored[0].pk) == []
