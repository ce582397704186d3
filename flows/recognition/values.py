"""Step 2: which words of a task fill which of a flow's parameters, by its patterns or by what was learned."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from agent.values import preview
from flows.language.matching import Budget, Fit
from flows.language.patterns import Pattern
from flows.language.slots import Filling
from flows.language.tagger import Tagger
from flows.language.tasks import Task
from flows.language.templates import carries_meaning
from flows.language.values.plausibility import Doubt
from flows.language.words import fold, words
from flows.recognition import meaning
from flows.recognition.index import Entry, compiled
from flows.recognition.training import tagger_for

MAX_WORDS = 150


@dataclass(frozen=True)
class Candidate:
    """One way to read a task as a flow."""

    entry: Entry
    pattern: Pattern
    fit: Fit
    tagger: Tagger | None = None  # unless the task has the pattern's very words

    @property
    def literal(self) -> bool:
        return self.tagger is None

    def __str__(self) -> str:
        return f"“{self.pattern.template.text}” of {self.entry.name}"


def by_pattern(entries: Sequence[Entry], task: Task, budget: Budget) -> Iterator[Candidate]:
    for entry in entries:
        if any(each.stems <= task.stems for each in entry.templates) and (found := compiled(entry).fit(task, budget)):
            yield _with_doubts(Candidate(entry, *found), entries)


def by_tagger(entries: Sequence[Entry], task: Task) -> Iterator[Candidate]:
    """For each flow, one for each set of arguments that its patterns leave unsaid."""
    for entry in entries if 0 < len(task.words) <= MAX_WORDS else ():
        patterns, vectors = compiled(entry), meaning.in_context(task.text)
        for pattern in {repr(each.implied): each for each in reversed(patterns.patterns)}.values():
            tagger = tagger_for(entry)
            if (found := tagger.tag(task, vectors, list(dict.fromkeys(pattern.template.names)))) is not None:
                yield _with_doubts(Candidate(entry, pattern, patterns.completed(pattern, Fit(found)), tagger), entries)


def _with_doubts(one: Candidate, entries: Sequence[Entry]) -> Candidate:
    """Those that take more than a value's looks: the wordings of this flow and of its neighbours, and the meaning."""
    entry, template, slots = one.entry, one.pattern.template, compiled(one.entry).slots
    neighbours = [each for each in entries if template.subject <= each.stems.keys() or not one.literal]
    wording = {stem for each in neighbours for stem, count in each.stems.items() if count > 1} - entry.stems.keys()
    wording |= frozenset().union(*(each.subject for each in entry.templates)) - template.stems
    earlier = [each for each in entry.accepted if each.pattern == template.text]

    def doubted(name: str, filling: Filling) -> Filling:
        for value in (each.arguments.get(name) for each in earlier if filling.novel and filling.text in each.task):
            if isinstance(value, str) and not any(fold(value) in fold(each.task) for each in earlier):
                return replace(filling, value=value, doubt=Doubt(f"is what you changed to {preview(value, 60)} before"))
        for text in () if filling.doubt else filling.novel:
            said = [word for word in words(text) if carries_meaning(word) and text[word.start].islower()]
            if strays := [w.text for w in said if w.stem in wording and w.text not in slots[name].shape.vocabulary]:
                return replace(filling, doubt=Doubt(f"holds “{strays[0]}”, which may belong to the wording"))
            if one.literal and meaning.describes(text, slots[name], well_known=len(template.subject) > 2):
                return replace(filling, doubt=Doubt("seems to describe something, where the taught values name it"))
        return filling

    fillings = {name: doubted(name, filling) for name, filling in one.fit.fillings.items()}
    return replace(one, fit=replace(one.fit, fillings=fillings))
