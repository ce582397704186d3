"""Talking to the agent, and the pages around the chat."""

import json
import re

from playwright.sync_api import expect

from tests.browser.chatting import press, send
from tests.support.loopback import HANG_UP, Response

MARKUP = "<img src=x onerror=console.error(1)><b>bold</b>"


def test_many_writes_stand_in_one_table_and_a_lost_reply_is_asked_about(page, model, helpdesk, accessible):
    model.codes("remind them", "result = len([helpdesk_add_comment(id, 'Any news?') for id in (1001, 1002, 1003)])")
    helpdesk.after = lambda request: HANG_UP if "1002" in request.path else None
    card = send(page, "remind them on tickets 1001, 1002, 1003")
    expect(card.locator(".question tbody tr")).to_have_count(3)
    accessible()
    press(card, "Allow")
    expect(card).to_contain_text("Did this change take effect?")
    accessible()
    press(card, "It took effect: go on")
    expect(card.locator(".value")).to_have_text("3")
    assert len(helpdesk.writes) == 3


def test_a_reply_streams_in_until_it_is_stopped(page, model, accessible):
    model.says("hello", "Hello! I can:\n\n1. **read** your tickets\n2. write to them\n\n| a | b |\n|--|--|\n| 1 | 2 |")
    expect(send(page, "hello").locator(".answer strong")).to_have_text("read")
    press(page, "Good answer")
    expect(page.get_by_role("button", name="Good answer", pressed=True)).to_be_focused()

    choice = {"index": 0, "delta": {"content": "Let me see.\n```python\ntickets = helpdesk_"}}
    chunk = {"id": "1", "created": 0, "model": "scripted", "object": "chat.completion.chunk", "choices": [choice]}
    never_ending = {"Content-Type": "text/event-stream", "Content-Length": 10**6}
    model.says("count the tickets", Response(f"data: {json.dumps(chunk)}\n\n".encode(), headers=never_ending))
    card = send(page, "count the tickets")
    expect(card.locator(".draft .code")).to_have_text("tickets = helpdesk_")
    page.keyboard.type("and then\n")
    expect(page.get_by_role("alert")).to_contain_text("still running")
    accessible()
    press(page, "Stop")
    expect(card).to_contain_text("You stopped the run.")
    press(card, "Edit and send again")
    expect(page.get_by_label("Message", exact=True)).to_have_value("count the tickets")


def test_the_composer_answers_the_agents_question_and_follows_up(page, model, accessible):
    model.codes("show a ticket", "result = helpdesk_get_ticket(int(ask_user('Which ticket?')))")
    model.codes("now only its title", "result = previous_result['title']")
    card = send(page, "show a ticket")
    expect(card.get_by_label("Your answer")).to_be_focused()
    accessible()
    page.get_by_label("Message", exact=True).fill("1007")
    page.keyboard.press("Enter")
    expect(card.locator(".answer")).to_contain_text("Ticket 7")
    expect(send(page, "now only its title").locator(".answer > :first-child")).to_have_text("Ticket 7")
    accessible()


def test_files_are_uploaded_read_written_and_downloaded(page, model, accessible):
    def choose(name, content):
        with page.expect_file_chooser() as chooser:
            page.locator("#attach").click()
        chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": content})

    model.codes("in capitals", "result = workspace_write_file('loud.txt', workspace_read_file('städte.txt').upper())")
    choose("big.txt", b"x" * (2**20 + 1))
    expect(page.get_by_role("alert")).to_contain_text("big.txt is larger than 1 MB")
    page.get_by_label("Message", exact=True).fill("write the file")
    choose("städte.txt", "Köln\n".encode())
    expect(page.locator("#attached")).to_have_text("städte.txt is in your files")
    accessible()
    page.keyboard.type("to loud.txt in capitals\n")
    press(page, "Allow")
    with page.expect_download() as download:
        page.locator("article").get_by_role("link", name="loud.txt").click()
    assert download.value.path().read_text() == "KÖLN\n"

    page.get_by_role("link", name="Files", exact=True).click()
    choose("more.csv", b"a,b\n")
    expect(page.locator(".listing a")).to_have_text(["loud.txt", "more.csv", "städte.txt"])
    press(page, "Delete loud.txt")
    accessible()
    press(page.get_by_role("dialog"), "Delete")
    expect(page.locator(".listing a")).to_have_text(["more.csv", "städte.txt"])


def test_the_server_leaves_the_reading_of_a_form_to_django(page):
    """Twisted would parse each upload too, and hold up everyone meanwhile. It gives itself away by refusing this."""
    headers = {"Content-Type": "multipart/form-data; boundary=x"}
    assert (
        "This form has expired" in page.request.post(f"{page.url}files/upload/", data="--x--", headers=headers).text()
    )


def test_markup_stays_text_and_a_chat_is_renamed_found_and_deleted_on_a_phone(page, model, helpdesk, accessible):
    page.set_viewport_size({"width": 375, "height": 700})
    helpdesk.after = lambda request: {"id": 1, MARKUP: MARKUP, "title": "long" * 60}
    model.codes("show ticket 1001", "result = [helpdesk_get_ticket(1001)]")
    card = send(page, f"{MARKUP} show ticket 1001")
    expect(card.locator("td").nth(1)).to_have_text(MARKUP)
    expect(page.locator("main img, main b, .recent b")).to_have_count(0)
    assert page.locator("#scroller").evaluate("scroller => scroller.scrollWidth") <= 375

    press(page, "Rename or delete this chat")
    page.get_by_label("The chat's name").fill("Odd titles")
    press(page, "Rename")
    expect(page.get_by_role("heading", level=1)).to_have_text("Odd titles")
    press(page, "Open the menu")
    accessible()
    page.get_by_role("link", name="Search chats").click()
    page.get_by_role("searchbox").fill("ticket 1001")
    page.keyboard.press("Enter")
    page.wait_for_url(re.compile("q=ticket"))
    accessible()
    page.locator("main").get_by_role("link", name="Odd titles").click()
    press(page, "Rename or delete this chat")
    press(page, "Delete chat")
    press(page.get_by_role("dialog"), "Delete chat")
    expect(page.get_by_text("What shall I do?")).to_be_visible()
    expect(page.get_by_text("Odd titles")).to_have_count(0)


def test_a_password_is_set_a_token_made_and_the_theme_kept(page, accessible):
    username = page.locator("a[href='/account/']").inner_text()
    page.get_by_role("link", name="Set a password").click()
    for field in page.locator("[type=password]").all():
        field.fill("a long walk by the river")
    accessible()
    press(page, "Set the password")
    expect(page.get_by_text("Your password is set")).to_be_visible()
    press(page, "Sign out")
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill("a long walk by the river")
    accessible()
    press(page, "Sign in")

    page.locator("a[href='/account/']").click()
    page.get_by_role("link", name="API tokens").click()
    page.get_by_label("What is the token for?").fill("reports")
    press(page, "Make a token")
    expect(page.locator(".code").first).to_contain_text("cuga_")
    accessible()
    press(page, "Switch between light and dark")
    page.reload()
    expect(page.locator(".listing li")).to_have_count(1)
    expect(page.locator(".code")).to_have_count(0)
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
