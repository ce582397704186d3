import json

import pytest
from playwright.sync_api import expect

CODE = """def escalate(ticket_id: int):
    ticket = helpdesk_get_ticket(ticket_id=ticket_id)
    if ticket['priority'] == 'high':
        helpdesk_add_comment(ticket_id=ticket_id, text='<img src=x> escalated')
    return ticket['title']
"""
EXAMPLES = [{"task": f"escalate ticket {id} if it is high", "arguments": {"ticket_id": id}} for id in (1001, 1002)]


@pytest.fixture
def api(product, helpdesk):
    with product.start().api("admin") as client:
        client.post("flows/", json={"name": "escalate", "code": CODE, "examples": EXAMPLES}).raise_for_status()
        yield client


def test_an_operator_reads_edits_and_deletes_a_flow(api, product, sign_in, accessible, home):
    run = api.post("runs/", json={"task": "escalate ticket 1003 if it is high", "wait": 30}).json()
    page = sign_in(product)
    page.goto(f"{product.url}/admin/")
    expect(page.get_by_text("1 of the 1 task done")).to_be_visible()
    accessible()

    for listing in ("flows/savedflow", "agent/write", "agent/run"):
        page.goto(f"{product.url}/admin/{listing}/")
        accessible()

    page.goto(f"{product.url}/admin/agent/run/{run['id']}/change/")
    expect(page.locator(".flow-graph .node.decision.taken")).to_have_count(1)
    expect(page.locator(".flow-graph .node.write:not(.taken)")).to_have_count(1)
    accessible()

    page.get_by_role("link", name="escalate", exact=True).click()
    page.locator(".flow-graph .node.write").click()
    expect(page.locator(".graph-side pre:visible").first).to_contain_text("<img src=x> escalated")
    drawing = page.locator(".graph-canvas svg")
    whole = drawing.get_attribute("viewBox")
    page.get_by_role("button", name="Zoom in").click()
    expect(drawing).not_to_have_attribute("viewBox", whole)
    accessible()

    page.get_by_label("Code:").fill(wrong := CODE.replace("'title'", "'subject'"))
    page.get_by_role("button", name="Save and continue editing").click()
    expect(page.locator(".errorlist")).to_contain_text("KeyError")
    expect(page.get_by_label("Code:")).to_have_value(wrong)
    page.get_by_label("Code:").fill(CODE.replace("'title'", "'hours'"))
    page.get_by_role("button", name="Save and continue editing").click()
    expect(page.get_by_text("stored as version 2")).to_be_visible()
    file = home / "cuga_workspace/saved_flows/escalate.json"
    assert json.loads(file.read_text())["version"] == 2

    page.get_by_role("link", name="Versions").click()
    expect(page.locator(".diff .added")).to_have_text("+    return ticket['hours']")
    accessible()
    page.go_back()
    page.get_by_role("link", name="Delete").click()
    page.get_by_role("button", name="Yes, I’m sure").click()
    expect(page.get_by_text("was deleted successfully")).to_be_visible()
    assert not file.exists()
