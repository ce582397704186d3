import json

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from memory import namespaces, trajectories
from memory.models import Guideline
from tests.memory.backends.suite import ADVICE, TRIGGER, mended_run, told
from tests.support.permissions import grant

GUIDELINES, TRAJECTORIES, NAMESPACES = (f"/admin/memory/{kind}/" for kind in ("guideline", "trajectory", "namespace"))


@pytest.fixture
def operator(client, team):
    client.force_login(User.objects.create_superuser("operator"))
    return client


def act(client, action, *rows):
    return client.post(GUIDELINES, {"action": action, "_selected_action": [row.pk for row in rows]}, follow=True)


def test_an_operator_edits_pins_disables_and_merges(operator, owner, teach):
    first, second = teach("Old words.", "ferns"), teach("Refunds do not count.", "the largest orders")
    form = {"namespace": first.namespace_id, "content": ADVICE, "trigger": TRIGGER, "category": "strategy"}
    operator.post(f"{GUIDELINES}{first.pk}/change/", form | {"status": "active", "tools": "shop_list_orders, other"})
    act(operator, "pin", second)
    assert told(owner) == ["Refunds do not count.", ADVICE]
    act(operator, "disable", second)
    assert told(owner) == [ADVICE]
    assert "two or more" in act(operator, "merge", first).text
    act(operator, "merge", first, second)
    assert list(Guideline.objects.values_list("support", "superseded_by")) == [(1, first.pk), (2, None)]


def test_an_export_imports_and_a_bad_file_says_why(operator, outsider, teach):
    data = b"".join(act(operator, "export", teach(ADVICE, TRIGGER)).streaming_content)
    for content, said in ((data + b"{", "Line 2 is not JSON"), (data, "New guidelines: 1.")):
        form = {"namespace": namespaces.personal(outsider).pk, "file": SimpleUploadedFile("g.jsonl", content)}
        assert said in operator.post(f"{GUIDELINES}import/", form, follow=True).text
    assert told(outsider) == [ADVICE] and json.loads(data)["content"] == ADVICE


def test_a_viewer_changes_nothing(client, owner, teach):
    guideline = teach(ADVICE)
    viewer = User.objects.create_user("viewer", is_staff=True)
    grant(viewer, "view_guideline")
    client.force_login(viewer)
    act(client, "disable", guideline)
    pages = (f"{GUIDELINES}{guideline.pk}/change/", f"{GUIDELINES}import/", TRAJECTORIES, NAMESPACES)
    assert [client.get(page).status_code for page in pages] == [200, 403, 403, 403]
    assert Guideline.objects.get().status == "active"


def test_trajectories_and_guidelines_link_to_each_other(operator, owner, model, catch_up):
    trajectory = mended_run(owner)
    catch_up()
    of_guideline, of_trajectory = (
        f"{GUIDELINES}{Guideline.objects.get().pk}/change/",
        f"{TRAJECTORIES}{trajectory.pk}/change/",
    )
    assert of_trajectory in operator.get(of_guideline).text and of_guideline in operator.get(of_trajectory).text
    assert of_guideline in operator.get(f"{GUIDELINES}?sources={trajectory.pk}").text
    assert of_trajectory in operator.get(f"{TRAJECTORIES}?guidelines={Guideline.objects.get().pk}").text
    assert of_trajectory in operator.get(f"{TRAJECTORIES}?namespace={trajectory.namespace_id}").text


def test_what_a_tool_said_stays_text(operator, owner):
    trajectory = trajectories.begin(namespaces.personal(owner), "", [{"role": "<b>", "content": "<script>x</script>"}])
    page = operator.get(f"{TRAJECTORIES}{trajectory.pk}/change/").text
    assert "&lt;script&gt;x" in page and "<summary>&lt;b&gt;" in page


def test_lists_make_as_many_queries_for_many_rows_as_for_one(operator, owner, teammate, outsider, model, catch_up):
    def queries():
        catch_up()
        with CaptureQueriesContext(connection) as made:
            assert {operator.get(page).status_code for page in (GUIDELINES, TRAJECTORIES, NAMESPACES)} == {200}
        return len(made)

    mended_run(owner)
    few = queries()
    mended_run(teammate), mended_run(outsider)
    assert queries() == few
