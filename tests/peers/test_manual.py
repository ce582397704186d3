"""The README and the tutorial, followed word for word in a browser. The model is scripted."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.chatting import latest, press, send
from tests.browser.conftest import browser, console, page  # noqa: F401
from tests.peers.test_gitea import gitea  # noqa: F401
from tests.support.mail import mail_server
from tests.support.product import Product, eventually
from tests.test_docs import PAGES, ROOT, blocks

pytestmark = pytest.mark.peers
README, TUTORIAL = PAGES[ROOT / "README.md"], PAGES[ROOT / "docs/tutorial.md"]
TOP = "result = [a['name'] for a in sorted(crm_list_accounts(), key=lambda a: -a['revenue'])[:{}]]"


def teach_and_replay(page, first, example, new):  # noqa: F811
    press(send(page, first), "Save Workflow")
    latest(page).get_by_role("textbox", name="Another example").fill(example)
    press(latest(page), "Continue")
    expect(latest(page).locator(".saved")).to_be_visible()
    expect((card := send(page, new)).locator(".replayed")).to_contain_text("no model call")
    return card


def test_the_readmes_first_command_sets_up_a_fresh_clone_and_its_steps_replay(page, model, tmp_path):  # noqa: F811
    clone = tmp_path / "fresh clone"
    for name in subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines():
        (clone / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, clone / name)
    demo = Product(clone, {"DATABASE_URL": "", "PYTHONPATH": "", "VIRTUAL_ENV": ""})
    demo.environment["CUGA_SERVER_PORTS__DEMO"] = str(demo.port)
    tasks = re.findall(r"^\d\. .*?`(.+?)`", README, re.MULTILINE)
    for count, task in enumerate(tasks[:2], 1):
        model.codes(task, TOP.format(count))
    try:
        demo.launch(blocks("sh", README)[0].partition("#")[0].split(), seconds=600)
        page.goto(demo.sign_in_link)
        expect(teach_and_replay(page, *tasks).locator("tbody tr")).to_have_count(4)
    finally:
        os.killpg(demo.process.pid, 9)


def test_the_tutorial_leads_from_gitea_to_a_notice_by_mail(gitea, page, model, tmp_path, request):  # noqa: F811
    *setup, start, mail = blocks("sh", TUTORIAL)
    yours = {"http://localhost:3000": str(gitea.base_url).removesuffix("/api/v1/")}
    yours |= {"paste-your-token": os.environ["GITEA_TOKEN"], "~": str(tmp_path)}
    script = re.sub("|".join(yours), lambda found: yours[found[0]], "".join(setup))
    environment = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "DATABASE_URL": ""}
    product = Product(tmp_path / "gitea-tutorial", environment | {"GITEA_URL": yours["http://localhost:3000"]})
    del product.environment["CUGA_HOME"]
    request.addfinalizer(product.stop)
    listed = subprocess.check_output(["bash", "-ec", script], cwd=tmp_path, env=product.environment, text=True)
    assert set(re.findall(r"`(gitea_\w+)`", TUTORIAL)) == set(re.findall(r"\bgitea_\w+", listed))

    product.launch([*start.split(), "--port", str(product.port)])
    page.goto(product.sign_in_link)
    tasks = re.findall(r"^> (.+)", TUTORIAL, re.MULTILINE)
    for task in tasks[:2]:
        model.codes(task, f"result = [i['title'] for i in gitea_issue_list_issues('acme', '{task.split('/')[1]}')]")
    teach_and_replay(page, *tasks).get_by_role("link", name="Schedule this").click()
    for label, choice in re.findall(r"\*\*([\w ]+)\*\* to “(.+?)”", TUTORIAL):
        page.get_by_role("combobox", name=label).select_option(label=choice)
    with page.expect_navigation():
        press(page, "Start the schedule")
    api = product.api("admin")
    assert "Typo in the manual" in eventually(lambda: api.get("notices/").json()["results"], 90)[0]["text"]

    product.stop()
    with mail_server() as (address, mails):
        written = re.sub(r'mailtos://[^"]+', address.format(email="you@example.com"), mail)
        subprocess.run(["bash", "-ec", written], cwd=product.home, check=True)
        page.goto(f"{product.start().url}/notices/channels/")
        press(page, "Turn on mail")
        press(page, "Send a test to mail")
        assert eventually(lambda: mails)[0]["To"] == "you@example.com"
