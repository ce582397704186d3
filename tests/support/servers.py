"""PostgreSQL and Valkey servers of one's own, from the binaries on PATH."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg
import redis

from tests.support.product import eventually, free_port

PROGRAMS = ("initdb", "postgres", "valkey-server")


class Server:
    def __init__(self):
        self.port, self.process, self.folder = free_port(), None, Path(tempfile.mkdtemp(prefix="cuga-server-"))

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(self.words, stdout=log, stderr=log, cwd=self.folder, **self.account)
        eventually(lambda: self.process.poll() is not None or self.answers(), 120)
        assert self.process.poll() is None, (self.folder / "log").read_text()
        return self

    def crash(self):
        self.process.send_signal(self.sudden_end)
        self.process.wait()


class Postgres(Server):
    sudden_end = signal.SIGQUIT  # ends its children too, with no checkpoint

    def __init__(self):
        super().__init__()
        self.url, data = f"postgresql://postgres@127.0.0.1:{self.port}/postgres", self.folder / "data"
        self.account = {}
        if os.geteuid() == 0:  # which PostgreSQL refuses
            self.account = {"user": "nobody", "group": "nogroup", "extra_groups": []}
            shutil.chown(self.folder, "nobody")
        initdb = ["initdb", "-D", data, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(initdb, check=True, stdout=subprocess.DEVNULL, cwd=self.folder, **self.account)
        self.words = ["postgres", "-D", data, "-p", str(self.port), "-h", "127.0.0.1", "-k", "", "-N", "300"]

    def answers(self):
        try:
            return bool(self.query("SELECT 1"))
        except psycopg.OperationalError:
            return False

    def query(self, statement):
        with psycopg.connect(self.url, autocommit=True) as connection:
            return connection.execute(statement).fetchall()

    def drop_connections(self):
        others = "backend_type = 'client backend' AND pid <> pg_backend_pid()"
        self.query(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {others}")


class Valkey(Server):
    """It stores nothing, so a restart loses every queued job."""

    sudden_end, account = signal.SIGKILL, {}

    def __init__(self):
        super().__init__()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.words = ["valkey-server", "--port", str(self.port), "--bind", "127.0.0.1", "--save", ""]
        self.client = redis.Redis.from_url(self.url)

    def answers(self):
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False

    def drop_connections(self):
        for kind in ("normal", "pubsub"):
            self.client.client_kill_filter(_type=kind, skipme=True)
