import contextlib
import os
import shutil
import socket
import subprocess

import pytest

from tests.support.product import eventually


def program(name):
    """Its path. Without it the test is skipped, except in CI."""
    if not (path := shutil.which(name)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not on PATH: see .ci/install-peers")
    return path


def needs(*names):
    for name in names:
        program(name)


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def running(command, port, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as server:
        try:
            eventually(lambda: listening(port), 90)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()
