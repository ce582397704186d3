"""Keep cuga_workspace/saved_flows/ like the database, and never overwrite what a person did there."""

import logging
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path

from django.conf import settings
from django.db.models import F, Q
from filelock import FileLock

from agent.config import config
from agent.tools.builtin.workspace import FOLDER, SAVED_FLOWS
from flows.files.format import BadFile, as_text, digest_of, document_of, read_document
from flows.models import FlowFile, SavedFlow

log = logging.getLogger(__name__)

MARKER = ".mirror"
MARKER_TEXT = "Without this file the folder counts as lost, and is written again from the database.\n"


class State(StrEnum):
    SAME = "up to date"
    UNWRITTEN = "not written yet"
    EDITED = "changed by hand"
    DELETED = "deleted by hand"


def folder() -> Path:
    return settings.CUGA_HOME / FOLDER / SAVED_FLOWS


def state_of(file: FlowFile | None) -> State:
    if file is None or not file.digest:
        return State.UNWRITTEN
    path = folder() / file.name
    if not path.exists():
        return State.DELETED if (folder() / MARKER).exists() else State.UNWRITTEN
    try:
        return State.SAME if digest_of(read_document(path)) == file.digest else State.EDITED
    except BadFile:
        return State.EDITED


def file_of(flow: SavedFlow) -> FlowFile | None:
    return getattr(flow, "file", None)


def write(flow_id: int, over_hand_edit: bool = False) -> None:
    with _in_folder():
        _write(flow_id, over_hand_edit)


def adopt(flow: SavedFlow, path: Path) -> None:
    """A file that a person put into the folder has been taken in, and is the flow's file from now on."""
    with _in_folder():
        if (own := FlowFile.objects.filter(flow=flow).first()) and own.name != path.name:
            _remove(own)
        FlowFile.objects.update_or_create(flow=flow, defaults={"name": path.name, "folded_name": path.name.casefold()})
        _write(flow.pk, over_hand_edit=True)


def remove(file: FlowFile) -> None:
    with _in_folder():
        _remove(file)


def catch_up() -> None:
    """Write what a crash, a full disk or a lost folder left unwritten."""
    if SavedFlow.objects.exists():
        with _in_folder():
            behind = SavedFlow.objects.filter(Q(file__as_of__isnull=True) | Q(file__as_of__lt=F("updated_at")))
            for flow_id in list(behind.values_list("pk", flat=True)):
                _write(flow_id)


def exported(flows: Iterable[SavedFlow]) -> dict[str, str]:
    """The files, by name, of some flows and of the flows that they call."""
    files: dict[str, str] = {}
    for flow in dict.fromkeys(each for named in flows for each in (named, *named.version.uses.all())):
        taken = f"{flow.name}.json".casefold() in map(str.casefold, files)
        files[f"{flow.name}-{flow.pk}.json" if taken else f"{flow.name}.json"] = as_text(document_of(flow))
    return files


@contextmanager
def _in_folder() -> Iterator[None]:
    folder().mkdir(parents=True, exist_ok=True)
    with FileLock(settings.CUGA_STATE / "saved-flows.lock"):
        if not (folder() / MARKER).exists():
            for flow_id in list(SavedFlow.objects.values_list("pk", flat=True)):
                _write(flow_id)
            _replace(folder() / MARKER, MARKER_TEXT)
        yield


def _write(flow_id: int, over_hand_edit: bool = False) -> None:
    flow = SavedFlow.objects.select_related("current", "owner", "file").filter(pk=flow_id).first()
    if flow is None:
        return
    document = document_of(flow)
    file, wanted = file_of(flow) or _new_file(flow), digest_of(document)
    path = folder() / file.name
    if state_of(file) in (State.EDITED, State.DELETED) and not over_hand_edit and not _holds(path, wanted):
        return
    _replace(path, as_text(document))
    FlowFile.objects.filter(pk=file.pk).update(digest=wanted, as_of=flow.updated_at)
    if config().advanced_features.save_reuse_generate_html:
        from flows.graph.page import standalone_page

        _replace(path.with_suffix(".html"), standalone_page(flow.version))


def _holds(path: Path, digest: str) -> bool:
    """True after a crash between writing a file and noting that."""
    try:
        return digest_of(read_document(path)) == digest
    except BadFile:
        return False


def _new_file(flow: SavedFlow) -> FlowFile:
    name = f"{flow.name}.json"
    while FlowFile.objects.filter(folded_name=name.casefold()).exists() or (folder() / name).exists():
        name = f"{name.removesuffix('.json')}-{flow.pk}.json"
    return FlowFile.objects.create(flow=flow, name=name, folded_name=name.casefold())


def _remove(file: FlowFile) -> None:
    path = folder() / file.name
    if state_of(file) == State.EDITED:
        log.warning("%s was changed by hand, so it stays. `cuga flows sync` takes it in as a new flow.", path)
    else:
        path.unlink(missing_ok=True)
    path.with_suffix(".html").unlink(missing_ok=True)


def _replace(path: Path, text: str) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as scratch:
        with (Path(scratch) / path.name).open("wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        Path(file.name).replace(path)
