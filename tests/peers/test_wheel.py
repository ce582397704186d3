"""The package as it is installed, away from the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from tests.support.product import Product
from tests.support.teaching import LONGEST

pytestmark = pytest.mark.peers
ROOT = Path(__file__).parents[2]
UV = ROOT / ".tools/bin/uv"


def from_a_wheel(folder):
    subprocess.run([UV, "build", "--quiet", "--wheel", "--out-dir", folder.parent, ROOT], check=True)
    subprocess.run([UV, "venv", "--quiet", "--python", sys.executable, folder], check=True)
    subprocess.run([UV, "pip", "install", "--quiet", "--python", folder, *folder.parent.glob("*.whl")], check=True)


def as_a_tool_from_git(folder):
    places = {"UV_TOOL_DIR": str(folder / "tools"), "UV_TOOL_BIN_DIR": str(folder / "bin")}
    words = [UV, "tool", "install", "--quiet", "--python", sys.executable, f"git+{ROOT.as_uri()}"]
    subprocess.run(words, env=os.environ | places, check=True)


@pytest.mark.parametrize("install_into", [from_a_wheel, as_a_tool_from_git])
def test_the_package_alone_teaches_replays_and_serves_its_pages(install_into, home, model, helpdesk, tmp_path):
    install_into(folder := tmp_path / "with space")
    product = Product(home, {"PYTHONPATH": "", "DATABASE_URL": ""}, program=[folder / "bin/cuga"])
    model.codes("get the longest ticket", LONGEST.format(1))
    model.codes("get the longest 2 tickets", LONGEST.format(2))
    try:
        api = product.start().api("admin")
        first = api.post("runs/", json={"task": "get the longest ticket", "wait": 60}).json()
        saved = api.post(
            f"runs/{first['id']}/save/", json={"examples": ["get the longest 2 tickets"], "wait": 60}
        ).json()
        replay = api.post("runs/", json={"task": "get the longest 4 tickets", "wait": 60}).json()
        assert (replay["route"], replay["result"]) == ("replay", helpdesk.longest(4))
        with httpx2.Client(base_url=product.url, follow_redirects=True) as browser:
            pages = [
                product.sign_in_link,
                f"/flows/{saved['flow']}/",
                "/admin/",
                "/static/js/chat.js",
                "/static/admin/css/base.css",
            ]
            assert [browser.get(page).status_code for page in pages] == [200] * len(pages)
            assert "graph-canvas" in browser.get(pages[1]).text
    finally:
        product.stop()
