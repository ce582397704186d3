"""Each process's index of the flows' patterns. It is built at the first match, and catches up before every other."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from uuid import UUID

from django.contrib.auth.models import User

from agent.models.caching import cached
from flows.language.parameters import Example
from flows.language.patterns import Patterns, compile_patterns
from flows.language.template_index import Shelf
from flows.language.templates import PatternError, Template, parse
from flows.models import FlowChange, FlowVersion, Revision, SavedFlow, Wording

COMPILED_FLOWS = 2000

Audience = tuple[str, int]  # a user or a group


@dataclass(frozen=True, eq=False)
class Entry:
    """A flow as one audience can ask for it. A change makes a new entry, so what is cached for one never goes stale."""

    flow_id: int
    name: str
    description: str
    owner_id: int
    version_id: int
    patterns: tuple[str, ...]
    reader_id: int | None = None  # these three only in the entry for a single user
    accepted: tuple[Wording, ...] = ()
    declined: tuple[Wording, ...] = ()

    @cached_property
    def templates(self) -> list[Template]:
        found = []
        for text in dict.fromkeys([*self.patterns, *(wording.pattern for wording in self.accepted)]):
            with suppress(PatternError):
                found.append(parse(text))
        return found


@dataclass(frozen=True)
class View:
    """What one user can ask for."""

    user_id: int
    shelves: list[Shelf[Entry]]
    entries: dict[int, dict[Audience, Entry]]
    audiences: list[Audience]  # the user first

    def of(self, found: Iterable[Entry]) -> list[Entry]:
        """One entry for each flow: the user's own reading of it, as long as they can still see the flow."""
        entries = (self.entry(flow_id) for flow_id in dict.fromkeys(entry.flow_id for entry in found))
        return [entry for entry in entries if entry]

    def entry(self, flow_id: int) -> Entry | None:
        by_audience = self.entries.get(flow_id, {})
        mine = [by_audience[audience] for audience in self.audiences if audience in by_audience]
        shared = any(audience in by_audience for audience in self.audiences[1:])
        return mine[0] if mine and (shared or mine[0].owner_id == self.user_id) else None


@dataclass
class _Index:
    epoch: UUID | None = None
    revision: int = -1
    shelves: dict[Audience, Shelf[Entry]] = field(default_factory=lambda: defaultdict(Shelf))
    entries: dict[int, dict[Audience, Entry]] = field(default_factory=dict)

    def catch_up(self, epoch: UUID | None, revision: int) -> None:
        if epoch == self.epoch and revision == self.revision:
            return
        epoch, revision = _revision()  # another thread may have gone further meanwhile
        if epoch != self.epoch or not 0 <= self.revision <= revision:
            loaded = _load(None)
            self.shelves.clear()
            self.entries.clear()
        else:
            changed = FlowChange.objects.filter(revision__gt=self.revision).values_list("flow_id", flat=True)
            loaded = {flow_id: {} for flow_id in changed} | _load(self.revision)
        for flow_id, by_audience in loaded.items():
            self._replace(flow_id, by_audience)
        self.epoch, self.revision = epoch, revision

    def _replace(self, flow_id: int, by_audience: dict[Audience, Entry]) -> None:
        for audience, entry in self.entries.pop(flow_id, {}).items():
            self.shelves[audience].remove(entry)
        for audience, entry in by_audience.items():
            self.shelves[audience].add(entry, entry.templates)
        if by_audience:
            self.entries[flow_id] = by_audience


_index = _Index()
_lock = threading.Lock()


@contextmanager
def view_for(user: User) -> Iterator[View]:
    """The view is good inside the block only, which holds a lock: look entries up there, and match outside."""
    audiences = [("user", user.pk), *(("group", group) for group in _groups(user.pk))]
    revision = _known_revision()
    with _lock:
        _index.catch_up(*revision)
        shelves = [_index.shelves[audience] for audience in audiences if audience in _index.shelves]
        yield View(user.pk, shelves, _index.entries, audiences)


@lru_cache(maxsize=COMPILED_FLOWS)
def compiled(entry: Entry) -> Patterns:
    """Slots learn their shapes only when a task first comes near them."""
    version = (
        FlowVersion.objects.filter(pk=entry.version_id).only("flow", "parameters", "taught", "known_values").first()
    )
    if version is None:
        return Patterns((), {})
    names = {parameter.name for parameter in version.signature}
    accepted = [wording for wording in entry.accepted if wording.arguments.keys() == names]
    examples = [*map(Example.load, version.taught), *(Example(w.task, w.arguments, w.today) for w in accepted)]
    patterns = [*entry.patterns, *(wording.pattern for wording in accepted)]
    return compile_patterns(version.signature, examples, patterns, version.known_to(entry.reader_id))


def _revision() -> tuple[UUID | None, int]:
    return Revision.objects.values_list("epoch", "number").first() or (None, 0)


_known_revision = cached(_revision)


@cached
def _groups(user_id: int) -> list[int]:
    return list(User.groups.through.objects.filter(user_id=user_id).values_list("group_id", flat=True))


def _load(since: int | None) -> dict[int, dict[Audience, Entry]]:
    flows, sharing, wordings = SavedFlow.objects.all(), SavedFlow.groups.through.objects.all(), Wording.objects.all()
    if since is not None:
        changed = FlowChange.objects.filter(revision__gt=since).values("flow_id")
        flows, wordings = flows.filter(pk__in=changed), wordings.filter(flow_id__in=changed)
        sharing = sharing.filter(savedflow_id__in=changed)
    groups: dict[int, list[int]] = defaultdict(list)
    for flow_id, group_id in sharing.values_list("savedflow_id", "group_id"):
        groups[flow_id].append(group_id)
    verdicts: dict[int, dict[int, list[Wording]]] = defaultdict(lambda: defaultdict(list))
    for wording in wordings:
        verdicts[wording.flow_id][wording.user_id].append(wording)
    loaded = {}
    columns = ("pk", "name", "description", "owner_id", "current_id", "current__patterns")
    for pk, name, description, owner_id, version_id, patterns in flows.exclude(current=None).values_list(*columns):
        facts = (pk, name, description, owner_id, version_id, tuple(patterns))
        loaded[pk] = dict.fromkeys([("group", group) for group in groups[pk]], Entry(*facts))
        loaded[pk]["user", owner_id] = Entry(*facts, owner_id)
        for user_id, own in verdicts[pk].items():
            accepted = tuple(wording for wording in own if wording.accepted and wording.pattern)
            declined = tuple(wording for wording in own if not wording.accepted)
            loaded[pk]["user", user_id] = Entry(*facts, user_id, accepted, declined)
    return loaded
