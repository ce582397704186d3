"""Saving, replaying and repairing flows in the chat and the library."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.chatting import latest, press, send
from tests.support.product import eventually
from tests.support.teaching import LONGEST

COMMENT = "result = helpdesk_add_comment(ticket_id={}, text={!r})['text']"


@pytest.fixture
def longest(page, model):
    """A run that is ready to be saved."""
    model.codes("get the longest ticket", LONGEST.format(1))
    for count in (2, 3, 5):
        model.codes(f"get the longest {count} tickets", LONGEST.format(count))
    expect(send(page, "get the longest ticket")).to_contain_text("Save this workflow")


class Line:
    """Carries the page's websockets. While it is down, they reach nobody."""

    def __init__(self, page):
        self.page, self.up, self.sockets = page, True, []
        page.route_web_socket(re.compile("/chat/"), self._carry)

    def _carry(self, socket):
        self.sockets.append(socket)
        if self.up:
            socket.connect_to_server()

    def drop(self, then_up):
        """Close the latest socket, and wait for the page to open the next."""
        self.up, count = then_up, len(self.sockets)
        self.sockets[-1].close()
        eventually(lambda: self.page.wait_for_timeout(1) or len(self.sockets) > count)


def save(page, example):
    press(page, "Save Workflow")
    page.get_by_label("Another example", exact=True).fill(example)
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


def test_a_half_finished_save_outlives_a_reload_and_a_dropped_connection(page, longest, accessible):
    line = Line(page)
    press(page, "Save Workflow")
    page.get_by_label("Another example", exact=True).fill("get the longest 2")
    page.reload()
    expect(example := page.get_by_label("Another example", exact=True)).to_have_value("get the longest 2")
    expect(example).to_be_focused()
    page.keyboard.press("End")
    page.keyboard.type(" tickets")

    line.drop(then_up=False)
    line.drop(then_up=False)
    expect(page.get_by_text("Reconnecting")).to_be_visible()
    expect(example).to_have_value("get the longest 2 tickets")
    with page.expect_response(re.compile("/answer/")):
        press(page, "Continue")
    accessible()
    expect(page.locator(".saved")).to_have_count(0)
    line.drop(then_up=True)
    expect(page.locator(".saved")).to_contain_text("get the longest {n} tickets")
    expect(page.get_by_text("Reconnecting")).to_be_hidden()


def test_a_flow_is_suggested_while_typing_and_its_replay_rejected(page, longest, helpdesk, accessible):
    save(page, "get the longest 2 tickets")
    page.get_by_label("Message", exact=True).fill("get the long")
    expect(page.get_by_role("option")).to_contain_text("get the longest {n} tickets")
    accessible()
    for key in ("ArrowDown", "Enter", "3", "Enter"):
        page.keyboard.press(key)
    expect_ids(replay := page.locator("article").nth(2), helpdesk.longest(3))
    replay.get_by_text("Why this flow?").click()
    expect(replay.locator("[data-key=match] p")).to_contain_text("get the longest {n} tickets")
    replay.get_by_text("That was not what I meant").click()
    replay.get_by_label("What did you mean?").fill("by hours")
    press(replay, "Ask the agent")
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


def test_saving_a_task_again_offers_to_extend_its_flow(page, longest, model, accessible):
    save(page, "get the longest 2 tickets")
    model.codes("which 3 tickets take the most hours", LONGEST.format(3))
    model.codes("which 5 tickets take the most hours", LONGEST.format(5))
    send(page, "which 3 tickets take the most hours")
    press(latest(page), "Save Workflow")
    page.get_by_label("Another example", exact=True).fill("which 5 tickets take the most hours")
    press(page, "Continue")
    expect(latest(page)).to_contain_text("You have such a flow already")
    accessible()
    press(page, "Add to it")
    expect(latest(page)).to_contain_text(re.compile("Extended and verified.*version 2", re.S))
    expect(send(page, "which 4 tickets take the most hours")).to_contain_text("Replayed get_longest_tickets with n=4")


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


def test_an_owner_renames_edits_rolls_back_and_deletes_a_flow_by_keyboard(page, longest, accessible):
    def enter(role, name, place=page):
        place.get_by_role(role, name=name, exact=True).press("Enter")

    save(page, "get the longest 2 tickets")
    enter("link", "get_longest_tickets")
    enter("link", "Settings")
    page.get_by_label("Name", exact=True).fill("most_hours")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("most_hours")
    accessible()

    enter("link", "Edit")
    code = page.get_by_label("one typed function")
    code.fill(code.input_value().replace("n: int = 1", "count: int = 1").replace(":n]", ":count]"))
    enter("button", "Verify and save")
    expect(dialog := page.get_by_role("dialog")).to_contain_text("It no longer takes n.")
    enter("button", "Save it anyway", dialog)
    expect(page.get_by_role("status")).to_contain_text("saved as version 2")
    enter("link", "Versions")
    expect(page.locator(".gi").last).to_contain_text("count")
    accessible()
    enter("button", "Use version 1")
    enter("button", "Use version 1", dialog)
    expect(page.get_by_role("status")).to_contain_text("now runs version 1")

    enter("link", "Settings")
    enter("button", "Delete")
    enter("button", "Delete", dialog)
    expect(page.get_by_text("No flows yet")).to_be_visible()


def test_a_save_asks_which_reading_is_meant_and_the_flows_page_shows_its_sources(page, model, helpdesk, accessible):
    program = "t = helpdesk_get_ticket({0})\nresult = t['hours'] + {0} if t['priority'] != 'low' else 0"
    for id in (1001, 1002):
        model.codes(f"add {id} to {id}", program.format(id).replace(f"+ {id}", f"+ dict(extra={id})['extra']"))
    expect(send(page, "add 1001 to 1001")).to_contain_text("Save this workflow")
    press(page, "Save Workflow")
    page.get_by_label("Another example", exact=True).fill("add 1002 to 1002")
    press(page, "Continue")
    expect(latest(page)).to_contain_text("You ask: “add 1007 to 1009”. Which is right?")
    accessible()
    press(page, "ticket_id = 1009, extra = 1007")
    expect(latest(page)).to_contain_text(re.compile(r"add \{extra\} to \{ticket_id\}.*No example met the case", re.S))
    latest(page).locator(".saved h3 a").click()
    expect(page.locator(".sources")).to_contain_text(re.compile(r"Words of the task\s+extra\s+ticket_id"))
    expect(page.get_by_role("textbox", name="ticket_id")).to_have_attribute("placeholder", "For example: 1001")
    accessible()
