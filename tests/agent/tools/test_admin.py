import pytest
from django.contrib.auth.models import User

from agent.models import ToolServer
from agent.tools.registry import refresh, toolbox_for
from agent.tools.tool import ToolError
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
    assert {
        client.get(PAGE + page).status_code
        for page in ("", "add/", "sample/", *(f"{row.pk}/{own}/" for own in ("tools", "tools/a", "document")))
    } == {403}


@pytest.mark.parametrize("in_bulk", [False, True])
def test_deleting_a_server_lifts_no_restriction_from_it_or_from_one_that_takes_its_name(root, owner, helpdesk, in_bulk):
    definition = f"url: {helpdesk.document_url}"
    for name, text in [("helpdesk", ""), ("added", definition)]:
        row = ToolServer.objects.create(name=name, definition=text, restricted=True)
        if in_bulk:
            root.post(PAGE, {"action": "delete_selected", "_selected_action": row.pk, "post": "yes"})
        else:
            root.post(f"{PAGE}{row.pk}/delete/", {"post": "yes"})
    assert refresh("helpdesk") is None
    assert {name.split("_")[0] for name in toolbox_for(owner).withheld} == {"helpdesk"}
    assert "so that its rules hold" in root.post(f"{PAGE}add/", {"name": "added", "definition": definition}).text
    assert not any(tool.server for tool in toolbox_for(owner).tools.values())


def test_a_tools_page_shows_its_paging_and_takes_a_declaration(root, owner, helpdesk):
    page = f"{PAGE}{ToolServer.objects.create(name='helpdesk').pk}/tools/"
    assert "by offset in skip, size in limit, list in items" in root.get(page).text
    page += "helpdesk_list_tickets/"
    assert "only one of offset, page and cursor" in root.post(page, {"offset": "a", "page": "b"}).text
    assert "JMESPath" in str(root.post(page, {"fails_when": "a =="}).context["form"].errors)
    root.post(page, {"unpaged": "on"})
    assert toolbox_for(owner).tools["helpdesk_list_tickets"].invoke({})["total"] == 120
    root.post(page, {"fails_when": "total > `100`"})
    with pytest.raises(ToolError, match="reports a failure"):
        toolbox_for(owner).tools["helpdesk_list_tickets"].invoke({})


def test_an_operation_is_added_from_a_curl_command_and_its_credential_stays_out_of_the_document(
    root, owner, home, serve
):
    service = serve(lambda request: {"id": 1, "seen": request.headers["Authorization"]})
    address = f"{service.url}/v1/orders/17/{{part=notes}}?lang=de&api_key=k-123"
    command = f"curl -s '{address}' \\\n -H 'Authorization: Bearer t0ken-of-ours'"
    given = {"server": "Shop", "request": command, "name": "get note"}
    page = root.post(f"{PAGE}sample/", given | {"try": "1"})
    assert "[secret]" in page.context["reply"] and not ToolServer.objects.exists()
    root.post(f"{PAGE}sample/", given | {"save": "1", "returns": page.context["form"]["returns"].value()})
    change = {"server": "shop", "name": "pay", "request": f"""curl {service.url}/pay -d '{{"cents": 5}}'"""}
    assert "Send a change" in str(root.post(f"{PAGE}sample/", change | {"try": "1"}).context["form"].errors)
    root.post(f"{PAGE}sample/", change | {"save": "1"})
    tools = toolbox_for(owner).tools
    assert list(tools["shop_get_note"].returns["properties"]) == ["id", "seen"]
    tools["shop_get_note"].invoke({"order_id": 4, "part": "lines"})
    tools["shop_pay"].invoke({"cents": 9})
    targets = ["/v1/orders/17/notes?lang=de&api_key=k-123", "/v1/orders/4/lines?api_key=k-123", "/pay?api_key=k-123"]
    assert [request.target for request in service.requests] == targets and service.requests[-1].json == {"cents": 9}
    assert {request.headers["Authorization"] for request in service.requests} == {"Bearer t0ken-of-ours"}

    text, editor = (home / "openapi/shop.yaml").read_text(), f"{PAGE}{ToolServer.objects.get().pk}/document/"
    assert "t0ken" not in text and "k-123" not in text
    assert "neither JSON nor YAML" in root.post(editor, {"document": "a: ["}).text
    root.post(editor, {"document": text.replace("operationId: pay", "operationId: charge")})
    assert "shop_charge" in toolbox_for(owner).tools


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("shop/orders", "starts with http"),
        ("curl -k http://127.0.0.1/a", "with -k"),
        ("curl http://127.0.0.1/a -d @secrets.txt", "body is in a file"),
        ("curl 'http://127.0.0.1/a", "not closed"),
        ("http://127.0.0.1/orders/{id}", "a value to try"),
    ],
)
def test_a_sample_that_cannot_be_read_says_why(root, text, message):
    page = root.post(f"{PAGE}sample/", {"server": "shop", "request": text, "name": "a", "save": "1"})
    assert message in str(page.context["form"].errors)
