"""The product's settings, in an empty home, with a database that threads can share."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith(("CUGA_", "OPENAI_", "AZURE_")) or name == "REDIS_URL"]:
    del os.environ[name]
os.environ["CUGA_HOME"] = tempfile.mkdtemp(prefix="cuga-tests-")
os.environ["CUGA_CLOCK__TIME_ZONE"] = "UTC"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each `cuga` that a test starts compiles the source anew
atexit.register(shutil.rmtree, os.environ["CUGA_HOME"], ignore_errors=True)

from cuga_site.settings import *  # noqa: E402, F403
from cuga_site.settings import CUGA_STATE, DATABASES  # noqa: E402

if "sqlite" in DATABASES["default"]["ENGINE"]:
    DATABASES["default"]["TEST"] = {"NAME": str(CUGA_STATE / "test.sqlite3")}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
