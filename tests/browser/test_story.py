"""Save & Reuse from end to end, on `cuga start demo`."""

import csv
import re
import threading
from datetime import date

import pytest
from playwright.sync_api import expect

from cuga_site.demo.seed import seed_records
from tests.browser.chatting import latest, press, send
from tests.support.product import Product, own_database
from tests.support.scripted_model import block

TOP = """accounts = crm_list_accounts()
ranked = sorted(accounts, key=lambda account: account["revenue"], reverse=True)
result = ranked[:{}]"""


def save_and_reuse(page, product, accessible, patience):
    """From the first answer on."""
    expect(page.get_by_text("Save this workflow for reuse?")).to_be_visible(timeout=patience)
    accounts = sorted(seed_records(date(2030, 1, 1))["accounts"], key=lambda account: -account["revenue"])
    expect(latest(page).locator(".answer")).to_contain_text(accounts[0]["name"])
    expect(latest(page).locator(".code").first).to_be_hidden()  # the steps have folded away
    accessible()

    press(page, "Save Workflow")
    expect(page.get_by_label("Another example", exact=True)).to_be_focused()
    accessible()
    page.keyboard.type("get top 2 accounts by revenue\n")
    expect(saved := page.locator(".saved")).to_be_visible(timeout=patience)
    expect(saved.get_by_role("heading")).to_be_in_viewport()
    expect(saved.locator(".pattern").first).to_have_text("get top {n} accounts by revenue")
    for shown in ("n: int", "def get_top_accounts", "“get top 2 accounts by revenue” n=2"):
        expect(saved).to_contain_text(shown)
    expect(latest(page)).to_contain_text('Solving "get top 2 accounts by revenue" in a dry run')
    expect(page.get_by_text("Save this workflow for reuse?")).to_be_hidden()
    assert "Verified. Storing the flow" in product.log
    expect(saved.get_by_text("Reproduces the result")).to_be_visible()
    accessible()

    replay = send(page, "get top 4 accounts by revenue")
    expect(replay.locator("tbody tr")).to_have_text([re.compile(account["name"]) for account in accounts[:4]])
    said = r"Replayed get_top_accounts\w* with n=4\s+[\d.]+ m?s, no model call.\s+The first run took [\d.]+ "
    expect(replay.locator(".replayed")).to_contain_text(re.compile(said))
    accessible()
    return replay


def test_a_task_is_taught_once_and_then_replays(product, model, sign_in, accessible, console):
    model.codes("get top 2 accounts by revenue", TOP.format(2))
    looked = threading.Event()
    model.says(
        "get top account by revenue",
        block("print(len(crm_list_accounts()))"),
        lambda _: looked.wait(60) and block(TOP.format(1)),
    )
    page = sign_in(product.start("demo"))
    accessible()
    press(page, "get top account by revenue")
    press(page, "Send")
    expect(page.locator(".steps .code")).to_contain_text("print(len(")  # while the run is still going
    expect(page.locator(".steps .call")).to_contain_text("crm_list_accounts()")
    expect(page.get_by_role("button", name="Stop")).to_be_visible()
    accessible()
    looked.set()

    replay = save_and_reuse(page, product, accessible, patience=30_000)
    assert not any("get top 4" in prompt for prompt in model.prompts)
    with page.expect_download() as download:
        replay.get_by_label("Download CSV").click()
    rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert [row["id"] for row in rows] == replay.locator("tbody td:first-child").all_inner_texts()

    product.stop()
    expect(page.get_by_text("Reconnecting")).to_be_visible()
    product.start("demo")
    expect(page.get_by_text("Reconnecting")).to_be_hidden()
    console[:] = [error for error in console if "WebSocket connection" not in error and "net::" not in error]
    expect(send(page, "get top 3 accounts by revenue")).to_contain_text("no model call")

    page.get_by_role("link", name="New chat").click()
    press(page, "get top {n} accounts by revenue")
    page.keyboard.type("6\n")
    expect(page.locator("tbody tr")).to_have_count(6)


@pytest.mark.local_model
def test_the_story_holds_on_the_local_model(home, sign_in, accessible):
    with own_database() as database:
        product = Product(home, database)
        try:
            page = sign_in(product.start("demo"))
            expect(page.locator("[data-preparing]")).to_have_count(0, timeout=1_800_000)
            expect(page.locator("#model")).to_contain_text("A small model on this machine")
            send(page, "get top account by revenue")
            replay = save_and_reuse(page, product, accessible, patience=900_000)
            print(
                *page.locator(".steps > summary").all_inner_texts(), replay.locator(".replayed").inner_text(), sep="\n"
            )
            page.close()  # or else it logs the lost connection
        finally:
            product.stop()
