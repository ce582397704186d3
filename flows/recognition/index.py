"""Each process's index of the flows' wordings. It is built at the first match, and catches up before every other."""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import QuerySet

from agent.models.caching import cached
from flows.language.parameters import Example
from flows.language.patterns import Patterns, compile_patterns
from flows.language.template_index import Shelf
from flows.language.templates import PatternError, Template, parse
from flows.language.words import words
from flows.models import FlowChange, FlowVersion, Paraphrase, Revision, SavedFlow, Wording

Audience = tuple[str, int]  # a user or a group


@dataclass(frozen=True, eq=False)
class Entry:
    """A flow as one audience can ask for it. A change makes a new entry, so what is cached for one never goes stale."""

    flow_id: int
    name: str
    description: str
    owner_id: int
    version_id: int
    patterns: list[str]
    stems: Counter[str]  # how many of its examples have each
    paraphrases: list[str]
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

    @cached_property
    def wordings(self) -> list[Template]:
        return [*self.templates, *map(parse, self.paraphrases)]


@dataclass(frozen=True)
class View:
    """What one user can ask for."""

    shelves: list[Shelf[Entry]]
    audiences: list[Audience]  # the user first

    def of(self, found: Iterable[Entry]) -> list[Entry]:
        return list(filter(None, map(self.entry, dict.fromkeys(entry.flow_id for entry in found))))

    def entry(self, flow_id: int) -> Entry | None:
        """The user's own reading of a flow, as long as they can still see it."""
        by_audience = _index.entries.get(flow_id, {})
        mine = [by_audience[audience] for audience in self.audiences if audience in by_audience]
        shared = any(audience in by_audience for audience in self.audiences[1:])
        return mine[0] if mine and (shared or mine[0].owner_id == self.audiences[0][1]) else None


@dataclass
class _Index:
    epoch: UUID | None = None
    revision: int = -1
    shelves: dict[Audience, Shelf[Entry]] = field(default_factory=lambda: defaultdict(Shelf))
    entries: dict[int, dict[Audience, Entry]] = field(default_factory=dict)

    def catch_up(self) -> None:
        epoch, revision = _revision()  # another thread may have gone further meanwhile
        if epoch != self.epoch or not 0 <= self.revision <= revision:
            stale, loaded = list(self.entries), _load(SavedFlow.objects.values("pk"))
        else:
            changed = FlowChange.objects.filter(revision__gt=self.revision).values_list("flow_id", flat=True)
            stale, loaded = list(changed), _load(changed)
        for flow_id in {*stale, *loaded}:
            for audience, entry in self.entries.pop(flow_id, {}).items():
                self.shelves[audience].remove(entry)
        for flow_id, by_audience in loaded.items():
            for audience, entry in by_audience.items():
                stems = frozenset(entry.stems).union(*(each.stems for each in entry.wordings))
                self.shelves[audience].add(entry, entry.templates, stems)
                self.entries[flow_id] = by_audience
        self.epoch, self.revision = epoch, revision


_index = _Index()
_lock = threading.Lock()


@contextmanager
def view_for(user: User) -> Iterator[View]:
    """The view is good inside the block only, which holds a lock: look entries up there, and match outside."""
    audiences, latest = [("user", user.pk), *(("group", group) for group in _groups(user.pk))], _known_revision()
    with _lock:
        if latest != (_index.epoch, _index.revision):
            _index.catch_up()
        yield View([_index.shelves[audience] for audience in audiences if audience in _index.shelves], audiences)


@lru_cache(maxsize=2000)
def compiled(entry: Entry) -> Patterns:
    """Slots learn their shapes only when a task first comes near them."""
    versions = FlowVersion.objects.only("flow", "parameters", "taught", "known_values")
    if not (version := versions.filter(pk=entry.version_id).first()):
        return Patterns((), {})
    accepted = [each for each in entry.accepted if each.arguments.keys() == {one.name for one in version.signature}]
    examples = [*version.examples, *(Example(each.task, each.arguments, each.today) for each in accepted)]
    patterns = [*entry.patterns, *(wording.pattern for wording in accepted)]
    return compile_patterns(version.signature, examples, patterns, version.known_to(entry.reader_id))


def _revision() -> tuple[UUID | None, int]:
    return Revision.objects.values_list("epoch", "number").first() or (None, 0)


_known_revision = cached(_revision)


@cached
def _groups(user_id: int) -> list[int]:
    return list(User.groups.through.objects.filter(user_id=user_id).values_list("group_id", flat=True))


def _load(ids: QuerySet[Any, Any]) -> dict[int, dict[Audience, Entry]]:
    paraphrases, shared, loaded = defaultdict(list), {}, {}
    for each in Paraphrase.objects.filter(version__flow__in=ids):
        paraphrases[each.version_id].append(each.pattern)
    columns = ("pk", "name", "description", "owner_id", "current_id", "current__patterns", "current__taught")
    for *facts, taught in SavedFlow.objects.filter(pk__in=ids).exclude(current=None).values_list(*columns):
        stems = Counter(stem for each in taught for stem in {word.stem for word in words(each["task"])})
        entry = shared[facts[0]] = Entry(*facts, stems=stems, paraphrases=paraphrases[facts[4]])  # type: ignore[misc]
        loaded[entry.flow_id] = {("user", entry.owner_id): replace(entry, reader_id=entry.owner_id)}
    for sharing in SavedFlow.groups.through.objects.filter(savedflow_id__in=ids):
        if sharing.savedflow_id in loaded:
            loaded[sharing.savedflow_id]["group", sharing.group_id] = shared[sharing.savedflow_id]
    for wording in Wording.objects.filter(flow_id__in=ids):
        if wording.flow_id in loaded and (wording.pattern or not wording.accepted):
            entry = loaded[wording.flow_id].get(user := ("user", wording.user_id), shared[wording.flow_id])
            more = (
                {"accepted": (*entry.accepted, wording)}
                if wording.accepted
                else {"declined": (*entry.declined, wording)}
            )
            loaded[wording.flow_id][user] = replace(entry, reader_id=wording.user_id, **more)  # type: ignore[arg-type]
    return loaded
