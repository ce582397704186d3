import re

import pytest
from django.contrib.auth.models import User
from django.test import Client

from tests.support.permissions import grant

USERS = "/admin/auth/user/"


@pytest.fixture
def admin(client, team):
    client.force_login(user := User.objects.create_superuser("admin"))
    return user


def test_an_invitation_signs_its_user_in_once(client, admin, team):
    page = client.post(f"{USERS}invite/", {"username": "newcomer", "groups": [team.pk]}).content.decode()
    link, browser = re.search(r"/sign-in/[\w-]+/", page)[0], Client()
    assert [browser.get(link).status_code, Client().get(link).status_code] == [302, 410]
    user = User.objects.get(pk=browser.session["_auth_user_id"])
    assert (user.username, user.is_staff, user.has_usable_password(), user.groups.get()) == ("newcomer", 0, 0, team)


def test_only_a_superuser_makes_a_link_for_a_superuser(client, admin, outsider):
    User.objects.filter(pk=outsider.pk).update(is_staff=True)
    grant(outsider, "change_user")
    client.force_login(outsider)
    assert client.post(USERS, {"action": "make_links", "_selected_action": [admin.pk]}).status_code == 403
    assert client.get(f"{USERS}invite/").status_code == 403


def test_deactivating_ends_tokens_approvals_and_waiting_runs(client, admin, owner, commenting, ask, api):
    waiting, integration = ask('comment "later" on ticket 1003'), api(owner)
    owner.allowances.create(version=commenting.version)
    client.post(USERS, {"action": "deactivate", "_selected_action": [owner.pk]})
    User.objects.update(is_active=True)
    waiting.refresh_from_db()
    assert integration.get("/api/v1/runs/").status_code == 401
    assert (waiting.status, owner.allowances.count()) == ("cancelled", 0)
