from playwright.sync_api import expect


def test_the_apis_page_makes_a_call_for_whoever_is_signed_in(product, sign_in):
    page = sign_in(product.start())
    page.goto(f"{product.url}/api/v1/docs/#/flows/flowsMatchCreate")
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"decision": "none"')
