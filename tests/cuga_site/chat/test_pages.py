"""What the pages show, and how they take bad input."""

import html
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.template.loader import render_to_string
from filelock import FileLock
from hypothesis import given
from hypothesis import strategies as st

from agent.llm.local import status
from agent.models import Conversation, Run
from agent.runs.result_in_words import answer_from
from agent.tables.csv_export import safe_cell
from agent.tools.builtin import workspace
from cuga_site.chat import cards
from cuga_site.chat.markup import markdown
from cuga_site.runs.start import start_flow
from flows.models import SavedFlow
from tests.cuga_site.browsing import chat, look_up_flow, post, visit

MARKUP = "\"'><x-mark onclick=alert(1)>"
TEXTS = st.text(max_size=5) | st.sampled_from([MARKUP, "items", "text", ""])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=10,
)
COMMENT = "result = helpdesk_add_comment(ticket_id={}, text={!r})['text']"


@pytest.fixture
def client(owner, model, helpdesk):
    return visit(owner)


def answer(client, run, **data):
    run.refresh_from_db()
    return post(client, f"/runs/{run.pk}/answer/", **{"question": run.question["number"], **data})


def download(client, address):
    return b"".join(client.get(address).streaming_content)


def test_markup_from_anywhere_shows_as_text(client, owner, model, helpdesk):
    def shows_text(address):
        page = client.get(address, follow=True).text
        return "<x-mark" not in page and MARKUP in html.unescape(page)

    helpdesk.after = lambda request: {"id": 1, "text": MARKUP, "title": MARKUP, MARKUP: [{MARKUP: MARKUP}]}
    model.codes("comment on 1001", f"print({MARKUP!r})\nresult = helpdesk_add_comment(1001, {MARKUP!r})")
    address, run = chat(client, f"{MARKUP} comment on 1001")
    assert run.status == "waiting" and shows_text(address)
    answer(client, run, reply="approve")
    post(client, f"/runs/{run.pk}/save/")
    run.refresh_from_db()
    guidelines = [{"id": 1, "content": MARKUP, "stage": MARKUP}]
    Run.objects.filter(pk=run.pk).update(details=run.details | {"guidelines": guidelines, "match": MARKUP})
    assert shows_text(address) and "Used 1 guideline" in client.get(address).text

    flow = look_up_flow(owner, wording=MARKUP + " ticket {}", description=MARKUP)
    workspace.store_file(owner, MARKUP, [b""])
    replayed, replay = chat(client, f"{MARKUP} ticket 1003")
    assert replay.route == "replay"
    SavedFlow.objects.filter(pk=flow.pk).update(drift=MARKUP)
    for page in (replayed, "/chat/", f"/chat/?q={MARKUP}", "/flows/", "/flows/look_up/", "/files/"):
        assert shows_text(page), page
    SavedFlow.objects.filter(pk=flow.pk).update(name=MARKUP, drift="", description="")  # no form accepts such a name
    assert shows_text("/flows/")


@pytest.mark.parametrize(
    "text",
    ["<script>1</script>", "![x](https://example.com/x.png)", "[x](javascript:1)", "```<img>\n<img>\n```", "|a|\n|-:|"],
)
def test_markdown_runs_and_fetches_nothing(text):
    assert not [part for part in ("<script", "<img", 'href="javascript', "style=") if part in markdown(text)]


def test_data_is_never_read_as_markdown(client, model, helpdesk):
    helpdesk.tickets[0]["title"] = "2*3*4 __init__"
    model.codes("title of ticket 1001", "result = helpdesk_get_ticket(1001)['title']")
    assert '<p class="exact value">2*3*4 __init__</p>' in client.get(chat(client, "title of ticket 1001")[0]).text


@given(JSON)
def test_any_result_is_shown(result):
    run = Run(status="succeeded", result=result, answer=answer_from(result))
    page = render_to_string("chat/card.html", {"card": cards.Card(run, [], 1, [], None, None, []), "run": run})
    assert "<x-mark" not in page and ('class="result sheet"' in page or 'class="exact value"' in page)


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        ("@a", "'@a"),
        (" \t=a", " \t'=a"),
        ("＝a", "'＝a"),
        ("a;=b", "a;'=b"),
        (-1.5, "-1.5"),
        ("-7", "-7"),
        ("a-b", "a-b"),
    ],
)
def test_a_cell_cannot_become_a_formula(value, cell):
    assert safe_cell(value) == cell


