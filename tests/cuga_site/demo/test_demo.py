import httpx2
import pytest

from agent.errors import Refused
from agent.tools.registry import toolbox_for
from cuga_site.demo.samples import FILES_TASK, suggested_tasks, write_sample_files
from cuga_site.demo.service import join_running_demo, running_demo, serving_demo


def test_the_demo_is_read_only_and_paged(owner):
    with serving_demo("demo") as demo:
        tools = {name: tool for name, tool in toolbox_for(owner).tools.items() if tool.server}
        assert set(tools) == {"crm_list_accounts", "crm_get_account", "crm_list_contacts", "crm_get_contact"}
        accounts = tools["crm_list_accounts"].invoke({})
        assert len({account["revenue"] for account in accounts}) == 1000
        assert tools["crm_list_accounts"].invoke({"state": "texas"}) == [a for a in accounts if a["state"] == "Texas"]
        assert len(httpx2.get(f"{demo.address}/crm/accounts").json()["items"]) == 50
        assert httpx2.post(f"{demo.address}/crm/accounts", json={}).status_code == 405


def test_writes_and_the_address_survive_a_restart(owner):
    with serving_demo("demo_crm") as first:
        tools = toolbox_for(owner).tools
        tools["mail_send_email"].invoke({"to": "a@example.com", "subject": "Hi", "body": "Hello"})
        tools["crm_update_lead"].invoke({"lead_id": 3, "score": 5000})
        tools["crm_delete_lead"].invoke({"lead_id": 4})
    with serving_demo("demo_crm") as second:
        assert second == first
        assert httpx2.get(f"{second.address}/mail/emails").json()["items"][0]["subject"] == "Hi"
        assert httpx2.get(f"{second.address}/crm/leads/3").json()["score"] == 5000
        assert httpx2.get(f"{second.address}/crm/leads/4").status_code == 404


def test_a_bad_request_is_told_what_is_wrong():
    with serving_demo("demo_crm") as demo, httpx2.Client(base_url=f"{demo.address}/crm/") as crm:
        for reply, detail in (
            (crm.get("accounts?limit=251"), "from 1 to 250"),
            (crm.get("accounts?colour=red"), "colour is unknown"),
            (crm.get("accounts/x"), "whole number"),
            (crm.patch("leads/1", json={"status": "hot"}), "one of new"),
            (crm.patch("opportunities/1", json={"close_date": "soon"}), "YYYY-MM-DD"),
            (crm.post("leads", json={"name": "Ann"}), "email must be given"),
            (crm.post("leads", json=[]), "JSON object"),
            (crm.post("contacts", json={"account_id": 9999, "name": "Ann", "email": "a@b"}), "no account"),
        ):
            assert reply.status_code == 422 and detail in reply.json()["detail"]


def test_others_in_the_home_find_the_demo_while_it_runs(settings):
    with serving_demo("demo") as demo:
        settings.CUGA_EXTRA_SERVERS = {}
        assert join_running_demo() == demo and list(settings.CUGA_EXTRA_SERVERS) == ["crm"]
        assert "get top account by revenue" in suggested_tasks()
        with pytest.raises(Refused, match="another demo"), serving_demo("demo_crm"):
            pass
    assert (running_demo(), suggested_tasks()) == (None, [])


def test_sample_files_never_replace_a_users_own(home):
    (home / "cuga_workspace/cities.txt").write_text("Oslo")
    write_sample_files()
    assert (home / "cuga_workspace/cities.txt").read_text() == "Oslo"
    assert "Boston" in (home / "cuga_workspace/company.txt").read_text()
    assert suggested_tasks() == [FILES_TASK]
