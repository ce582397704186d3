"""The package as it is installed, away from the checkout."""

import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from tests.support.product import Product
from tests.support.teaching import LONGEST

pytestmark = pytest.mark.peers
ROOT = Path(__file__).parents[2]


def test_the_wheel_alone_teaches_replays_and_serves_its_pages(home, model, helpdesk, tmp_path):
    uv, folder = ROOT / ".tools/bin/uv", tmp_path / "with space"
    subprocess.run([uv, "build", "--quiet", "--wheel", "--out-dir", tmp_path, ROOT], check=True)
    subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, folder], check=True)
    subprocess.run([uv, "pip", "install", "--quiet", "--python", folder, *tmp_path.glob("*.whl")], check=True)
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
