"""The real `cuga` command, in a home of its own."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager, suppress
from itertools import cycle, islice
from urllib.parse import urlsplit

import httpx2
import psycopg

# Below the ports that the kernel hands out, and apart for each worker, so that nobody takes one before its server does.
_worker = int(os.environ.get("PYTEST_XDIST_WORKER", "0").removeprefix("gw"))
_own_ports = range(11_000 + _worker, 32_000, 16)
_ports = islice(cycle(_own_ports), os.getpid() * 97 % len(_own_ports), None)


def free_port():
    for port in islice(_ports, len(_own_ports)):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise OSError("No port is free.")


def eventually(condition, seconds=30):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.05)
    return value


@contextmanager
def own_database():
    """The environment for a new PostgreSQL database if DATABASE_URL is set, and for SQLite if it is not."""
    url, name = os.environ.get("DATABASE_URL"), f"cuga_{uuid.uuid4().hex}"
    if not url:
        yield {}
        return
    with psycopg.connect(url, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}")
    try:
        yield {"DATABASE_URL": urlsplit(url)._replace(path=f"/{name}").geturl()}
    finally:
        with psycopg.connect(url, autocommit=True) as server:
            server.execute(f"DROP DATABASE {name} WITH (FORCE)")


class Product:
    def __init__(self, home, environment=None, services=None, program=(sys.executable, "-m", "cuga_site")):
        self.home, self.port, self.process, self.program = home, free_port(), None, program
        self.url, self.log_path = f"http://127.0.0.1:{self.port}", home / f"server-{self.port}.log"
        self.environment = {**os.environ, "CUGA_HOME": str(home), **(environment or {})}
        if services:
            entries = [{name: {"url": url}} for name, url in services.items()]
            (home / "mcp_servers.yaml").write_text(json.dumps({"services": entries}))

    def command(self, *words, **options):
        words = [*self.program, *words]
        return subprocess.run(words, env=self.environment, cwd=self.home, capture_output=True, text=True, **options)

    def start(self, *words):
        return self.launch([*self.program, "start", *words, "--port", str(self.port)])

    def launch(self, words, seconds=90):
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen(
                words, env=self.environment, cwd=self.home, stdout=log, stderr=log, start_new_session=True
            )
        eventually(lambda: self.process.poll() is not None or "cuga-flows is ready" in self.log, seconds)
        assert self.process.poll() is None, self.log
        return self

    def stop(self, how=signal.SIGINT):
        if self.process and self.process.poll() is None:
            self.process.send_signal(how)
            try:
                self.process.wait(20)
            finally:
                self.process.kill()

    @property
    def log(self):
        return self.log_path.read_text()

    @property
    def sign_in_link(self):
        return re.search(r"http\S+/sign-in/\S+", self.log)[0]

    def api(self, username="owner"):
        token = self.command("token", "--user", username, check=True).stdout.strip()
        return httpx2.Client(base_url=f"{self.url}/api/v1/", headers={"Authorization": f"Bearer {token}"}, timeout=330)
