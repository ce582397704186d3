"""One server serves all these tests, and each test has a user of its own."""

import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.helpdesk import Helpdesk
from tests.support.scripted_model import ScriptedModel

MAKE_USERS = """
import django; django.setup()
from django.contrib.auth.models import User
from cuga_site.accounts.sign_in import issue_link
print(*(issue_link(User.objects.create_user(f"user{number}")) for number in range(30)))
"""


@pytest.fixture(scope="package")
def site(tmp_path_factory, install):
    with closing(ScriptedModel()) as model, closing(Helpdesk()) as helpdesk:
        environment = {**model.environment, "CUGA_LIMITS__UPLOAD_MB": "1"}
        environment["DJANGO_SETTINGS_MODULE"] = "cuga_site.settings"
        with install(tmp_path_factory.mktemp("home"), environment, {"helpdesk": helpdesk.document_url}) as product:
            product.start()
            links = subprocess.check_output([sys.executable, "-c", MAKE_USERS], env=product.environment, text=True)
            yield model, helpdesk, (product.url + link for link in links.split())
        assert "Traceback" not in product.log


@pytest.fixture
def model(site):
    site[0].script.clear()
    return site[0]


@pytest.fixture
def helpdesk(site):
    helpdesk = site[1]
    helpdesk.writes, helpdesk.renamed, helpdesk.after = [], {}, lambda request: None
    return helpdesk


@pytest.fixture
def page(page, site, helpdesk):
    page.goto(next(site[2]))
    return page
