"""Several processes of the product that share one home."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from tests.support.product import Product, eventually


class Worker(Product):
    def start(self, *words):
        words = [sys.executable, "-m", "cuga_site", "worker", *words]
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen(
                words, env=self.environment, cwd=self.home, stdout=log, stderr=log, start_new_session=True
            )
        eventually(lambda: self.process.poll() is not None or "worker is ready" in self.log, 120)
        assert self.process.poll() is None, self.log
        return self


class Cluster:
    def __init__(self, home, environment, webs, workers, services=None):
        self.webs = [Product(home, environment, services) for _ in range(webs)]
        self.workers = [Worker(home, environment) for _ in range(workers)]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in (*self.webs, *self.workers):
            process.stop(signal.SIGKILL)

    def start(self, *words):
        """All at once. The words are for `cuga start`."""
        with ThreadPoolExecutor() as threads:
            starting = [threads.submit(web.start, *words) for web in self.webs]
            for started in [*starting, *(threads.submit(worker.start) for worker in self.workers)]:
                started.result()
        return self
