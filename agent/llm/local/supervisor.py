"""Keep the local model served for a home. Its processes share one model, and one takes over when its server ends."""

import logging
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from filelock import FileLock, Timeout

from agent.config import config
from agent.llm.local.status import FILE, LOCK, Status, read_status, write_status

log = logging.getLogger(__name__)

STARTING = Status("loading", "Starting the local model")
MAX_STARTS = 3
POLL_SECONDS = 0.1
# OpenMP's threads would otherwise spin for milliseconds at each barrier, and starve whatever shares their cores.
NO_SPINNING = {"OMP_WAIT_POLICY": "passive", "GOMP_SPINCOUNT": "2000", "KMP_BLOCKTIME": "0"}


@contextmanager
def serving_local_model(folder: Path | None = None, on_ready: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Serve the model to the home whose state is in `folder`, by default this one. Model calls wait until it is up."""
    stopping, begun = threading.Event(), threading.Event()
    arguments = folder or settings.CUGA_STATE, _source(), on_ready, begun, stopping
    supervisor = threading.Thread(target=_supervise, args=arguments, name="local model", daemon=True)
    supervisor.start()
    begun.wait()
    try:
        yield
    finally:
        stopping.set()
        supervisor.join()


def _source() -> str:
    named = config().model.local
    path = settings.CUGA_HOME / Path(named).expanduser()
    return str(path) if path.exists() else named


def _supervise(
    folder: Path, source: str, on_ready: Callable[[], None], begun: threading.Event, stopping: threading.Event
) -> None:
    while not stopping.is_set():
        try:
            with FileLock(folder / LOCK, timeout=3 * POLL_SECONDS):
                write_status(folder, STARTING)
                begun.set()
                _keep_served(folder, source, on_ready, stopping)
                (folder / FILE).unlink(missing_ok=True)
        except Timeout:
            continue
        except OSError as error:
            log.error("The local model cannot be started: %s", error)
            return
        finally:
            begun.set()


def _keep_served(folder: Path, source: str, on_ready: Callable[[], None], stopping: threading.Event) -> None:
    for _ in range(MAX_STARTS):
        code = _run_server(folder, source, on_ready, stopping)
        if stopping.is_set():
            return
        if read_status(folder).state == "failed":
            break
        write_status(folder, STARTING)
        log.warning("The local model's process ended with code %s", code)
    else:
        detail = (
            f"The local model's process ended {MAX_STARTS} times, last with code {code}. It needs about 4 GB of free "
            "memory. Start cuga again, or set OPENAI_API_KEY or OPENAI_BASE_URL to use another model."
        )
        write_status(folder, Status("failed", detail))
    log.error("%s", read_status(folder).detail)
    stopping.wait()


def _run_server(folder: Path, source: str, on_ready: Callable[[], None], stopping: threading.Event) -> int:
    # -P keeps the current folder, where users' files lie, off the import path. Ctrl-C reaches the parent only.
    words = [sys.executable, "-P", "-m", "agent.llm.local.server", str(folder), source, str(config().model.local_bits)]
    shown = STARTING.state
    with subprocess.Popen(words, stdin=subprocess.PIPE, env=NO_SPINNING | os.environ, start_new_session=True) as child:
        while child.poll() is None and not stopping.wait(POLL_SECONDS):
            if shown == "ready" or (status := read_status(folder)).state in (shown, "failed"):
                continue
            log.info("%s", status.detail)
            if (shown := status.state) == "ready":
                threading.Thread(target=on_ready, name="warm-up", daemon=True).start()
        child.kill()
    return child.returncode
