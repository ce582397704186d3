from playwright.sync_api import expect

from tests.browser.chatting import press, send
from tests.support.scripted_model import block

RULE = "hot means high or urgent"


def count(request):
    kinds = ("high", "urgent") if RULE in str(request.json) else ("urgent",)
    return block(f'result = len([t for t in helpdesk_list_tickets() if t["priority"] in {kinds}])')


def test_a_correction_changes_a_new_chat_until_it_is_forgotten(page, model, accessible):
    def in_a_new_chat():
        page.get_by_role("link", name="New chat").click()
        return send(page, "How many tickets are hot?").locator(".value")

    model.says("hot", count)
    model.readings[RULE] = {"kind": "rule", "rule": RULE}
    expect(in_a_new_chat()).to_have_text("40")
    expect(send(page, RULE).locator(".callout.good")).to_contain_text(f"Remembered for tasks like this: {RULE}")
    expect(in_a_new_chat()).to_have_text("80")

    page.get_by_role("link", name="Memory", exact=True).click()
    expect(page.locator(".memories")).to_contain_text("Used 1 time")
    accessible()
    press(page, f"Forget: {RULE}")
    press(page.get_by_role("dialog"), "Forget")
    expect(page.get_by_text("Nothing is remembered yet")).to_be_visible()
    expect(in_a_new_chat()).to_have_text("40")

    press(card := page.locator("article"), "Bad answer")
    card.get_by_label("What was wrong?").fill(RULE)
    page.keyboard.press("Enter")
    press(card, "Undo")
    expect(card).to_contain_text("Your reason is not remembered")
