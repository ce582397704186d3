"""The local model's state. It stands in a file, so that every process of a home can read it."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

FILE = "local-model.json"
LOCK = "local-model.lock"
CONTEXT_TOKENS = 8192
ABSENT = (
    "No model is available. Set OPENAI_API_KEY or OPENAI_BASE_URL, connect a model in the admin, "
    "or run `cuga start` to serve the local one."
)


@dataclass(frozen=True)
class Status:
    state: Literal["absent", "downloading", "converting", "loading", "ready", "failed"]
    detail: str = ""
    progress: float | None = None  # 0 to 1
    base_url: str = ""
    api_key: str = ""

    @property
    def preparing(self) -> bool:
        return self.state in ("downloading", "converting", "loading")


def write_status(folder: Path, status: Status) -> None:
    draft = folder / f"{FILE}.draft"
    draft.touch(mode=0o600)  # it holds the API key
    draft.write_text(json.dumps(asdict(status)))
    draft.replace(folder / FILE)


def read_status(folder: Path) -> Status:
    try:
        status = Status(**json.loads((folder / FILE).read_text()))
    except FileNotFoundError:
        return Status("absent", ABSENT)
    return status if status.state == "failed" or _is_served(folder) else Status("absent", ABSENT)


def _is_served(folder: Path) -> bool:
    """The supervisor holds the lock while it lives, so a file left by a killed one is not believed."""
    try:
        with FileLock(folder / LOCK, timeout=0):
            return False
    except Timeout:
        return True
