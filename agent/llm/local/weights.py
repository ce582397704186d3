"""Get the local model's file: from the user's cache folder, or else by downloading and converting it."""

import errno
import json
import os
import re
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from platformdirs import user_cache_path
from tqdm import tqdm

from agent.llm.local.status import Status

Report = Callable[[Status], None]
WEIGHTS, INDEX = "model.safetensors", "model.safetensors.index.json"  # of weights that come in several files
SMALL_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json")
OTHERWISE = "or set OPENAI_API_KEY or OPENAI_BASE_URL to use another model"


class Unavailable(Exception):
    """The local model cannot be served. The message names the cause and the remedy."""


def model_file(source: str, bits: int, report: Report) -> Path:
    """`source` is a GGUF file, a checkpoint's folder or a Hugging Face name."""
    if source.lower().endswith(".gguf"):
        if not Path(source).is_file():
            raise Unavailable(f"The local model's file {source} does not exist. Correct model.local, {OTHERWISE}.")
        return Path(source)
    target = user_cache_path("cuga-flows") / (re.sub(r"[^\w.-]+", "--", source).strip("-.") + f"-q{bits}_0.gguf")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{target}.lock"):  # another home may be at the same work
            if not target.exists():
                _convert(Path(source) if Path(source).is_dir() else _download(source, report), target, bits, report)
    except OSError as error:
        remedy = "Free some space" if error.errno == errno.ENOSPC else "Set XDG_CACHE_HOME to a writable folder"
        raise Unavailable(f"The local model cannot be stored ({error}). {remedy}, {OTHERWISE}.") from None
    return target


def _download(name: str, report: Report) -> Path:
    from huggingface_hub import constants, errors, hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(name, SMALL_FILES[0]), str) and not _missing(Path(cached).parent):
        return Path(cached).parent
    detail, unseen = f"Downloading the local model {name}", _bar(lambda _: None, shown=False)
    report(Status("downloading", detail, 0))
    try:
        for file in SMALL_FILES:
            checkpoint = Path(hf_hub_download(name, file, tqdm_class=unseen)).parent
        with suppress(errors.HfHubHTTPError):  # weights that come in one file have none
            hf_hub_download(name, INDEX, tqdm_class=unseen)
        sizes = {file: hf_hub_download(name, file, dry_run=True).file_size or 1 for file in _missing(checkpoint)}
        _require_space(Path(constants.HF_HUB_CACHE), total := sum(sizes.values()))
        detail, done = f"{detail} ({total / 1e9:.1f} GB, once)", 0
        for file, size in sizes.items():
            bar = _bar(lambda share: report(Status("downloading", detail, (done + share * size) / total)), shown=True)  # noqa: B023
            hf_hub_download(name, file, tqdm_class=bar)
            done += size
        return checkpoint
    except Exception as error:  # the hub's client raises its own errors, its HTTP library's and OSError
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EACCES, errno.EROFS):
            raise
        cause = str(error.__cause__ or error).strip().partition("\n")[0][:200]
        raise Unavailable(
            f"The local model {name} could not be downloaded from {constants.ENDPOINT} ({cause}). "
            f"Check the network and model.local, then start cuga again, {OTHERWISE}."
        ) from None


def _weight_files(checkpoint: Path) -> list[str]:
    index = checkpoint / INDEX
    return sorted(set(json.loads(index.read_text())["weight_map"].values())) if index.exists() else [WEIGHTS]


def _missing(checkpoint: Path) -> list[str]:
    return [file for file in (*_weight_files(checkpoint), *SMALL_FILES) if not (checkpoint / file).exists()]


def _convert(checkpoint: Path, target: Path, bits: int, report: Report) -> None:
    from agent.llm.local.conversion import convert

    if missing := _missing(checkpoint):
        raise Unavailable(f"{checkpoint} lacks {', '.join(missing)}. Correct model.local, {OTHERWISE}.")
    size = sum((checkpoint / file).stat().st_size for file in _weight_files(checkpoint))
    _require_space(target.parent, size * (bits + 1) // 16)
    draft, detail = target.with_suffix(".draft"), "Converting the local model (once)"
    progress = _bar(lambda share: report(Status("converting", detail, share)), shown=True)
    try:
        with progress(total=100, desc="Converting", bar_format="{l_bar}{bar}| {elapsed}") as bar:
            convert(checkpoint, draft, bits, lambda share: bar.update(int(share * 100) - bar.n))
            bar.update(100 - bar.n)
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _require_space(folder: Path, size: int) -> None:
    if (free := shutil.disk_usage(folder).free) < size:
        raise OSError(errno.ENOSPC, f"{size / 1e9:.1f} GB are needed in {folder}, and {free / 1e9:.1f} GB are free")


def _bar(on_share: Callable[[float], None], shown: bool) -> Any:
    """A progress bar for the terminal that also reports each new percent. A log file gets a line now and then."""

    class Bar(tqdm):
        percent = -1

        def __init__(self, *arguments: Any, **options: Any) -> None:
            options.pop("name", None)
            options |= {} if sys.stderr.isatty() else {"mininterval": 10, "maxinterval": 60}
            options["disable"] = not shown
            super().__init__(*arguments, **options)

        def update(self, n: float | None = 1) -> None:
            super().update(n)
            if self.total and (percent := int(100 * self.n / self.total)) != self.percent:
                self.percent = percent
                on_share(min(percent / 100, 1))

    return Bar
