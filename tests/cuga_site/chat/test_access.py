"""Who may see and do what, and what a page costs."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from agent.models import Run
from agent.tools.builtin import workspace
from cuga_site.accounts import pages
from cuga_site.accounts.tokens import issue_token
from cuga_site.chat import urls as chat_urls
from cuga_site.library import urls as library_urls
from cuga_site.runs.start import start_save, start_task
from flows.models import Allowance
from tests.cuga_site.browsing import chat, look_up_flow, post, visit

EVERYONES = ["/", "/chat/", "/chat/model/", "/chat/suggestions/?typed=look", "/files/", "/flows/"]
EVERYONES += ["/account/password/", "/account/tokens/", "/account/allowed/"]


@pytest.fixture
def flow(owner, team, helpdesk, model):
    shared = look_up_flow(owner)
    shared.groups.add(team)
    return shared


@pytest.fixture
def asked(owner, model, helpdesk):
    model.codes("list the secrets", "result = helpdesk_list_tickets()[:2]")
    return chat(visit(owner), "list the secrets")


def test_only_its_owner_reaches_a_chat_a_run_or_a_file(owner, teammate, outsider, asked, flow):
    address, run = asked
    workspace.store_file(owner, "secrets.txt", [b"x"])
    allowance = Allowance.objects.create(user=owner, version=flow.version)
    issue_token(owner, "secrets")
    pages = [address, f"/runs/{run.pk}/", f"/runs/{run.pk}/result-0.csv", "/files/download/?name=secrets.txt"]
    pages.append(f"/flows/look_up/?run={run.pk}")
    actions = [f"/runs/{run.pk}/{verb}/" for verb in ("answer", "stop", "save", "rate", "reject", "try")]
    actions += [f"{address}{verb}/" for verb in ("send", "rename", "delete")]
    actions += [f"/account/tokens/{owner.api_tokens.get().pk}/revoke/", f"/account/allowed/{allowance.pk}/revoke/"]

    for other in map(visit, (teammate, outsider)):
        assert {other.get(page).status_code for page in pages} == {404}
        assert {post(other, action, task="x", title="x").status_code for action in actions} == {404}
        assert post(other, "/files/delete/", name="secrets.txt").status_code == 400
        for page in [*EVERYONES, "/chat/?q=secret"]:
            assert "secrets" not in (shown := other.get(page)).text and shown.status_code == 200
    assert {visit(owner).get(page, follow=True).status_code for page in [*pages, *EVERYONES]} == {200}
    assert Run.objects.count() == 1


def test_nobody_is_sent_to_sign_in_from_every_address(db):
    nobody = visit(None)
    for prefix, module in [("/", chat_urls), ("/flows/", library_urls), ("/account/", pages)]:
        for route in module.urlpatterns:
            address = prefix + str(route.pattern).replace("<uuid:id>", "00000000-0000-0000-0000-000000000000")
            address = address.replace("<int:id>", "1").replace("<int:part>", "0").replace("<str:name>", "any")
            response = nobody.get(address, follow=True)
            if response.status_code == 405:
                assert nobody.post(address).status_code == 401, address
            else:
                assert response.request["PATH_INFO"] == "/sign-in/", address


def test_a_shared_flow_is_run_by_a_teammate_and_changed_only_by_its_owner(flow, owner, teammate, outsider):
    assert "look up ticket 1002" in visit(owner).get("/flows/look_up/").text
    mate, stranger = visit(teammate), visit(outsider)
    page = mate.get("/flows/look_up/").text
    assert "Shared by owner" in page and "Add examples" not in page
    assert "Ticket 3" in mate.get(post(mate, "/flows/look_up/run/", **{"argument.ticket_id": "1003"}).json()["go"]).text
    assert "Your latest replays" not in visit(owner).get("/flows/look_up/").text
    assert [post(mate, f"/flows/look_up/{verb}/").status_code for verb in ("examples", "repair")] == [403, 403]

    assert stranger.get("/flows/look_up/").status_code == 404
    verbs = ("run", "examples", "repair", "revoke")
    assert {post(stranger, f"/flows/look_up/{verb}/").status_code for verb in verbs} == {404}
    for page in ("/", "/flows/", "/chat/suggestions/?typed=look"):
        assert "look up ticket" in mate.get(page).text and "look up ticket" not in stranger.get(page).text


def test_a_post_without_the_pages_token_is_refused(owner):
    client = Client(enforce_csrf_checks=True)
    client.force_login(owner)
    response = client.post("/files/upload/", {"file": SimpleUploadedFile("a.txt", b"a")})
    assert response.status_code == 403 and "This form has expired" in response.text
    assert workspace.list_files(owner) == []


def test_pages_make_as_many_queries_for_many_rows_as_for_few(owner, teammate, team, flow, asked, settled):
    address, run = asked
    client = visit(owner)

    def add_rows(name):
        theirs = look_up_flow(teammate, name, f"{name} {{}}")
        theirs.groups.add(team)
        Allowance.objects.create(user=owner, version=theirs.version)
        issue_token(owner, name)
        chat(client, "look up ticket 1005")
        settled(start_save(settled(start_task(owner, run.task, run.conversation))))
        settled(start_task(owner, "look up ticket 1006", run.conversation))

    def queries(page):
        with CaptureQueriesContext(connection) as made:
            assert client.get(page).status_code == 200
        return len(made)

    pages = [address, "/", "/chat/", "/flows/", "/flows/look_up/", "/files/", "/account/tokens/", "/account/allowed/"]
    add_rows("fetch")
    few = {page: queries(page) for page in pages}
    add_rows("open_up")
    add_rows("display")
    assert {page: queries(page) for page in pages} == few
