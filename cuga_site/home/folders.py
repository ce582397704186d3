"""The home: one installation's settings, workspace, database and secrets."""

import os
import secrets
from pathlib import Path

from filelock import FileLock


class HomeError(Exception):
    """The home or its settings cannot be used. The message says how to mend that."""


def find_home() -> Path:
    return Path(os.environ.get("CUGA_HOME") or ".").expanduser().resolve()


def prepare_state(home: Path) -> Path:
    state = home / ".cuga"
    try:
        (home / "cuga_workspace").mkdir(parents=True, exist_ok=True)
        state.mkdir(mode=0o700, exist_ok=True)
        state.chmod(0o700)
    except OSError as error:
        raise HomeError(f"{home} cannot be the home ({error.strerror}). Set CUGA_HOME to a writable folder.") from None
    return state


def secret_key(state: Path) -> str:
    if key := os.environ.get("CUGA_SECRET_KEY"):
        return key
    path = state / "secret-key"
    with FileLock(state / "secret-key.lock"):
        if not path.exists() or not path.read_text():
            path.touch(mode=0o600)
            path.write_text(secrets.token_urlsafe(50))
        return path.read_text()