@pytest.mark.parametrize(("task", "cause"), [(" \n", "empty"), ("x" * 20_001, "limits.task_characters")], ids=len)
def test_a_refused_task_names_the_cause_and_leaves_no_chat(client, task, cause):
    response = post(client, "/chat/begin/", task=task)
    assert response.status_code == 400 and cause in response.json()["detail"]
    assert not Conversation.objects.exists()


def test_odd_addresses_are_answered_without_a_crash(client, owner):
    look_up_flow(owner)
    address, _ = chat(client, "look up ticket 1003")
    for odd in ("%00", "-1", "9" * 30, "²", "%ff", "a" * 5000):
        pages = ["/chat/?q={0}&page={0}", "/flows/?q={0}&page={0}", "/files/?page={0}", "/chat/suggestions/?typed={0}"]
        assert {client.get(page.format(odd)).status_code for page in [*pages, address + "?turns={0}"]} == {200}
        missing = ["/flows/{0}/", "/flows/look_up/?run={0}", "/files/download/?name={0}"]
        assert {client.get(page.format(odd)).status_code for page in missing} == {404}
        assert post(client, f"/account/tokens/{'9' * 30}/revoke/").status_code == 404


def test_a_second_click_neither_answers_the_next_question_nor_saves_twice(client, model, helpdesk):
    model.codes(
        "open a ticket", "new = helpdesk_create_ticket(title='A')\nresult = helpdesk_add_comment(new['id'], 'B')"
    )
    _, run = chat(client, "open a ticket")
    first = run.question["number"]
    assert answer(client, run, reply="approve").status_code == 200
    assert answer(client, run, reply="approve", question=first).status_code == 409
    assert len(helpdesk.writes) == 1
    answer(client, run, reply="approve")
    post(client, f"/runs/{run.pk}/save/")
    post(client, f"/runs/{run.pk}/save/")
    assert run.sequels.count() == 1


def test_an_approval_shows_each_argument_whole_and_in_its_true_order(client, model):
    model.codes("comment on 1001", COMMENT.format(1001, "x" * 3000 + "\u202e001"))
    assert "x" * 3000 + r"\u202e001</dd>" in client.get(chat(client, "comment on 1001")[0]).text


def test_a_plan_is_amended_and_then_approved(client, model, configure):
    configure(advanced_features={"api_planner_hitl": True})
    plan = json.dumps({"steps": ["Read the tickets", "Count them"]})
    model.says("count the tickets", plan, plan, "```python\nresult = len(helpdesk_list_tickets())\n```")
    address, run = chat(client, "count the tickets")
    assert "<p>2. Count them</p>" in client.get(address).text
    assert "Write something first" in answer(client, run, text=" ").json()["detail"]
    answer(client, run, text="Only once")
    answer(client, run, reply="approve", text="")
    page = client.get(address).text
    assert "steps: Read the tickets; Count them" in page and "Only once</strong>" in page and ">120</p>" in page


def test_a_duplicate_save_offers_to_extend_the_flow(client, owner, model):
    look_up_flow(owner)
    for id in (1003, 1004):
        model.codes(f"name {id}", f"result = helpdesk_get_ticket({id})['title']")
    address, run = chat(client, "name 1003")
    post(client, f"/runs/{run.pk}/save/")
    answer(client, saving := run.sequels.get(), text="name 1004")
    assert "Add to it" in client.get(address).text
    answer(client, saving, reply="approve")
    assert "Extended and verified" in client.get(address).text


def test_a_run_from_outside_the_chat_is_listed_and_answered(client, ask, model, helpdesk):
    model.codes("comment on 1001", COMMENT.format(1001, "hi"))
    run = ask("comment on 1001")
    assert f"/runs/{run.pk}/" in client.get("/").text
    assert "Allow this change?" in client.get(f"/runs/{run.pk}/").text
    answer(client, run, reply="approve")
    assert len(helpdesk.writes) == 1


