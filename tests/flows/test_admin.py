import html
import json
import re

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from flows import statistics
from flows.files import mirror
from flows.models import Allowance, SavedFlow
from flows.saving.curation import duplicate, share
from flows.saving.versions import define_flow
from tests.support.permissions import grant

LIST = "/admin/flows/savedflow/"


@pytest.fixture
def operator(client, team):
    client.force_login(User.objects.create_superuser("operator"))
    return client


def text_of(response):
    assert response.status_code == 200
    return html.unescape(response.content.decode())


def edit(client, flow, **changes):
    version = flow.version
    form = {"code": version.code, "patterns": "\n".join(version.patterns), "base": version.pk, "enabled": "on"}
    form |= {"examples-TOTAL_FORMS": 0, "examples-INITIAL_FORMS": 0, **changes}
    response = client.post(f"{LIST}{flow.pk}/change/", form, follow=True)
    flow.refresh_from_db()
    return text_of(response)


def act(client, action, *flows):
    return client.post(LIST, {"action": action, "_selected_action": [flow.pk for flow in flows]}, follow=True)


def test_an_edit_that_fails_shows_why_and_keeps_the_input(operator, longest):
    wrong = longest.version.code.replace("reverse=True", "reverse=False")
    page = edit(operator, longest, code=wrong, description="not saved")
    assert "instead of" in page and wrong.strip() in page
    assert (longest.version.number, longest.description) == (1, "")


def test_a_description_alone_makes_no_version_and_keeps_the_counts(operator, longest, ask):
    ask("get the longest 3 tickets")
    edit(operator, longest, description="By hours", code=longest.version.code.replace("\n", "\r\n"))
    assert (longest.version.number, longest.description, longest.replays) == (1, "By hours", 1)


def test_an_edit_becomes_a_version_with_a_diff_and_rolls_back(operator, longest, ask):
    edit(operator, longest, patterns="\n".join([*longest.version.patterns, "rank {n} tickets by hours"]))
    assert ask("rank 3 tickets by hours").route == "replay"
    assert "+rank {n} tickets by hours" in text_of(operator.get(f"{LIST}{longest.pk}/versions/"))
    operator.post(f"{LIST}{longest.pk}/versions/", {"number": 1})
    assert SavedFlow.objects.get().version.number == 1


def test_an_edit_of_an_older_version_is_held_back(operator, longest):
    first = longest.version
    edit(operator, longest, code=first.code + "# newer\n")
    assert "since you opened this page" in edit(operator, longest, code=first.code + "# mine\n", base=first.pk)
    assert longest.version.number == 2


def test_an_example_can_be_dropped_but_not_the_last(operator, longest):
    assert "at least one example" in edit(operator, longest, dropped=[0, 1])
    edit(operator, longest, dropped=[0], patterns="")
    assert [example.task for example in longest.version.examples] == ["get the longest 2 tickets"]


def test_an_operator_is_asked_before_a_loss_and_renames_and_hands_over_in_place(operator, longest, teammate):
    code = longest.version.code.replace("n: int = 1", "count: int = 1").replace(":n]", ":count]")
    asked = edit(operator, longest, code=code)
    assert "It no longer takes n." in asked and longest.version.number == 1
    agreed = re.search(r'name="agreed" value="(\w+)"', asked)[1]
    edit(operator, longest, code=code, agreed=agreed, new_name="most_hours", new_owner=teammate.pk)
    assert (longest.names, longest.owner) == (["most_hours", "get_longest_tickets"], teammate)
    assert "def most_hours(count" in longest.version.code and not longest.examples.exclude(program="").exists()


def test_sharing_shares_the_flow_but_no_approval(operator, commenting, team, owner, teammate, ask):
    Allowance.objects.create(user=owner, version=commenting.version)
    edit(operator, commenting, groups=[team.pk])
    run = ask('comment "mine" on ticket 1005', teammate)
    assert (run.route, run.question["kind"]) == ("replay", "approval")


def test_two_owners_cannot_share_one_name(operator, longest, team, teammate):
    share(duplicate(longest, teammate, longest.name), [team])
    assert "Someone else shares" in edit(operator, longest, groups=[team.pk])
    assert not longest.groups.exists()


def test_a_copy_for_someone_else_holds_no_recording(operator, longest, outsider):
    operator.post(f"{LIST}{longest.pk}/duplicate/", {"owner": outsider.pk})
    copy = outsider.flows.get()
    assert (copy.name, copy.enabled) == ("get_longest_tickets_copy", False)
    assert {example.recording for example in copy.examples.all()} == {None}


def test_a_disabled_flow_does_not_replay(operator, longest, ask):
    act(operator, "disable", longest)
    assert ask("get the longest 2 tickets").route == "agent"
    act(operator, "enable", longest)
    assert ask("get the longest 2 tickets").route == "replay"


