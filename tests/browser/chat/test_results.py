"""Working with a long result, and going through a long approval."""

from playwright.sync_api import expect

from tests.browser.chatting import latest, press, send

REMIND = "for t in helpdesk_list_tickets()[:100]:\n    helpdesk_add_comment(t['id'], 'Any news?')\nresult = 'Reminded'"
INK = "canvas => canvas.toDataURL()"


def test_a_table_is_sorted_filtered_paged_and_drawn_by_keyboard(page, model, accessible):
    model.codes("list the tickets", "result = helpdesk_list_tickets()")
    card = send(page, "list the tickets")
    card.get_by_role("button", name="hours").press("Enter")
    expect(card.locator("[aria-sort=ascending] button")).to_be_focused()
    page.keyboard.press("Enter")
    expect(card.locator("tbody tr").first).to_contain_text("249")
    card.get_by_role("button", name="Next").press("Enter")
    expect(card).to_contain_text("51–100 of 120 rows")
    card.get_by_label("Filter the rows").press_sequentially("chen urgent")
    expect(card).to_contain_text("8 rows, filtered from 120")
    press(card, "Good answer")  # which draws the card anew
    expect(card.get_by_role("button", name="Good answer", pressed=True)).to_be_visible()
    accessible()
    with page.expect_download() as download:
        card.get_by_role("link", name="Download CSV").click()
    assert len(download.value.path().read_text().splitlines()) == 9

    press(card, "Line")
    card.get_by_label("What to draw it by").select_option("due")
    expect(card.get_by_role("img", name="line chart of hours by due")).to_be_visible()
    page.reload()
    expect(canvas := card.locator("canvas[width]")).to_be_visible()
    in_light = canvas.evaluate(INK)
    press(page, "Switch between light and dark")
    page.wait_for_function("before => document.querySelector('canvas[width]')?.toDataURL() !== before", arg=in_light)
    assert canvas.evaluate("canvas => Chart.getChart(canvas).data.datasets[0].data.length") == 120


def test_a_hundred_writes_are_thinned_out_and_a_typed_yes_allows_the_rest(page, model, helpdesk, accessible):
    model.codes("remind everyone", REMIND)
    first = send(page, "remind everyone")
    expect(first.locator(".question tbody tr")).to_have_count(100)
    card = send(page, "no, wait: remind everyone")
    expect(first).to_contain_text("You sent another message instead")
    card.get_by_label("Leave out all that are shown").check()
    card.get_by_label("Find among the changes").press_sequentially("ticket 1009\n")  # Enter allows nothing
    card.get_by_label("Leave out all that are shown").check()
    card.get_by_label("Leave out all that are shown").uncheck()
    page.reload()
    expect(card.get_by_role("button", name="Allow 1 of 100")).to_be_visible()
    assert helpdesk.writes == []
    page.get_by_label("Message", exact=True).fill("Yes")
    page.keyboard.press("Enter")
    expect(latest(page)).to_contain_text("This run is partial. You left out 99")
    assert helpdesk.writes == [("/tickets/1009/comments", {"text": "Any news?"})]
    accessible()
