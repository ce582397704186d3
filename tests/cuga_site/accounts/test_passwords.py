from datetime import timedelta

import pytest
from django.db.models import F
from django.test import Client

from cuga_site.accounts.models import SignInAttempt


@pytest.fixture(params=["/sign-in/", "/admin/login/"])
def sign_in(request, owner, configure):
    configure(limits={"wrong_passwords": 2})
    owner.is_staff = True
    owner.set_password("right")
    owner.save()

    def outcome(password, browser=None, name="owner", **sender):
        reply = (browser or Client()).post(request.param, {"username": name, "password": password}, **sender)
        return "in" if reply.status_code == 302 else "paused" if "Too many" in reply.text else "wrong"

    return outcome


def let_pass(seconds):
    SignInAttempt.objects.update(made_at=F("made_at") - timedelta(seconds=seconds))


def guess(sign_in, **sender):
    """Until the pause is 16 seconds."""
    for number in range(6):
        let_pass(60)
        assert sign_in("wrong", name=["owner", "nobody"][number % 2], **sender) == "wrong"


def test_wrong_passwords_slow_down_their_sender_and_nobody_else(sign_in):
    known = Client()
    assert sign_in("right", known) == "in"
    known.cookies.pop("sessionid")
    guess(sign_in)
    assert [sign_in("right"), sign_in("right", HTTP_X_FORWARDED_FOR="192.0.2.1")] == ["paused"] * 2
    let_pass(17)
    assert [sign_in("wrong"), sign_in("wrong")] == ["wrong", "paused"]
    assert [sign_in("right", known), sign_in("right", REMOTE_ADDR="192.0.2.1")] == ["in"] * 2


def test_behind_a_proxy_the_sender_is_whom_the_proxy_names_last(sign_in, configure):
    configure(server={"public_url": "http://cuga.example.com"})
    guess(sign_in, HTTP_X_FORWARDED_FOR="192.0.2.1")
    assert sign_in("right", HTTP_X_FORWARDED_FOR="192.0.2.2, 192.0.2.1") == "paused"
    assert sign_in("right", HTTP_X_FORWARDED_FOR="192.0.2.2") == "in"
