"""A user's files: the shared ones in cuga_workspace/, which nobody changes from here, under their own private ones."""

import filecmp
import os
import tempfile
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from django.conf import settings
from django.contrib.auth.models import User

from agent.config import config
from agent.errors import Conflict, Refused

FOLDER, SAVED_FLOWS = "cuga_workspace", "saved_flows"
MAX_LISTED = 10_000
# What happens where a name is taken by other contents: which of the two files gets a number, if either does.
IfTaken = Literal["refuse", "replace", "number new", "number old"]


class NameTaken(Conflict):
    pass


class NoSuchFile(Refused):
    pass


@dataclass(frozen=True)
class File:
    name: str  # relative to the workspace
    size: int
    modified: datetime
    shared: bool


def list_files(user: User) -> list[File]:
    files = {file.name: file for root in (_shared(), _private(user)) for file in _files_in(root)}
    return sorted(files.values(), key=lambda file: file.name)


def find_file(user: User, name: str) -> Path:
    """Where to read a file from. The user's own comes before a shared one of the same name."""
    relative = checked_name(name)
    for root in (_private(user), _shared()):
        for spelling in (relative, unicodedata.normalize("NFD", relative)):
            if path := _readable(root, root / spelling):
                return path
    names = ", ".join(file.name for file in list_files(user)[:20])
    raise NoSuchFile(f"There is no file {relative!r}. " + (f"There are: {names}" if names else "Upload it first."))


def store_file(user: User, name: str, chunks: Iterable[bytes], if_taken: IfTaken = "refuse") -> File:
    """Add one of the user's own files, whole or not at all."""
    relative, root, limit = checked_name(name), _private(user), config().limits.upload_mb
    path = root / relative
    try:
        if not path.resolve().is_relative_to(root):
            raise Refused(f"{relative!r} leads out of the workspace.")
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".incoming-", dir=root) as folder:
            with (draft := Path(folder) / "file").open("wb") as file:
                for chunk in chunks:
                    if file.tell() + len(chunk) > limit * 2**20:
                        raise Refused(f"{relative} is larger than {limit} MB. Split it, or raise limits.upload_mb.")
                    file.write(chunk)
                file.flush()
                os.fsync(file.fileno())
            path = _put(draft, path, if_taken)
        return _described(root, path)
    except OSError as error:
        raise Refused(f"{relative} cannot be written ({error.strerror}).") from None


def delete_file(user: User, name: str) -> None:
    root = _private(user)
    if not (path := _readable(root, root / checked_name(name))):
        raise NoSuchFile(f"You have no file {name!r} of your own. Shared files cannot be deleted from here.")
    path.unlink(missing_ok=True)


def checked_name(name: object) -> str:
    """The name relative to the workspace, with or without ./cuga_workspace/ in front."""
    if not isinstance(name, str):
        raise Refused("A file's name is text, such as 'cities.txt'.")
    text = unicodedata.normalize("NFC", name.strip()).replace("\\", "/")
    parts = [part for part in text.split("/") if part not in ("", ".")]
    if parts[:1] == [FOLDER]:
        parts = parts[1:]
    elif text.startswith("/"):
        parts = []
    odd = any(unicodedata.category(letter) in ("Cc", "Cs") or letter == ":" for letter in text)
    if not parts or odd or not _visible(parts):
        raise Refused(f"{name[:100]!r} is not a name inside the workspace. Use one such as 'cities.txt'.")
    if len(parts) > 20 or any(len(part.encode()) > 255 for part in parts):
        raise Refused("That name is too long. Each part may have 255 bytes, and a path 20 parts.")
    return "/".join(parts)


def _put(draft: Path, path: Path, if_taken: IfTaken) -> Path:
    """A link is made only where no file is, so of two that arrive together neither is lost."""
    try:
        path.hardlink_to(draft)
        return path
    except FileExistsError:
        if filecmp.cmp(draft, path, shallow=False):
            return path
    if if_taken == "refuse":
        raise NameTaken(
            f"You already have a file {path.name}, with other contents. Replace it, or choose another name."
        )
    if if_taken == "number new":
        return _numbered(draft, path)
    if if_taken == "number old":
        _numbered(path, path)
    return draft.replace(path)


def _numbered(contents: Path, path: Path) -> Path:
    number = 2
    while True:
        with suppress(FileExistsError):
            (free := path.with_stem(f"{path.stem}-{number}")).hardlink_to(contents)
            return free
        number += 1


def _shared() -> Path:
    return (settings.CUGA_HOME / FOLDER).resolve()


def _private(user: User) -> Path:
    return (settings.CUGA_STATE / "files" / str(user.pk)).resolve()


def _visible(parts: Iterable[str]) -> bool:
    first, *rest = parts
    return first.casefold().rstrip(". ") != SAVED_FLOWS and not any(part.startswith(".") for part in (first, *rest))


def _readable(root: Path, path: Path) -> Path | None:
    """The real file, if that is a visible one under the root once links are followed."""
    try:
        real = path.resolve()
        return real if real.is_file() and real.is_relative_to(root) and _visible(real.relative_to(root).parts) else None
    except (OSError, RuntimeError):
        return None


def _files_in(root: Path) -> Iterator[File]:
    count = 0
    for folder, folders, names in os.walk(root):
        inside = Path(folder).relative_to(root).parts
        folders[:] = [name for name in folders if _visible((*inside, name))]
        for name in names:
            if _visible((*inside, name)) and _readable(root, Path(folder, name)):
                if (count := count + 1) > MAX_LISTED:
                    raise Refused(f"The workspace holds more than {MAX_LISTED:,} files, too many to list.")
                yield _described(root, Path(folder, name))


def _described(root: Path, path: Path) -> File:
    status = path.stat()
    modified = datetime.fromtimestamp(status.st_mtime, UTC)
    return File(path.relative_to(root).as_posix(), status.st_size, modified, root == _shared())
