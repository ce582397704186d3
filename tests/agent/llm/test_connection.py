"""An admin connects a model in the browser."""

import re

import pytest

from agent.models import ModelConnection
from tests.cuga_site.browsing import visit
from tests.support.scripted_model import failure

PAGE, KEY = "/admin/agent/modelconnection/", "sk-very-secret"


@pytest.fixture
def admin(owner, model, monkeypatch):
    for name in model.environment:
        monkeypatch.delenv(name)
    owner.is_staff = owner.is_superuser = True
    owner.save()
    return visit(owner)


def connect(admin, address, key=KEY):
    choosing = admin.post(PAGE, {"address": address, "key": key}).text
    assert '<option value="scripted"' in choosing and KEY not in choosing
    sealed = re.search(r'name="sealed" value="([^"]+)"', choosing)[1]
    return admin.post(PAGE, {"sealed": sealed, "name": "scripted"}, follow=True).text


def test_it_is_tested_and_then_used_until_the_environment_names_another(admin, ask, model, monkeypatch):
    model.says("Say OK", failure(401, f"Bad key {KEY}"), "OK")
    refused = connect(admin, f"{model.url}/v1")
    assert "Check the key under Model" in refused and not ModelConnection.objects.exists()
    connected = connect(admin, f"{model.url}/v1")
    assert "is connected" in connected and KEY not in f"{refused}{connected}{ModelConnection.objects.values()}"
    model.codes("add up", "result = 3")
    assert ask("add up").result == 3 and model.requests[-1].headers["Authorization"] == f"Bearer {KEY}"
    monkeypatch.setenv("OPENAI_BASE_URL", f"{model.url}/v1")
    assert ask("add up").result == 3 and KEY not in model.requests[-1].headers["Authorization"]
    assert "whatever you connect here" in admin.get(PAGE).text


def test_a_stored_key_goes_to_its_own_address_only(admin, model):
    for path, key, sent in [("v1", KEY, KEY), ("v1", "", KEY), ("v2", "", "none")]:
        connect(admin, f"{model.url}/{path}", key)
        assert model.requests[-1].headers["Authorization"] == f"Bearer {sent}"
    assert "to an address like" in admin.post(PAGE, {"address": "ftp://x"}).text
    admin.post(PAGE, {"disconnect": "1"})
    assert not ModelConnection.objects.exists()
