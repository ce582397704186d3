"""What taking files in would change, so that a person can see it first, and then taking them in."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from django.contrib.auth.models import User

from agent.errors import Refused
from agent.values import shorten
from flows.files import mirror
from flows.files.format import BadFile, FileFlow, flow_in, read_document
from flows.files.mirror import State
from flows.models import FlowFile, SavedFlow
from flows.programs.syntax import free_names
from flows.saving.curation import Edit, store_edit, verify_edit
from flows.saving.versions import define_flow, delete_flow, diffs, named_draft, texts_of


@dataclass(frozen=True)
class Change:
    path: Path
    flow: SavedFlow | None = None  # as it is stored
    wanted: FileFlow | None = None  # as the file has it; None deletes
    owner: User | None = None
    problem: str = ""  # why the file cannot be taken in

    @property
    def differences(self) -> dict[str, str]:
        """A diff for each part that differs."""
        if not (self.flow and self.wanted):
            return {}
        version, wanted = self.flow.version, self.wanted
        old = texts_of(version.code, version.patterns, version.examples)
        new = texts_of(wanted.code, wanted.patterns or version.patterns, wanted.examples)
        return diffs({"description": self.flow.description, **old}, {"description": wanted.description, **new})

    def __str__(self) -> str:
        if self.problem:
            return f"skip    {self.path.name}: {self.problem}"
        if self.wanted is None:
            return f"delete  {self.flow}, whose file {self.path.name} is gone"
        if self.flow is None:
            return f"add     {self.wanted.name} for {self.owner}, from {self.path.name}"
        if not self.differences:
            return f"keep    {self.flow}: {self.path.name} has the same description, patterns, examples and code"
        file = mirror.file_of(self.flow)
        stale = file and file.as_of and file.as_of < self.flow.updated_at and self.path.parent == mirror.folder()
        warning = ", though the flow has changed since that file was written" if stale else ""
        diffs = "".join(f"\n  {part}:\n{_indented(diff)}" for part, diff in self.differences.items())
        return f"update  {self.flow} of {self.owner}, from {self.path.name}{warning}{diffs}"


def changes_from(paths: Iterable[Path], owner: User | None = None) -> list[Change]:
    """Without an owner, each file names its own."""
    return _in_order([_change(path, owner) for path in paths])


def hand_edits(owner: User | None = None) -> list[Change]:
    """What people did in the folder. `owner` gets the files that are new."""
    mirror.catch_up()
    files = {file.name: file for file in FlowFile.objects.select_related("flow__current", "flow__owner")}
    new = [_change(path, owner) for path in json_files(mirror.folder()) if path.name not in files]
    moved = {change.flow.pk for change in new if change.flow}
    return _in_order(
        [*new, *(change for file in files.values() if file.flow_id not in moved for change in _edit(file))]
    )


def json_files(folder: Path) -> list[Path]:
    """Hidden files are an editor's or a system's."""
    found = folder.iterdir() if folder.is_dir() else ()
    return sorted(path for path in found if path.suffix.lower() == ".json" and not path.name.startswith((".", "~$")))


def apply(change: Change, new_results: bool = False) -> None:
    """Raises Refused, and then has changed nothing."""
    flow, wanted = change.flow, change.wanted
    if change.problem or change.owner is None:
        raise BadFile(change.problem)
    if wanted is None:
        if flow:
            delete_flow(flow)
        return
    if flow is None:
        given = (wanted.name, wanted.code, wanted.examples, wanted.description, wanted.patterns)
        flow = define_flow(change.owner, *given, may_set_aside=True)
    elif parts := change.differences.keys():
        if parts - {"description"}:
            store_edit(flow, verify_edit(flow, Edit(wanted.code, wanted.patterns, wanted.examples, new_results)))
        flow.description = wanted.description
        flow.save(update_fields=["description", "updated_at"])
    others = FlowFile.objects.filter(folded_name=change.path.name.casefold()).exclude(flow=flow)
    if change.path.parent == mirror.folder() and not others.exists():
        mirror.adopt(flow, change.path)


def _edit(file: FlowFile) -> Iterator[Change]:
    flow, path, state = file.flow, mirror.folder() / file.name, mirror.state_of(file)
    if state == State.DELETED:
        yield Change(path, flow, None, flow.owner)
    elif state == State.EDITED:
        change = _change(path, flow.owner)
        if change.wanted and (change.wanted.name, change.wanted.owner or flow.owner.username) != (
            flow.name,
            flow.owner.username,
        ):
            change = Change(path, flow, problem="Its name or owner was changed. Make a new flow in a copy of the file.")
        yield change


def _change(path: Path, owner: User | None) -> Change:
    try:
        wanted = flow_in(read_document(path))
        named_draft(wanted.name, wanted.code, [])
    except Refused as error:
        return Change(path, problem=str(error))
    owner = owner or User.objects.filter(username=wanted.owner, is_active=True).first()
    if owner is None:
        return Change(path, problem=f"Its owner {shorten(wanted.owner, 40)!r} is no user here. Name one with --user.")
    return Change(path, owner.flows.filter(name=wanted.name).first(), wanted, owner)


def _in_order(changes: list[Change]) -> list[Change]:
    """A flow is added after the flows that it calls, and deleted before them."""
    stored = {(change.owner, change.wanted.name): change for change in reversed(changes) if change.wanted}
    calls = {
        (owner, name): [(owner, called) for called in sorted(free_names(ast.parse(change.wanted.code)))]
        for (owner, name), change in reversed(stored.items())
        if change.wanted
    }
    try:
        order = [key for key in TopologicalSorter(calls).static_order() if key in stored]
    except CycleError:  # verifying refuses these, with the reason
        order = list(stored)
    repeats = [
        Change(change.path, problem=f"{first.path.name} holds the same flow.")
        for change in changes
        if change.wanted and (first := stored[change.owner, change.wanted.name]) is not change
    ]
    rest = [change for change in changes if not change.wanted]
    rest.sort(key=lambda change: -change.flow.version.uses.count() if change.flow else 0)
    return [*(stored[key] for key in order), *repeats, *rest]


def _indented(diff: str) -> str:
    return "\n".join(f"    {line}" for line in diff.splitlines())
