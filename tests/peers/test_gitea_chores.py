"""In a browser, on a real Gitea: chores that need a judgment or several messages are saved, and replay on new data."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.browser.chatting import latest, press, send
from tests.browser.conftest import accessible, browser, console, page, sign_in  # noqa: F401
from tests.peers.test_gitea import gitea  # noqa: F401

pytestmark = pytest.mark.peers
TRIAGE = "label each unlabelled issue of dev/{} as bug or question"
LOOK = "print([(i['number'], i['title']) for i in gitea_issue_list_issues('dev', 'app') if not i['labels']])"
BY_EYE = """for number, kind in {1: 'bug', 2: 'question'}.items():
    gitea_issue_add_label('dev', 'app', number, labels=[kind])
result = 2"""
JUDGING = """repo = {!r}
issues = [i for i in gitea_issue_list_issues('dev', repo, type='issues') if not i['labels']]
kinds = ask_model_each('Is it a bug or a question?', [i['title'] for i in issues], ['bug', 'question'])
for issue, kind in zip(issues, kinds):
    gitea_issue_add_label('dev', repo, issue['number'], labels=[kind])
result = [{{'issue': issue['title'], 'label': kind}} for issue, kind in zip(issues, kinds)]"""
ISSUES = "[{{'title': i['title'], 'comments': i['comments']}} for i in gitea_issue_list_issues('dev', {!r})]"
SENTENCE = "the {} most discussed issues of dev/{} with {} in the title"
WHOLE = (
    f"issues = [i for i in {ISSUES.replace('{!r}', '{1!r}')} if {{2!r}} in i['title']]\n"
    "result = sorted(issues, key=lambda i: -i['comments'])[:{0}]"
)


@pytest.fixture
def chat(gitea, product, sign_in, model):  # noqa: F811
    gitea.post("user/repos", json={"name": "site"}).raise_for_status()
    for repository in ("app", "site"):
        for name in ("bug", "question"):
            gitea.post(f"repos/dev/{repository}/labels", json={"name": name, "color": "#00aabb"}).raise_for_status()
    product.environment["GITEA_TOKEN"] = gitea.headers["Authorization"].split()[1]
    return sign_in(product.start())


def open_issues(api, repository, **comments):
    for title, count in comments.items():
        issue = api.post(f"repos/dev/{repository}/issues", json={"title": title.replace("_", " ")}).json()
        for _ in range(count):
            api.post(f"repos/dev/{repository}/issues/{issue['number']}/comments", json={"body": "+1"})


def give_example(card, task):
    card.get_by_role("textbox", name="Another example").fill(task)
    press(card, "Continue")
    expect(card.locator(".saved")).to_be_visible()


def test_a_triage_is_saved_with_its_judgment_and_labels_new_issues(chat, gitea, model, accessible):  # noqa: F811
    open_issues(gitea, "app", Login_crashes=0, How_do_I_export=0)
    open_issues(gitea, "site", Footer_overlaps=0)
    model.codes(TRIAGE.format("app"), LOOK, BY_EYE, JUDGING.format("app"))
    model.codes(TRIAGE.format("site"), JUDGING.format("site"))
    model.says("Data: ", lambda request: "question" if re.search('Data: .?"How', str(request.json)) else "bug")
    press(card := send(chat, TRIAGE.format("app")), "Allow")
    press(card, "Save Workflow")
    expect(latest(chat)).to_contain_text("wrote its own verdicts")
    accessible()
    press(latest(chat), "Solve it again")
    give_example(latest(chat), TRIAGE.format("site"))
    expect(latest(chat)).to_contain_text("This flow asks the model")

    open_issues(gitea, "app", How_is_it_licensed=0, Upload_hangs=0, Search_is_empty=0)
    press(card := send(chat, TRIAGE.format("app")), "Allow")
    expect(card.locator(".replayed")).to_contain_text("3 model calls")
    labels = {i["number"]: [each["name"] for each in i["labels"]] for i in gitea.get("repos/dev/app/issues").json()}
    assert (
        labels == {5: ["bug"], 4: ["bug"]}
        and gitea.get("repos/dev/app/issues/3/labels").json()[0]["name"] == "question"
    )
    assert gitea.get("repos/dev/site/issues/1/labels").json() == []


def test_a_report_that_was_refined_over_three_messages_replays_on_new_issues(chat, gitea, model, accessible):  # noqa: F811
    open_issues(gitea, "app", slow_start=1, slow_search=3, slow_login=2, typo=5)
    open_issues(gitea, "site", broken_link=1, broken_logo=2, typo=0)
    for task, code in {
        "list the issues of dev/app": f"result = {ISSUES.format('app')}",
        "only those with slow in the title": "result = [i for i in previous_result if 'slow' in i['title']]",
        "now just the 2 most discussed": "result = sorted(previous_result, key=lambda i: -i['comments'])[:2]",
    }.items():
        model.codes(task, code)
        expect((card := send(chat, task)).locator(".in-short")).to_be_visible()
    expect(card.locator(".in-short")).to_contain_text("sorted by comments, highest first; took the first 2")
    for values in [(2, "app", "slow"), (3, "site", "broken")]:
        model.codes(SENTENCE.format(*values), WHOLE.format(*values))
    model.says('{"task": "..."}', json.dumps({"task": SENTENCE.format(2, "app", "slow")}))
    press(card, "Save Workflow")
    expect(latest(chat).get_by_label("The whole task")).to_have_value(SENTENCE.format(2, "app", "slow"))
    accessible()
    press(latest(chat), "Continue")
    give_example(latest(chat), SENTENCE.format(3, "site", "broken"))

    open_issues(gitea, "app", slow_export=4)
    card = send(chat, SENTENCE.format(3, "app", "slow"))
    expect(card.locator(".replayed")).to_contain_text("no model call")
    expect(card.locator("tbody td:first-child")).to_have_text(["slow export", "slow search", "slow login"])
