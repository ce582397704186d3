from playwright.sync_api import expect

CODE = "def note(ticket_id: int, text: str):\n    return helpdesk_add_comment(ticket_id=ticket_id, text=text)['text']"
EXAMPLES = [
    {"task": f'note "{text}" on ticket {id}', "arguments": {"ticket_id": id, "text": text}}
    for id, text in [(1001, "hi"), (1002, "seen it")]
]


def test_a_batch_is_previewed_approved_followed_and_downloaded(product, helpdesk, sign_in, accessible, tmp_path):
    product.start().api("admin").post("flows/", json={"name": "note", "code": CODE, "examples": EXAMPLES})
    table = tmp_path / "notes.csv"
    rows = "".join(f"{1001 + n},<b>note {n}</b>\n" for n in range(20))
    table.write_text(f"Notes of May\n\nticket_id,Remark\n7,lost\n{rows}")
    page = sign_in(product)
    page.goto(f"{product.url}/flows/note/")
    page.get_by_text("Run it for each row of a table").click()
    page.get_by_label("A CSV file or a workbook").set_input_files(table)
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_role("alert").first).to_contain_text("Choose the one for text of: ticket_id, Remark")
    page.get_by_label("Column for text").select_option("Remark")
    page.get_by_role("button", name="Read it this way").click()
    expect(page.get_by_text("Would call").last).to_contain_text("<b>note 1</b>")
    accessible()
    assert not helpdesk.writes

    page.get_by_role("button", name="Allow the changes and run 21 rows").click()
    expect(page.get_by_role("button", name="Retry 1 failed")).to_be_visible()
    expect(page.get_by_text("21 of 21 rows done").first).to_be_visible()
    accessible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the results").click()
    assert download.value.path().read_text().count("succeeded") == len(helpdesk.writes) == 20

    table.write_text("ticket_id,text\n1001,again\n")
    done = product.command("batch", "note", str(table), "--user", "admin", "--yes")
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[1].startswith("1001,again,2,succeeded,again,,batch:")
