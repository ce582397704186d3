import pytest
from drf_spectacular.drainage import GENERATOR_STATS
from drf_spectacular.generators import SchemaGenerator

from memory import api as routes
from memory import namespaces
from tests.memory.backends.suite import ADVICE, TASK, TRIGGER, mended_run, told
from tests.support.permissions import grant

GUIDELINES, NAMESPACES, TRAJECTORIES = (f"/api/v1/{kind}/" for kind in ("guidelines", "namespaces", "trajectories"))


@pytest.fixture
def operator(teammate):
    grant(teammate, "change_guideline")
    return teammate


def test_another_users_memory_is_not_found(api, owner, outsider, teach):
    guideline, trajectory = teach(ADVICE, TRIGGER, namespaces.named(owner, "bot", create=True)), mended_run(owner)
    client = api(outsider)
    for path in (f"{GUIDELINES}{guideline.pk}/", f"{TRAJECTORIES}{trajectory.pk}/", f"{NAMESPACES}bot/"):
        assert (client.get(path).status_code, client.delete(path).status_code) == (404, 404)
    assert client.post(f"{GUIDELINES}search/", {"task": TASK, "namespace": "bot"}).status_code == 404
    assert (client.get(GUIDELINES).data["count"], client.get(TRAJECTORIES).data["count"]) == (0, 0)


def test_a_shared_namespace_changes_only_through_an_operator(api, owner, operator):
    shared = {"name": "all", "shared": True}
    assert [api(user).post(NAMESPACES, shared).status_code for user in (owner, operator, operator)] == [403, 201, 409]
    proposal = api(owner).post(GUIDELINES, {"content": ADVICE, "trigger": TRIGGER, "namespace": "all"}).data
    assert (proposal["status"], told(owner)) == ("pending", [])
    path = f"{GUIDELINES}{proposal['id']}/"
    assert [api(user).patch(path, {"status": "active"}).status_code for user in (owner, operator)] == [404, 200]
    assert told(owner) == [ADVICE]
    refused = [
        api(owner).delete(path),
        api(owner).delete(f"{NAMESPACES}all/"),
        api(owner).post(TRAJECTORIES, {"namespace": "all"}),
    ]
    assert [response.status_code for response in refused] == [403, 403, 403]


def test_a_duplicate_answers_with_the_guideline_that_it_supports(api, owner):
    first, second = (api(owner).post(GUIDELINES, {"content": text}) for text in (ADVICE, f" {ADVICE[:-1]}"))
    assert (first.status_code, second.status_code, second.data["id"], second.data["support"]) == (
        201,
        200,
        first.data["id"],
        2,
    )


def test_a_reported_run_measures_what_it_was_told(api, owner, teach):
    guideline, client = teach(ADVICE, TRIGGER), api(owner)
    path = f"{TRAJECTORIES}{client.post(TRAJECTORIES, {'task': TASK, 'recalled': [guideline.pk]}).data['id']}/"
    assert [client.post(f"{path}end/", {"outcome": "succeeded"}).status_code for _ in range(2)] == [200, 409]
    assert client.get(f"{GUIDELINES}{guideline.pk}/").data["successes"] == 1
    client.post(f"{path}rate/", {"rating": "down"})
    assert client.get(f"{GUIDELINES}{guideline.pk}/").data["failures"] == 1


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        (GUIDELINES, {"content": " "}, "content"),
        (GUIDELINES, {"content": "x" * 1001}, "1000 characters"),
        (GUIDELINES, {"content": "x", "stage": "later"}, "stage"),
        (NAMESPACES, {"name": "a/b"}, "name"),
        (TRAJECTORIES, {"messages": [{"content": "x"}]}, "`role`"),
    ],
)
def test_bad_input_is_refused_with_its_cause(api, owner, path, body, cause):
    response = api(owner).post(path, body)
    assert response.status_code == 400 and cause in response.data["detail"]


def test_broken_text_in_a_message_can_be_read_back(api, owner):
    body = r'{"messages": [{"role": "user", "content": "a\u0000\ud800"}]}'
    made = api(owner).post(TRAJECTORIES, body, content_type="application/json").data
    assert api(owner).get(f"{TRAJECTORIES}{made['id']}/").json()["messages"][0]["content"] == "a\ufffd\ufffd"


def test_the_routes_are_described_without_a_warning():
    GENERATOR_STATS.reset()
    described = SchemaGenerator(patterns=routes.urlpatterns).get_schema(public=True)
    assert "/trajectories/{id}/end/" in described["paths"] and not GENERATOR_STATS
