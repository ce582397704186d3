"""The chat and the pages around it. One server serves all the tests, and each test has a user of its own."""

import json
import re
import subprocess
import sys
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.browser.chatting import latest, press, send
from tests.support.helpdesk import Helpdesk
from tests.support.loopback import HANG_UP, Response
from tests.support.product import Product, own_database
from tests.support.scripted_model import ScriptedModel
from tests.support.teaching import LONGEST

MAKE_USERS = """
import django; django.setup()
from django.contrib.auth.models import User
from cuga_site.sign_in import issue_link
print(*(issue_link(User.objects.create_user(f"user{number}")) for number in range(30)))
"""
COMMENT = "result = helpdesk_add_comment(ticket_id={}, text={!r})['text']"
MARKUP = "<img src=x onerror=console.error(1)><b>bold</b>"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with closing(ScriptedModel()) as model, closing(Helpdesk()) as helpdesk, own_database() as database:
        environment = {**model.environment, **database, "CUGA_LIMITS__UPLOAD_MB": "1"}
        environment["DJANGO_SETTINGS_MODULE"] = "cuga_site.settings"
        product = Product(tmp_path_factory.mktemp("home"), environment, {"helpdesk": helpdesk.document_url})
        try:
            product.start()
            links = subprocess.check_output([sys.executable, "-c", MAKE_USERS], env=product.environment, text=True)
            yield model, helpdesk, (product.url + link for link in links.split())
        finally:
            product.stop()
        assert "Traceback" not in product.log


@pytest.fixture
def model(site):
    site[0].script.clear()
    return site[0]


@pytest.fixture
def helpdesk(site):
    helpdesk = site[1]
    helpdesk.writes, helpdesk.renamed, helpdesk.after = [], {}, lambda request: None
    return helpdesk


@pytest.fixture
def page(page, site, helpdesk):
    page.goto(next(site[2]))
    return page


@pytest.fixture
def longest(page, model):
    """A run that is ready to be saved."""
    model.codes("get the longest ticket", LONGEST.format(1))
    for count in (2, 3, 5):
        model.codes(f"get the longest {count} tickets", LONGEST.format(count))
    expect(send(page, "get the longest ticket")).to_contain_text("Save this workflow")


def save(page, example):
    press(page, "Save Workflow")
    page.get_by_label("Another example").fill(example)
    press(page, "Continue")
    expect(latest(page)).to_contain_text("Saved and verified")


def expect_ids(card, ids):
    expect(card.locator("tbody td")).to_have_text([str(id) for id in ids])


def test_writes_wait_for_approval_until_they_are_always_allowed(page, model, helpdesk, accessible):
    model.codes('comment "hi" on ticket 1001', COMMENT.format(1001, "hi"))
    model.codes('comment "seen it" on ticket 1002', COMMENT.format(1002, "seen it"))
    card = send(page, 'comment "hi" on ticket 1001')
    expect(card.locator(".question dd")).to_have_text(["1001", "hi"])
    page.keyboard.press("Enter")  # a stray key approves nothing
    page.reload()
    accessible()
    assert helpdesk.writes == []
    press(card, "Allow")
    save(page, 'comment "seen it" on ticket 1002')
    assert helpdesk.writes == [("/tickets/1001/comments", {"text": "hi"})]

    page.get_by_text("Try another variation").click()
    page.get_by_label("Another variation").fill('comment "maybe" on ticket 1009')
    press(page, "Try in a dry run")
    expect(latest(page)).to_contain_text(re.compile(r"A real run would make this change.*1009.*maybe", re.S))
    accessible()

    press(send(page, 'comment "one" on ticket 1003'), "Always allow")
    expect(latest(page)).to_contain_text("Replayed")
    expect(send(page, 'comment "two" on ticket 1004')).to_contain_text("Replayed")
    chat = page.url
    page.locator("a[href='/account/']").click()
    page.get_by_role("link", name="Always allowed").click()
    accessible()
    page.get_by_role("button", name="Revoke").click()
    expect(page.get_by_text("will ask again")).to_be_visible()
    page.goto(chat)
    press(send(page, 'comment "three" on ticket 1005'), "Decline")
    expect(latest(page)).to_contain_text("You declined helpdesk_add_comment")
    assert [body["text"] for _, body in helpdesk.writes] == ["hi", "one", "two"]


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
    expect(card.locator(".answer")).to_have_text("3")
    assert len(helpdesk.writes) == 3