def test_deleting_a_chat_stops_its_runs_and_keeps_them(client, model):
    model.codes("comment on 1001", COMMENT.format(1001, "hi"))
    address, run = chat(client, "comment on 1001")
    post(client, f"{address}delete/")
    assert client.get(address).status_code == 404
    assert "You stopped the run." in client.get(f"/runs/{run.pk}/").text


def test_a_long_chat_opens_at_its_end_and_reaches_back(client, owner):
    look_up_flow(owner)
    address, first = chat(client, "look up ticket 1003")
    later = {"owner": owner, "conversation": first.conversation, "status": "succeeded", "task": "later"}
    Run.objects.bulk_create(Run(**later) for _ in range(cards.TURNS))
    page = client.get(address).text
    assert "Ticket 3" not in page and "Show earlier messages" in page
    assert "Ticket 3" in client.get(f"/runs/{first.pk}/", follow=True).text


def test_a_rating_is_given_and_taken_back(client, model):
    model.codes("count the tickets", "result = len(helpdesk_list_tickets())")
    address, run = chat(client, "count the tickets")
    post(client, f"/runs/{run.pk}/rate/", rating="down")
    assert 'aria-pressed="true" aria-label="Bad answer"' in client.get(address).text
    post(client, f"/runs/{run.pk}/rate/", rating="")
    assert 'aria-pressed="true"' not in client.get(address).text


def test_the_form_of_a_flow_names_a_wrong_argument_and_a_drifted_flow_offers_its_repair(
    client, owner, helpdesk, settled
):
    flow = look_up_flow(owner)
    assert "has to be a whole number" in post(client, "/flows/look_up/run/", **{"argument.ticket_id": "x"}).text
    assert "ticket_id is missing" in post(client, "/flows/look_up/run/").text
    assert "at least one example" in post(client, "/flows/look_up/examples/", examples="\r\n").text
    assert not Conversation.objects.exists()
    helpdesk.renamed = {"title": "subject"}
    settled(start_flow(owner, flow, {"ticket_id": 1001}))
    assert ">Repair</button>" in client.get("/flows/look_up/").text
    assert "Repairing look_up" in client.get(post(client, "/flows/look_up/repair/").json()["go"]).text


def test_an_upload_comes_back_only_as_a_download_and_within_the_limit(client, configure):
    configure(limits={"upload_mb": 1})
    post(client, "/files/upload/", file=SimpleUploadedFile("page.html", b"<p>hi"))
    response = client.get("/files/download/?name=page.html")
    assert (response["Content-Type"], b"".join(response)) == ("application/octet-stream", b"<p>hi")
    assert response["Content-Disposition"].startswith("attachment")
    assert "larger than 1 MB" in post(client, "/files/upload/", file=SimpleUploadedFile("page.html", b"x" * 2**21)).text
    assert download(client, "/files/download/?name=page.html") == b"<p>hi"
    assert "not a name inside" in post(client, "/files/upload/", file=SimpleUploadedFile(".env", b"x")).text


def test_the_chat_shows_the_local_models_state_and_not_its_key(owner, settings):
    client = visit(owner)
    assert "No model is available" in client.get("/").text
    with FileLock(settings.CUGA_STATE / status.LOCK):
        status.write_status(settings.CUGA_STATE, status.Status("downloading", "Downloading the model", 0.42))
        assert "42%" in client.get("/").text and '<progress value="0.420"' in client.get("/chat/model/").text
        status.write_status(settings.CUGA_STATE, status.Status("ready", "Ready", None, "http://127.0.0.1:1", "sesame"))
        page = client.get("/chat/model/").text
    assert "A small model on this machine" in page and "sesame" not in page and "data-preparing" not in page


def test_error_pages_say_what_to_do_under_the_security_policy(client):
    missing = client.get("/nowhere/")
    assert "There is no such page" in missing.text and "default-src 'self'" in missing["Content-Security-Policy"]
    assert "server.public_url" in client.get("/", headers={"Host": "elsewhere.example"}).text
    assert "Something went wrong" in render_to_string("500.html")  # as Django renders it: with no request
