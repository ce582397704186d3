"""Get the local model's file: from the user's cache folder, or else by downloading and converting it."""

import errno
import os
import re
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from filelock import FileLock
from platformdirs import user_cache_path
from tqdm import tqdm

from agent.llm.local.status import Status

Report = Callable[[Status], None]
WEIGHTS = "model.safetensors"
SMALL_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json")
CONVERTED_SHARE = 0.54  # 8.5 bits a weight, from 16
OTHERWISE = "or set OPENAI_API_KEY or OPENAI_BASE_URL to use another model"


class Unavailable(Exception):
    """The local model cannot be served. The message names the cause and the remedy."""


def model_file(source: str, report: Report) -> Path:
    """`source` is a GGUF file, a checkpoint's folder or a Hugging Face name."""
    if source.lower().endswith(".gguf"):
        if not Path(source).is_file():
            raise Unavailable(f"The local model's file {source} does not exist. Correct model.local, {OTHERWISE}.")
        return Path(source)
    target = user_cache_path("cuga-flows") / (re.sub(r"[^\w.-]+", "--", source).strip("-.") + "-q8_0.gguf")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{target}.lock"):  # another home may be at the same work
            if not target.exists():
                _convert(Path(source) if Path(source).is_dir() else _download(source, report), target, report)
    except OSError as error:
        remedy = "Free some space" if error.errno == errno.ENOSPC else "Set XDG_CACHE_HOME to a writable folder"
        raise Unavailable(f"The local model cannot be stored ({error}). {remedy}, {OTHERWISE}.") from None
    return target


def _download(name: str, report: Report) -> Path:
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

    cached = [try_to_load_from_cache(name, file) for file in (WEIGHTS, *SMALL_FILES)]
    if all(isinstance(path, str) for path in cached):
        return Path(str(cached[0])).parent
    detail = f"Downloading the local model {name}"
    report(Status("downloading", detail, 0))
    try:
        for file in SMALL_FILES:
            hf_hub_download(name, file, tqdm_class=_bar(lambda _: None, shown=False))
        size = hf_hub_download(name, WEIGHTS, dry_run=True).file_size or 0
        _require_space(Path(constants.HF_HUB_CACHE), size)
        detail += f" ({size / 1e9:.1f} GB, once)"
        bar = _bar(lambda share: report(Status("downloading", detail, share)), shown=True)
        return Path(hf_hub_download(name, WEIGHTS, tqdm_class=bar)).parent
    except Exception as error:  # the hub's client raises its own errors, its HTTP library's and OSError
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EACCES, errno.EROFS):
            raise
        cause = str(error.__cause__ or error).strip().partition("\n")[0][:200]
        raise Unavailable(
            f"The local model {name} could not be downloaded from {constants.ENDPOINT} ({cause}). "
            f"Check the network and model.local, then start cuga again, {OTHERWISE}."
        ) from None


def _convert(checkpoint: Path, target: Path, report: Report) -> None:
    from agent.llm.local.conversion import convert

    if missing := [file for file in (WEIGHTS, *SMALL_FILES) if not (checkpoint / file).exists()]:
        raise Unavailable(f"{checkpoint} lacks {', '.join(missing)}. Correct model.local, {OTHERWISE}.")
    _require_space(target.parent, int((checkpoint / WEIGHTS).stat().st_size * CONVERTED_SHARE))
    draft, detail = target.with_suffix(".draft"), "Converting the local model (once)"
    progress = _bar(lambda share: report(Status("converting", detail, share)), shown=True)
    try:
        with progress(total=100, desc="Converting", bar_format="{l_bar}{bar}| {elapsed}") as bar:
            convert(checkpoint, draft, lambda share: bar.update(int(share * 100) - bar.n))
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
