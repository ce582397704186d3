import re

import pytest
from django.contrib.auth.models import Group, Permission, User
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


@pytest.fixture
def manager(client, outsider):
    """Staff who may change users and groups, and hold nothing else."""
    User.objects.filter(pk=outsider.pk).update(is_staff=True)
    for codename in ("add_user", "change_user", "delete_user", "add_group", "change_group"):
        grant(outsider, codename)
    client.force_login(outsider)
    return outsider


def test_nobody_grants_what_they_do_not_hold(client, manager, team):
    unheld, held = (Permission.objects.get(codename=name).pk for name in ("add_toolserver", "add_user"))
    form = {
        "username": "outsider",
        "is_active": "on",
        "is_staff": "on",
        "date_joined_0": "2030-01-01",
        "date_joined_1": "0:00",
    }
    for address, more in [
        (f"{USERS}{manager.pk}/change/", {"user_permissions": [unheld]}),
        (f"{USERS}{manager.pk}/change/", {"groups": [team.pk]}),
        (f"{USERS}invite/", {"username": "newcomer", "groups": [team.pk]}),
        ("/admin/auth/group/add/", {"name": "mine", "permissions": [unheld]}),
    ]:
        assert "not one of the available choices" in client.post(address, form | more).text
    assert client.post(f"/admin/auth/group/{team.pk}/change/", {"name": "taken"}).status_code == 403
    saved = client.post(f"{USERS}{manager.pk}/change/", form | {"is_superuser": "on", "user_permissions": [held]})
    assert (saved.status_code, User.objects.filter(is_superuser=True).count(), Group.objects.get()) == (302, 0, team)


@pytest.mark.parametrize("stronger", ["superuser", "group", "permission", None])
def test_nobody_takes_over_a_stronger_account(client, manager, team, stronger):
    other = User.objects.create_user("other", is_superuser=stronger == "superuser")
    other.groups.set([team] * (stronger == "group"))
    if stronger == "permission":
        grant(other, "add_toolserver")
    replies = [
        client.post(f"{USERS}{other.pk}/password/", {"password1": "long enough 1", "password2": "long enough 1"}),
        client.post(f"{USERS}{other.pk}/change/", {}),
        *(
            client.post(USERS, {"action": name, "_selected_action": [other.pk]})
            for name in ("make_links", "deactivate")
        ),
        client.get(f"{USERS}{other.pk}/delete/"),
    ]
    assert {reply.status_code == 403 for reply in replies} == {bool(stronger)}