def test_a_half_finished_save_outlives_a_reload_and_a_dropped_connection(page, longest, accessible):
    lines, down = [], []

    def carry(line):
        lines.append(line) if down else lines.append(line) or line.connect_to_server()

    page.route_web_socket(re.compile("/chat/"), carry)
    press(page, "Save Workflow")
    page.get_by_label("Another example").fill("get the longest 2")
    page.reload()
    expect(example := page.get_by_label("Another example")).to_have_value("get the longest 2")
    expect(example).to_be_focused()
    page.keyboard.press("End")
    page.keyboard.type(" tickets")

    down.append(True)
    while not page.get_by_text("Reconnecting").is_visible():
        page.wait_for_timeout(50)
        while lines:
            lines.pop().close()
    expect(example).to_have_value("get the longest 2 tickets")
    with page.expect_response(re.compile("/answer/")):
        press(page, "Continue")
    accessible()
    expect(page.locator(".saved")).to_have_count(0)
    down.clear()
    while lines:
        lines.pop().close()
    expect(page.locator(".saved")).to_contain_text("get the longest {n} tickets")
    expect(page.get_by_text("Reconnecting")).to_be_hidden()


def test_an_offer_can_be_edited_and_a_replay_rejected(page, longest, model, helpdesk, accessible, console):
    save(page, "get the longest 2 tickets")
    page.get_by_label("Message", exact=True).fill("get the long")
    expect(page.get_by_role("option")).to_contain_text("get the longest {n} tickets")
    accessible()
    for key in ("ArrowDown", "Enter", "3", "Enter"):
        page.keyboard.press(key)
    expect_ids(replay := page.locator("article").nth(2), helpdesk.longest(3))
    replay.get_by_text("Why this flow?").click()
    expect(replay.locator("[data-key=match] p")).to_contain_text("get the longest {n} tickets")
    press(replay, "That was not what I meant")
    expect(latest(page)).to_contain_text(re.compile("without the saved flow.*1 model call", re.S))
    expect(page.get_by_text("That was not what I meant")).to_have_count(0)
    accessible()


def test_a_new_wording_is_offered_with_arguments_that_can_be_edited(page, longest, helpdesk, accessible, console):
    save(page, "get the longest 2 tickets")
    offer = send(page, "get the 4 longest tickets")
    expect(argument := offer.get_by_role("textbox")).to_have_value("4")
    argument.fill("lots")
    press(offer, "Run the flow")
    expect(offer.get_by_role("alert")).to_contain_text("has to be a whole number")
    assert "400" in console.pop()
    accessible()
    argument.fill("6")
    press(offer, "Run the flow")
    expect_ids(offer, helpdesk.longest(6))


def test_the_library_runs_a_flow_from_its_form_and_adds_examples(page, longest, helpdesk, accessible):
    save(page, "get the longest 2 tickets")
    page.get_by_role("link", name="Flows", exact=True).click()
    accessible()
    page.get_by_role("link", name="get the longest {n} tickets").click()
    page.get_by_label("a whole number").fill("seven")
    press(page, "Run")
    expect_ids(latest(page), helpdesk.longest(7))

    page.locator(".replayed a").click()
    expect(page.locator(".flow-graph.shows-path svg")).to_be_visible()
    accessible()
    page.get_by_label("Teach it more").fill("get the longest 5 tickets")
    press(page, "Add examples")
    expect(page.locator(".saved")).to_contain_text(re.compile("Extended and verified.*version 2", re.S))


def test_a_repair_is_offered_with_its_diff(page, longest, model, helpdesk, accessible):
    save(page, "get the longest 2 tickets")
    helpdesk.renamed = {"hours": "effort"}
    model.codes("get the longest 5 tickets", LONGEST.format(5).replace("hours", "effort"))
    model.codes("get the longest ticket", LONGEST.format(1).replace("hours", "effort"))
    card = send(page, "get the longest 5 tickets")
    expect(card).to_contain_text("no longer gives hours. The agent took over.")
    expect_ids(card, helpdesk.longest(5))
    expect(latest(page).locator(".gd")).to_contain_text("hours")
    expect(latest(page).locator(".gi")).to_contain_text("effort")
    accessible()
    press(page, "Use the repair")
    expect(latest(page)).to_contain_text("Repaired and verified")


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
    expect(send(page, "now only its title").locator(".answer")).to_have_text("Ticket 7")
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
    expect(page.get_by_text("städte.txt is in your files")).to_be_visible()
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
