"""Keep what the local model has read of the prompt's prefix on disk, since reading it takes minutes."""

import logging
import shutil
from pathlib import Path

import httpx2

from agent.values import digest

log = logging.getLogger(__name__)

FOLDER, FILE = "model-prefix", "prefix.bin"


def folder_for(model_file: Path, state: Path) -> Path:
    """What one model has read means nothing to another, so that goes."""
    status = model_file.stat()
    folder = state / FOLDER / digest([str(model_file), status.st_size, status.st_mtime_ns])
    if not folder.exists():
        shutil.rmtree(folder.parent, ignore_errors=True)
        folder.mkdir(mode=0o700, parents=True)
    return folder


def save(base_url: str, key: str) -> None:
    _ask_server("save", base_url, key)


def restore(base_url: str, key: str, folder: Path) -> None:
    """An outdated prefix does no harm: the server uses it only as far as the next prompt is the same."""
    if (folder / FILE).exists():
        _ask_server("restore", base_url, key)


def _ask_server(action: str, base_url: str, key: str) -> None:
    address, headers = f"{base_url.removesuffix('/v1')}/slots/0?action={action}", {"Authorization": f"Bearer {key}"}
    try:
        httpx2.post(address, json={"filename": FILE}, headers=headers, timeout=900, trust_env=False).raise_for_status()
    except httpx2.HTTPError as error:
        log.warning("The local model could not %s its prefix, and will read it anew: %s", action, error)
