"""A backup: one zip file with the database's rows and the home's files."""

import json
import os
import shutil
import tempfile
import time
import zlib
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path, PurePosixPath
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS
from django.db.models import Q

from agent.errors import Refused
from agent.models import Run
from agent.runs import lifecycle
from cuga_site.batches.control import OVERTAKEN
from cuga_site.batches.models import Batch, Row
from cuga_site.triggers.models import Trigger
from cuga_site.upkeep.database_dump import Layout, Table, check_unused, lines_of, loading, snapshot, tables_of

LAYOUT, HOME, SECRET_KEY = "layout.json", "home/", ".cuga/secret-key"
RESTORED = "It was restored from a backup, and does not know what it has done since. Resume it if it runs nowhere else."
KEPT = ("settings.toml", "mcp_servers.yaml", "openapi", "cuga_workspace", SECRET_KEY, ".cuga/files", ".cuga/oauth-*")


def write_backup(path: Path) -> None:
    """The file appears whole or not at all, and only its owner can read it."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".backup-") as scratch:
        (draft := Path(scratch) / "draft").touch(mode=0o600)
        with draft.open("wb") as file:
            with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
                _write_database(archive)
                for kept in _home_files():
                    try:
                        archive.write(kept, HOME + kept.relative_to(settings.CUGA_HOME).as_posix())
                    except FileNotFoundError:  # deleted meanwhile
                        continue
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)


def restore_backup(path: Path) -> list[str]:
    """Returns the files that the home already had in another form, which are left as they are."""
    try:
        with ZipFile(path) as archive:
            layout = Layout(**json.loads(archive.read(LAYOUT)))
            if damaged := archive.testzip():
                raise BadZipFile(f"{damaged} is damaged")
            files = {_name_in_home(entry): entry for entry in archive.infolist() if entry.filename.startswith(HOME)}
            check_unused(layout)
            left = [name for name, entry in files.items() if not _unpack(archive, entry, name)]
            with loading(layout, lambda table: archive.open(_entry(table))) as tables:
                _stop_open_work(tables)
            return left
    except (BadZipFile, zlib.error, KeyError, TypeError, ValueError) as error:
        raise Refused(f"{path} is not a whole backup made by `cuga backup` ({error}).") from None


def _entry(table: Table) -> str:
    return f"tables/{table._meta.db_table}.jsonl"


def _write_database(archive: ZipFile) -> None:
    with snapshot(DEFAULT_DB_ALIAS) as layout:
        archive.writestr(LAYOUT, json.dumps(asdict(layout)))
        for table in tables_of(layout.migrations):
            with archive.open(_entry(table), "w", force_zip64=True) as entry:
                entry.writelines(lines_of(table, DEFAULT_DB_ALIAS))


def _home_files() -> Iterator[Path]:
    """Links inside a folder are not followed, and what is still being written is left out."""
    for root in (found for pattern in KEPT for found in settings.CUGA_HOME.glob(pattern)):
        if root.is_file():
            yield root
        for folder, folders, names in os.walk(root):
            folders[:] = [name for name in folders if not name.startswith((".incoming-", ".writing-", ".backup-"))]
            yield from (path for name in names if (path := Path(folder, name)).is_file() and not path.is_symlink())


def _name_in_home(entry: ZipInfo) -> str:
    name = PurePosixPath(entry.filename.removeprefix(HOME))
    roots = [root for root in (name, *name.parents) for kept in KEPT if root.parts and ("/" / root).match(f"/{kept}")]
    if name.is_absolute() or ".." in name.parts or not roots:
        raise BadZipFile(f"{entry.filename!r} does not belong in a home")
    return str(name)


def _unpack(archive: ZipFile, entry: ZipInfo, name: str) -> bool:
    """Whether the home now has the backup's file. A new home has made itself a secret key, which gives way."""
    path = settings.CUGA_HOME / name
    if path.exists() and name != SECRET_KEY:
        return path.stat().st_size == entry.file_size and zlib.crc32(path.read_bytes()) == entry.CRC
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".incoming-") as scratch:
        with archive.open(entry) as source, (draft := Path(scratch) / "file").open("wb") as target:
            shutil.copyfileobj(source, target)
        draft.chmod(entry.external_attr >> 16 & 0o777 | 0o600)
        os.utime(draft, (time.time(), time.mktime((*entry.date_time, 0, 0, -1))))
        draft.replace(path)
    return True


def _stop_open_work(tables: dict[str, Any]) -> None:
    """Its journal ends where the backup does, so to resume it might repeat a write."""
    lifecycle.move(tables[Run._meta.db_table].objects.all(), lifecycle.CANCEL, error=OVERTAKEN)
    batches = tables[Batch._meta.db_table].objects.filter(status__in=Batch.ACTIVE)
    rows = tables[Row._meta.db_table].objects.filter(state__in=[Row.State.STARTED, Row.State.PENDING])
    rows.filter(Q(batch__in=batches) | Q(state=Row.State.STARTED)).update(state=Row.State.UNKNOWN, error=OVERTAKEN)
    batches.update(status=Batch.Status.STOPPED, reason=OVERTAKEN, lease=None, due_at=None)
    if triggers := tables.get(Trigger._meta.db_table):
        triggers.objects.filter(paused="").update(paused=RESTORED, next_at=None)
