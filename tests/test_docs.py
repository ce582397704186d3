"""The manual against the product."""

import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest
from django.core.management import call_command

from agent.config import Config
from agent.tools.entries.keys import Entry
from agent.tools.entries.reading import read_entries
from cuga_site.cli import COMMANDS
from cuga_site.home.settings_file import KEYS, read_configuration

ROOT = Path(__file__).parents[1]
PAGES = {
    path: path.read_text() for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
}
MANUAL = "\n".join(text for text in PAGES.values() if "from cuga_site/cli/" not in text)


def blocks(language, text=MANUAL):
    found = re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert found
    return found


def test_the_reference_pages_are_current(tmp_path):
    call_command("reference", tmp_path)
    written = {ROOT / "docs" / page.name: page.read_text() for page in tmp_path.glob("*.md")}
    assert len(written) == 3 and written.items() <= PAGES.items(), "run `make docs`"


def test_every_link_leads_somewhere():
    for page, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / file).resolve() if file else page
            assert target.exists(), f"{page.name}: {file}"
            headings = re.findall(r"^#+ (.*)", PAGES.get(target, ""), re.MULTILINE)
            anchors = {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
            assert not anchor or anchor in anchors, f"{page.name}: {file}#{anchor}"


def test_every_setting_target_and_module_that_it_names_exists():
    settings = set(re.findall(rf"`((?:{'|'.join(Config.model_fields)})\.(?!client)\w+)", MANUAL))
    assert settings and not settings - set(KEYS)
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert set(re.findall(r"(?:^|`)make ([\w-]+)", MANUAL, re.MULTILINE)) <= set(targets)
    assert all(map(importlib.util.find_spec, re.findall(r"python -m ([\w.]+)", MANUAL)))


def test_every_command_that_it_shows_has_those_options():
    lines = set(re.findall(r"(?:^|[`(/ ])cuga ((?:[a-z]+)(?: [^`|#&)\n]*)?)(?=[`|#&)\n])", MANUAL, re.MULTILINE))
    assert set() < {line.split()[0] for line in lines} <= set(COMMANDS)
    for name, *words in (shlex.split(line.removesuffix("\\")) for line in lines):
        command = getattr(importlib.import_module(f"cuga_site.cli.{name}"), name)
        if isinstance(command, click.Group) and words:
            command = command.commands[words[0]]
        options = {option for parameter in command.params for option in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= options, (name, words)


def test_its_settings_and_server_files_are_read(home):
    for text in blocks("toml"):
        (home / "settings.toml").write_text(text)
        assert read_configuration(home, {}).config != Config()
    for text in blocks("yaml"):
        (home / "servers.yaml").write_text(text)
        assert {type(entry) for entry in read_entries(home / "servers.yaml").values()} == {Entry}


@pytest.mark.skipif(not shutil.which("curl"), reason="The examples use curl.")
def test_the_examples_for_integrators_run(product, model, tmp_path):
    model.codes(
        "top 3 accounts", "result = [a['name'] for a in sorted(crm_list_accounts(), key=lambda a: -a['revenue'])[:3]]"
    )
    model.codes("Ada Lee", "result = crm_list_contacts()[0]['name']")
    product.start("demo")
    script = "\n".join(blocks("sh", PAGES[ROOT / "docs/api.md"])).replace("http://127.0.0.1:7860", product.url)
    environment = product.environment | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    ran = subprocess.run(["bash", "-e", "-c", script], env=environment, capture_output=True, text=True)
    assert ran.returncode == 0 and '"status":"succeeded"' in ran.stdout, ran.stdout + ran.stderr

    [example] = blocks("python", PAGES[ROOT / "docs/memory-service.md"])
    given = {"token": product.command("token").stdout.strip(), "task": "count the bees"}
    given["messages"] = [{"role": "assistant", "content": "There are nine."}]
    exec(example.replace("http://127.0.0.1:8888", product.url), given)
    assert product.api("api").get(f"trajectories/{given['run']['id']}/").json()["outcome"] == "succeeded"
