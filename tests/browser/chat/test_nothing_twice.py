"""No write is repeated and no file is lost, whatever the connection or the user does."""

from playwright.sync_api import expect

from tests.browser.chatting import latest, press, send
from tests.support.loopback import Response

REMIND = "result = len([helpdesk_add_comment(id, 'Any news?') for id in (1001, 1002, 1003)])"


def test_a_task_whose_reply_is_lost_starts_once_even_after_a_reload(page, model, console):
    model.codes("add them", "result = 1 + 2")
    expect(send(page, "add them").locator(".value")).to_have_text("3")
    page.route("**/send/", lambda route: (route.fetch(), route.abort()), times=1)
    send(page, "add them again")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(latest(page).locator(".value")).to_have_text("3")
    console.clear()
    page.reload()
    page.get_by_label("Message", exact=True).press("Enter")
    expect(page.get_by_text("had already arrived")).to_be_visible()
    expect(page.locator("article")).to_have_count(2)
    expect(send(page, "add them again").locator(".value")).to_have_text("3")


def test_a_task_that_a_proxy_answered_with_an_error_starts_once(page, model, console):
    model.codes("add them", "result = 1 + 2")
    expect(send(page, "add them").locator(".value")).to_have_text("3")
    page.route("**/send/", lambda route: (route.fetch(), route.fulfill(status=504)), times=1)
    send(page, "add them again")
    expect(page.get_by_role("alert")).to_contain_text("The server failed")
    expect(latest(page).locator(".value")).to_have_text("3")
    console.clear()
    page.get_by_label("Message", exact=True).press("Enter")
    expect(page.get_by_text("had already arrived")).to_be_visible()
    expect(page.locator("article")).to_have_count(2)


def test_a_run_that_broke_off_lists_its_writes_and_goes_on_from_them(page, model, helpdesk, accessible):
    model.says("remind them", f"```python\n{REMIND}\n```", Response({}, 401))
    helpdesk.before = lambda request: "1003" in request.path and Response({}, 400)
    press(card := send(page, "remind them"), "Allow")
    expect(card.locator(".writes tbody tr")).to_have_count(2)
    accessible()
    helpdesk.before = lambda request: None
    model.codes("remind them", REMIND)
    press(card, "Try again")
    expect(latest(page).locator(".question")).to_contain_text("Allow this change?")
    press(latest(page), "Allow")
    expect(latest(page)).to_contain_text("1 change made, 2 changes made by an earlier try")
    assert len(helpdesk.writes) == 3


def test_no_file_is_lost_and_an_answer_keeps_the_one_that_it_made(page, model):
    for text, choice in [(b"one", None), (b"two", "Keep both"), (b"three", "Replace it")]:
        page.locator("#chosen").set_input_files({"name": "a.txt", "mimeType": "text/plain", "buffer": text})
        if choice:
            press(page, choice)
        expect(page.locator("#attached .good")).to_have_count(1 + [None, "Keep both", "Replace it"].index(choice))
    expect(page.get_by_label("Message", exact=True)).to_have_value("a.txt a-2.txt ")
    for text in ("four", "five"):
        model.codes(f"write {text}", f"result = workspace_write_file('a.txt', '{text}')")
        press(send(page, f"write {text}"), "Allow")
        expect(latest(page).get_by_role("link", name="a.txt")).to_be_visible()
    site, first = page.url.partition("/chat/")[0], page.get_by_role("link", name="a.txt").first
    assert page.request.get(site + first.get_attribute("href")).text() == "four"
    kept = [page.request.get(f"{site}/files/download/?name=a{end}.txt").text() for end in ("", "-2", "-3", "-4")]
    assert kept == ["five", "two", "three", "four"]
