import pytest
from django.contrib.auth.models import User

from agent.models import ToolServer
from agent.tools.registry import toolbox_for
from tests.support.permissions import grant

PAGE = "/admin/agent/toolserver/"


@pytest.fixture
def root(client, team):
    client.force_login(User.objects.create_superuser("root"))
    return client


def test_a_server_added_here_works_at_once_and_its_secret_is_not_shown(root, owner, helpdesk):
    definition = f"url: {helpdesk.document_url}\nauth: {{type: bearer, value: typed-by-hand}}"
    assert root.post(f"{PAGE}add/", {"name": "My Desk", "definition": definition, "enabled": "on"}).status_code == 302
    change = f"{PAGE}{ToolServer.objects.get().pk}/change/"
    page = root.get(change)
    assert "typed-by-hand" not in page.text
    shown = page.context["adminform"].form.initial["definition"]
    assert root.post(change, {"definition": shown, "enabled": "on"}).status_code == 302
    toolbox_for(owner).tools["my_desk_get_ticket"].invoke({"ticket_id": 1001})
    assert helpdesk.requests[-1].headers["Authorization"] == "Bearer typed-by-hand"


def test_a_server_from_the_file_can_be_tested_marked_and_restricted(root, owner, outsider, team, helpdesk):
    assert "helpdesk" in root.get(PAGE).text
    page = f"{PAGE}{ToolServer.objects.get().pk}/"
    assert "answered, with 5 tools" in root.post(f"{page}tools/", {"test": "1"}, follow=True).text
    root.post(f"{page}tools/", {"flip": ["helpdesk_get_ticket"]})
    root.post(f"{page}change/", {"enabled": "on", "read_groups": [team.pk]})
    assert [name for name, tool in toolbox_for(owner).tools.items() if tool.server] == ["helpdesk_list_tickets"]
    assert len(toolbox_for(outsider).withheld) == 5
    root.post(f"{page}change/", {"enabled": "on", "write_groups": [team.pk]})
    assert not toolbox_for(owner).withheld
    team.delete()
    assert len(toolbox_for(owner).withheld) == 5


def test_a_wrong_key_is_named(root):
    assert "Did you mean command?" in root.post(f"{PAGE}add/", {"name": "x", "definition": "comand: x"}).text


def test_staff_with_every_permission_are_kept_out(client, owner):
    User.objects.update(is_staff=True)
    grant(owner)
    client.force_login(owner)
    row = ToolServer.objects.create(name="x")
    assert {client.get(PAGE + page).status_code for page in ("", "add/", f"{row.pk}/tools/")} == {403}
