import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.peers


def test_an_operator_adds_a_service_from_a_sample_and_declares_its_paging(product, sign_in, serve, accessible):
    service = serve(lambda request: {"orders": [{"id": 1, "note": "<b>rush</b>"}], "total": 1})
    page = sign_in(product.start())
    page.goto(f"{product.url}/admin/agent/toolserver/")
    page.get_by_role("link", name="Add from a sample request").click()
    page.get_by_label("Server:").fill("shop")
    page.get_by_label("Request:").fill(f"curl '{service.url}/orders?status=open&page=1' -H 'X-Api-Key: k3y-of-ours'")
    page.get_by_role("button", name="Try it").click()
    expect(page.locator("pre")).to_contain_text("<b>rush</b>")
    accessible()
    page.get_by_label("Name:").fill("list_orders")
    page.get_by_role("button", name="Add the operation").click()
    expect(page.get_by_role("cell", name="by page number in page, list in orders")).to_be_visible()
    page.get_by_role("link", name="shop_list_orders").click()
    accessible()
    page.get_by_label("Never paged").check()
    page.get_by_role("button", name="Save the declaration").click()
    expect(page.get_by_role("cell", name="never paged (declared)")).to_be_visible()
    page.get_by_role("link", name="Edit the document").click()
    assert "operationId: list_orders" in page.get_by_label("Document:").input_value()
