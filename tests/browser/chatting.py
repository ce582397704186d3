"""What a person does in the chat."""

from playwright.sync_api import expect


def send(page, task):
    """Send a task, and return its card."""
    count = page.locator("article").count()
    page.get_by_label("Message", exact=True).fill(task)
    page.keyboard.press("Enter")
    expect(card := page.locator("article").nth(count)).to_be_visible()
    return card


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def latest(page):
    return page.locator("article").last
