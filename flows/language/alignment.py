"""Finding a pattern's arguments in a task that is worded differently. What is found here can only be offered."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from agent.values import Json
from flows.language.differences import Difference, among, carries_meaning, contradiction, difference, meant, unexplained
from flows.language.lexicon import COMMANDS, PREPOSITIONS, synonyms
from flows.language.matching import Budget, Task
from flows.language.patterns import Pattern, Patterns
from flows.language.templates import Gap, Template
from flows.language.values.formats import form
from flows.language.values.plausibility import Setting
from flows.language.values.shapes import chunks_of, is_name
from flows.language.words import Word

MAX_WORDS = 150
MAX_DROPPED = 0.5  # of a pattern's words
VALUES_KEPT = 6  # for each slot
BEAM = 30


@dataclass(frozen=True)
class Alignment:
    pattern: Pattern
    arguments: dict[str, Json]
    texts: dict[str, str]  # the words that each argument came from
    difference: Difference
    objection: str  # why the task cannot mean this pattern


@dataclass(frozen=True)
class _Value:
    name: str
    first: int
    last: int
    text: str
    value: Json
    score: float


def align(patterns: Patterns, task: Task, budget: Budget) -> Alignment | None:
    """The closest of a flow's patterns for which the task has every argument."""
    if len(task.words) > MAX_WORDS:
        return None
    found = []
    for pattern in patterns.patterns:
        kin = patterns.kin(pattern)
        if not within_reach(pattern.template, task):
            continue
        names = dict.fromkeys(pattern.template.names)
        values = _assigned([_values(name, patterns, kin, task, budget) for name in names])
        if values is None or budget.spent:
            continue
        said = apart_from(task, [(value.first, value.last) for value in values])
        arguments = pattern.implied | {value.name: value.value for value in values}
        found.append(
            Alignment(
                pattern,
                {name: arguments[name] for name in patterns.slots},
                {value.name: value.text for value in values},
                difference(said, pattern.template, kin),
                contradiction(said, task.text, pattern, kin) or unexplained(said, task.text, kin),
            )
        )
    return min(found, key=lambda one: (bool(one.objection), one.difference.size, -len(one.texts)), default=None)


def within_reach(template: Template, task: Task) -> bool:
    """Whether the task has enough of a template's words to be worth aligning."""
    own, stems = {word.stem for word in template.fixed if carries_meaning(word)}, meant(task.words)
    return sum(not among(stem, stems) for stem in own) <= MAX_DROPPED * len(own)


def apart_from(task: Task, stretches: Sequence[tuple[int, int]]) -> list[Word]:
    """A task's words without some stretches of them, wherever those stand again."""
    texts, taken = [word.text for word in task.words], set[int]()
    for first, last in stretches:
        size = last - first + 1
        starts = (at for at in range(len(texts)) if texts[at : at + size] == texts[first : last + 1])
        taken.update(position for start in starts for position in range(start, start + size))
    return [word for at, word in enumerate(task.words) if at not in taken]


def _values(name: str, patterns: Patterns, kin: Sequence[Template], task: Task, budget: Budget) -> list[_Value]:
    """The stretches that could fill a slot, the likeliest first. Each needs some sign that it is the value."""
    slot, found, values = patterns.slots[name], task.words, []
    known = frozenset().union(*(template.stems for template in kin))
    taught = [carries_meaning(word) and among(word.stem, known) for word in found]
    new = [carries_meaning(word) and not is_taught for word, is_taught in zip(found, taught, strict=True)]
    before, after = _neighbours(name, kin)
    in_quotes = all(gap.quoted for one in kin for gap in one.pieces if isinstance(gap, Gap) and gap.name == name)
    for first, last in _stretches(task, 40 if slot.parameter.type.startswith("list") else 2 * slot.shape.most + 6):
        (start, end), quoted = task.span(first, last)
        text, opener = task.text[start:end], found[first - 1].text if first else ""
        held = slot.has_held(text)
        if not (held or quoted) and (
            found[first].optional or found[last].optional or sum(taught[first : last + 1]) > 1
        ):
            continue
        if not budget.spend():
            break
        familiar = any(other.has_held(text) for other in patterns.slots.values())
        distinct = familiar or (quoted and (in_quotes or slot.shape.most > 1)) or not slot.textual or bool(form(text))
        context = _context(found, first, -1, before) + _context(found, last, 1, after)
        fresh = sum(new[first : last + 1])
        if not distinct:
            named = task.capitals_tell and slot.shape.names and is_name(chunks_of(text))
            misplaced = opener in ("all", "any", "both") or (in_quotes and not found[first].quoted)
            verb = found[first].text in COMMANDS and opener in ("", "you", "to", "please") and not context
            cut_short = slot.shape.prose and not _ends_phrase(task, last, known)
            if misplaced or verb or cut_short or not fresh or not (context or named or first == 0):
                continue
        filling = slot.read(text, task.today, Setting(slot.shape.prose, 3, task.capitals_tell, opener), quoted)
        in_words = "" in slot.shape.forms and not slot.shape.codes
        if not filling or (filling.doubt and not (filling.doubt.slight and in_words)):
            continue
        padding = 0 if distinct or slot.shape.prose else last + 1 - first - fresh
        score = (
            2 * distinct + held / 2 + fresh - 1.5 * padding - 1.5 * bool(filling.doubt) + context + (last - first) / 100
        )
        values.append(_Value(name, first, last, text, filling.value, score))
    return sorted(values, key=lambda value: -value.score)[:VALUES_KEPT]


