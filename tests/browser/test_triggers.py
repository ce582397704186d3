import httpx2
from playwright.sync_api import expect

from tests.browser.test_batch import CODE, EXAMPLES


def test_a_schedule_is_said_back_and_a_webhook_takes_its_field_from_a_real_delivery(
    product, helpdesk, sign_in, accessible
):
    product.start().api("admin").post("flows/", json={"name": "note", "code": CODE, "examples": EXAMPLES})
    page = sign_in(product)
    page.goto(f"{product.url}/flows/note/trigger/")
    page.get_by_label("Repeat", exact=False).first.select_option("Monthly")
    page.get_by_label("Day of the month").select_option("The last")
    page.get_by_label("Time zone").fill("Asia/Tokyo")
    expect(page.locator("#said")).to_contain_text("At 09:00 on the last day of every month (Asia/Tokyo)")
    expect(page.get_by_text("09:00 JST")).to_have_count(3)

    page.goto(f"{product.url}/flows/note/trigger/?webhook")
    page.get_by_label("Where text comes from").select_option("A fixed value")
    page.get_by_label("Value of text").fill("Thanks")
    page.get_by_role("button", name="Make the webhook").click()
    httpx2.post(page.get_by_text("/hooks/").inner_text().strip(), json={"issue": {"title": "<b>", "number": 1003}})
    page.reload()
    page.get_by_role("button", name="issue.number 1003").click()
    accessible()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("The trigger is changed.")).to_be_visible()
    page.get_by_role("button", name="Dry run").click()
    expect(page.get_by_text("A real run would make this change")).to_be_visible()
    expect(page.get_by_text("ticket_id=1003").first).to_be_visible()
    assert not helpdesk.writes