def test_verifying_again_finds_drift_and_its_end(operator, longest, helpdesk):
    helpdesk.renamed = {"hours": "effort"}
    assert "no longer gives hours" in text_of(act(operator, "verify_again", longest))
    assert "Set aside" in text_of(operator.get("/admin/"))
    helpdesk.renamed = {}
    assert "Verified on recordings and live data" in text_of(act(operator, "verify_again", longest))
    assert SavedFlow.objects.get().drift == ""


def test_an_export_imports_for_another_owner(operator, longest, outsider):
    file = SimpleUploadedFile("flow.json", act(operator, "export", longest).content)
    operator.post(f"{LIST}add/", {"file": file, "owner": outsider.pk})
    assert outsider.flows.get().version.code == longest.version.code
    bad = {"file": SimpleUploadedFile("flow.json", b"{"), "owner": outsider.pk}
    assert "not JSON" in text_of(operator.post(f"{LIST}add/", bad))


def test_a_flow_that_another_calls_is_not_deleted(operator, longest, owner):
    caller = define_flow(
        owner, "first", f"def first(n: int):\n    return {longest.name}(n)[0]", longest.version.examples[1:]
    )
    assert "which calls it" in text_of(operator.post(f"{LIST}{longest.pk}/delete/", {"post": "yes"}))
    for flow in (caller, longest):
        operator.post(f"{LIST}{flow.pk}/delete/", {"post": "yes"})
    assert not SavedFlow.objects.exists()


def test_the_match_box_says_what_would_happen(operator, longest, owner, outsider):
    def answer(user):
        return text_of(operator.get(f"{LIST}match/", {"task": "get the longest 7 tickets", "user": user.pk}))

    assert "It replays" in answer(owner) and "n=7" in answer(owner)
    assert "It goes to the agent" in answer(outsider)


def test_a_hand_edit_of_the_file_is_flagged(operator, longest):
    path = mirror.folder() / longest.file.name
    path.write_text(json.dumps(json.loads(path.read_text()) | {"description": "mine"}))
    for page in ("/admin/", LIST, f"{LIST}{longest.pk}/change/"):
        assert "changed by hand" in text_of(operator.get(page))


def test_a_viewer_sees_the_code_but_no_recording_and_changes_nothing(client, longest, outsider, helpdesk):
    User.objects.filter(pk=outsider.pk).update(is_staff=True)
    client.force_login(outsider)
    pages = [LIST, f"{LIST}match/", *(f"{LIST}{longest.pk}/{page}/" for page in ("change", "versions", "export"))]
    assert {client.get(page).status_code for page in pages} == {403}
    grant(outsider, "view_savedflow")
    shown = "".join(text_of(client.get(page)) for page in pages)
    assert "reverse=True" in shown and str(helpdesk.longest(1)[0]) not in shown and "example.com" not in shown
    posts = [f"{LIST}add/", *(f"{LIST}{longest.pk}/{page}/" for page in ("change", "versions", "duplicate", "delete"))]
    assert {client.post(page, {"number": 1}).status_code for page in posts} == {403}


def test_the_dashboard_counts_what_was_measured(operator, longest, ask, model):
    replays = [ask(f"get the longest {count} tickets") for count in (3, 4, 5)]
    model.codes("how busy are we", "result = len(helpdesk_list_tickets())")
    for _ in range(2):
        ask("how busy are we")
    assert "Solved 2 times for owner" in operator.get("/admin/").text
    today = statistics.recent_days()[-1]
    assert (today.tasks, today.replays, today.tokens_saved) == (6, 3, 3 * longest.first_tokens)
    assert today.seconds_saved == pytest.approx(3 * longest.first_seconds - sum(run.seconds for run in replays))


def test_writes_are_listed_with_their_approval_and_found_by_argument(operator, commenting, ask, reply):
    run = reply(ask('comment "grüß <b>dich</b>" on ticket 1005'), approve=True)
    response = operator.get("/admin/agent/write/", {"q": "grüß"})
    assert [write.run for write in response.context["cl"].result_list] == [run]
    assert "owner, when asked" in text_of(response) and f"{commenting.name}, version 1" in text_of(response)
    assert operator.get("/admin/agent/write/").context["cl"].result_count == 2  # not the example's dry write
    timeline = operator.get(f"/admin/agent/run/{run.pk}/change/")
    assert "helpdesk_add_comment" in text_of(timeline) and "The path through" in text_of(timeline)
    assert b"<b>dich" not in timeline.content + response.content


def test_list_pages_make_a_constant_number_of_queries(operator, commenting, ask, owner, teammate, api):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            for page in ("", "flows/savedflow/", "agent/run/", "agent/write/", "auth/user/", "cuga_site/apitoken/"):
                text_of(operator.get(f"/admin/{page}"))
        return len(captured)

    api(owner)
    few = queries()
    for user in (owner, teammate):
        api(user)
        ask('comment "again" on ticket 1005', approve_writes=True)
        duplicate(commenting, user)
    assert queries() == few