def _ends_phrase(task: Task, last: int, known: frozenset[str]) -> bool:
    following = task.words[last + 1] if last + 1 < len(task.words) else None
    return not following or following.stem in known or task.text[task.words[last].end : following.start] != " "


def _stretches(task: Task, longest: int) -> Iterator[tuple[int, int]]:
    """Those that cut through no compound, name or quotation."""
    found = task.words
    glued = [_is_glued(task, at) for at in range(len(found) - 1)]
    for first in range(len(found)):
        if first in task.quotations:
            yield first, task.quotations[first][0]
        if first and glued[first - 1]:
            continue
        for last in range(first, min(first + longest, len(found))):
            if found[last].quoted != found[first].quoted:
                break
            if last == len(glued) or not glued[last]:
                yield first, last


def _is_glued(task: Task, at: int) -> bool:
    one, other, text = task.words[at], task.words[at + 1], task.text
    between = text[one.end : other.start]
    if between == " " and task.capitals_tell and not one.quoted:
        opens = at == 0 or text[: one.start].rstrip()[-1:] in tuple(".?!")
        return not opens and one.text != "i" and text[one.start].isupper() and text[other.start].isupper()
    return between in ("", "-", ".", ":") and other.text != "'s" and not _is_count(one, other)


def _is_count(one: Word, other: Word) -> bool:
    """As in "top-5", "#5" and "30-minute"."""
    if one.text == "#":
        return True
    return other.start > one.end and (
        (one.text == "top" and other.text.isdigit()) or (one.text.isdigit() and other.text.isalpha())
    )


def _neighbours(name: str, kin: Sequence[Template]) -> tuple[set[str], set[str]]:
    before, after = set[str](), set[str]()
    for template in kin:
        for one, other in pairwise(template.pieces):
            if isinstance(one, Word) and isinstance(other, Gap) and other.name == name:
                before.add(one.stem)
            if isinstance(one, Gap) and isinstance(other, Word) and one.name == name:
                after.add(other.stem)
    return before, after


def _context(found: Sequence[Word], at: int, step: int, taught: set[str]) -> float:
    """A preposition tells most about the value that follows it, and little about the one before."""
    beyond = found[at + 1 :] if step > 0 else reversed(found[:at])
    word = next((word for word in beyond if not word.optional), None)
    if word is None or synonyms(word.stem).isdisjoint(taught):
        return 0
    return (3 if step < 0 else 0.5) if word.text in PREPOSITIONS else 1.5


def _assigned(candidates: list[list[_Value]]) -> tuple[_Value, ...] | None:
    """A value for each slot, without overlap. Other things being equal, they stand in the pattern's order."""
    beam: list[tuple[_Value, ...]] = [()]
    for values in candidates:
        grown = [
            (*chosen, value)
            for chosen in beam
            for value in values
            if all(value.first > other.last or value.last < other.first for other in chosen)
        ]
        beam = sorted(grown, key=_worth, reverse=True)[:BEAM]
    return beam[0] if beam else None


def _worth(chosen: tuple[_Value, ...]) -> float:
    repeated = len(chosen) - len({value.text for value in chosen})
    return (
        sum(value.score for value in chosen) + 0.2 * sum(a.first < b.first for a, b in pairwise(chosen)) - 3 * repeated
    )
