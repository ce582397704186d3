import os
import shutil
import socket

import pytest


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
