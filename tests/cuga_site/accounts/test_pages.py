import re
from datetime import timedelta

from django.db.models import F
from django.test import Client

from cuga_site.accounts.sign_in import issue_link
from cuga_site.accounts.tokens import issue_token, valid_token
from flows.models import Allowance
from tests.cuga_site.browsing import look_up_flow, post, visit

PASSWORD = "a long walk by the river"
NEW = {"new_password1": PASSWORD, "new_password2": PASSWORD}


def test_a_link_signs_in_once(owner):
    link, first, second = issue_link(owner), Client(), Client()
    assert second.head(link).status_code == 405
    assert "Set a password" in first.get(link, follow=True).text
    assert (used := second.get(link)).status_code == 410 and "Sign in with a password" in used.text
    assert "Go on as owner" in first.get(link).text


def test_whoever_came_by_link_sets_a_password_without_the_old_one_but_only_once(owner):
    owner.set_password("forgotten")
    owner.save()
    client = Client()
    client.get(issue_link(owner))
    assert "too short" in client.post("/account/password/", {"new_password1": "a", "new_password2": "a"}).text
    assert "Your password is set" in client.post("/account/password/", NEW, follow=True).text
    assert Client().login(username="owner", password=PASSWORD)
    assert "This field is required" in client.post("/account/password/", NEW).text


def test_a_new_password_signs_the_other_sessions_out(owner):
    here, elsewhere = visit(owner), visit(owner)
    here.post("/account/password/", NEW)
    assert (here.get("/").status_code, elsewhere.get("/").status_code) == (200, 302)


def test_signing_in_names_a_wrong_password_and_leads_only_to_this_site(owner):
    visit(owner).post("/account/password/", NEW)
    given = {"username": "owner", "password": PASSWORD}
    assert "correct username and password" in Client().post("/sign-in/", given | {"password": "x"}).text
    assert Client().post("/sign-in/", given | {"next": "/flows/"}).url == "/flows/"
    assert Client().post("/sign-in/", given | {"next": "https://elsewhere.example/"}).url == "/"


def test_a_token_is_shown_once_and_works_until_it_is_revoked(owner):
    client = visit(owner)
    made = client.post("/account/tokens/", {"name": "<i>reports", "reach": "all", "days": 7})
    secret = re.search(r"cuga_[\w-]{40,}", made.text)[0]
    assert valid_token(secret).user == owner and "no-store" in made["Cache-Control"]
    page = client.get("/account/tokens/").text
    assert secret not in page and "&lt;i&gt;reports" in page and "<i>" not in page
    post(client, f"/account/tokens/{owner.api_tokens.get().pk}/revoke/")
    assert valid_token(secret) is None


def test_revoking_on_a_flows_page_leaves_the_allowances_of_others(owner, teammate, helpdesk):
    flow = look_up_flow(owner)
    for user in (owner, teammate):
        Allowance.objects.create(user=user, version=flow.version)
    client = visit(owner)
    assert "look_up, version 1" in client.get("/account/allowed/").text
    post(client, "/flows/look_up/revoke/")
    assert [allowance.user for allowance in Allowance.objects.all()] == [teammate]


def test_a_token_notes_its_use_and_expires(client, owner):
    def status():
        return client.get("/api/v1/runs/", headers={"Authorization": f"Bearer {secret}"}).status_code

    secret = issue_token(owner, "reports", days=7)
    assert "no use noted" in visit(owner).get("/account/tokens/").text
    assert status() == 200 and "last used" in visit(owner).get("/account/tokens/").text
    owner.api_tokens.update(expires_at=F("expires_at") - timedelta(days=7))
    assert status() == 401 and "Expired" in visit(owner).get("/account/tokens/").text


def test_a_token_for_memory_reaches_nothing_else(client, owner):
    headers = {"Authorization": f"Bearer {issue_token(owner, 'evolve', 'memory')}"}
    statuses = {"guidelines": 200, "trajectories": 200, "runs": 403, "flows": 403, "files": 403}
    assert {path: client.get(f"/api/v1/{path}/", headers=headers).status_code for path in statuses} == statuses
