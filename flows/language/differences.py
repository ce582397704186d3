"""How the words of a task, apart from its values, differ from the wordings that a flow was taught."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, product

from flows.language.grammar import AUXILIARIES, CLASSES, EXACT, QUESTIONS, opposed
from flows.language.tasks import Task
from flows.language.templates import Template, carries_meaning
from flows.language.values.readings import scalars
from flows.language.words import Word

Likeness = Callable[[str, Collection[str]], float]  # of a word to the nearest of some others, up to 1

SYNONYM, UNRELATED = 0.65, 0.35  # likenesses
ASKS = QUESTIONS | AUXILIARIES - {"can", "could", "will", "would"}
SIDES = {"from": "from", "of": "from", "to": "to", "into": "to"}
HOW_TO = re.compile(r"\W*(?:how (?:to|(?:do|can|would|should) (?:i|we|you))|why|should)\b", re.I)


@dataclass(frozen=True)
class Difference:
    size: float = 0  # above 1 it is another task
    shared: float = 0  # how many words that carry meaning both have
    why: str = ""


def difference(said: Sequence[Word], kin: Sequence[Template], likeness: Likeness) -> Difference:
    """`kin` are the wordings that mean the same. A word counts from 0, if a synonym takes its place, to 1."""

    def unmatched(own: Collection[str], others: Collection[str]) -> dict[str, float]:
        return {
            stem: min(max((SYNONYM - likeness(stem, others)) / (SYNONYM - UNRELATED), 0), 1) for stem in sorted(own)
        }

    stems, known = {word.stem for word in said}, frozenset().union(*(each.stems for each in kin))
    own = {word.stem for word in said if carries_meaning(word) or word.text in EXACT}
    added = unmatched(own - known, known - stems)
    dropped = unmatched(min((each.subject - stems for each in kin), key=len), stems - known)
    # The more a flow's own wordings differ from each other, the more a new one may.
    alone = [one.subject.difference(*(other.stems for other in kin if other is not one)) for one in kin]
    variety = min(sum(map(len, alone)) / max(len(kin), 4), 0.75) if len(kin) > 1 else 0
    shared = len(own) - sum(added.values())
    # An added word may narrow the task, so it weighs more than one that is left to be understood.
    size = (sum(added.values()) + 0.75 * sum(dropped.values())) / (0.6 + 2 * variety + shared / 12)
    changes = [f"{verb} “{max(of, key=of.__getitem__)}”" for verb, of in (("adds", added), ("lacks", dropped)) if of]
    return Difference(size, shared, f"the task {' and '.join(changes)}")


def contradictions(task: Task, said: Sequence[Word], kin: Sequence[Template], strict: bool) -> Iterator[str]:
    """Clauses that say why a task means something else, however alike its words are."""
    stems, known = {word.stem for word in said}, frozenset().union(*(each.stems for each in kin))
    for kind in ("a negation", "a condition"):
        found = [word.text for word in said if word.text in CLASSES[kind] and not word.quoted]
        taught = [[word.text for word in each.fixed if word.text in CLASSES[kind] and not word.quoted] for each in kin]
        if found and not any(taught):
            yield f"it holds {kind} (“{found[0]}”)"
        if all(taught) and not found:
            yield f"it lacks {kind} (“{taught[0][0]}”)"
    changed = product(sorted(stems - known), sorted(known - stems))
    yield from (f"it says “{new}” where “{old}” was taught" for new, old in changed if opposed(new, old))
    yield from _reversals(task, kin)
    opening = next((word.text for word in task.words if not word.optional), "")
    if opening in ASKS and not any(each.asks or any(w.text in ASKS for w in each.fixed[:1]) for each in kin):
        yield "it asks a question, and that flow does something"
    if HOW_TO.match(task.text) and not any(HOW_TO.match(each.text) for each in kin):
        yield "it asks how something is done"
    singulars = {word.stem for word in kin[0].fixed if word.stem == word.text} if strict else ()
    yield from (f"it says “{w.text}” without saying how many" for w in said if w.text != w.stem in singulars)
    yield from _unmatched_values(task, said, kin)


def _reversals(task: Task, kin: Sequence[Template]) -> Iterator[str]:
    """A word that was taught after "from" or "to" has changed sides, or made way there for another of the wording."""
    taught = {role for each in kin for role in _roles(each.pieces)}
    found = _roles([word for word in task.words if not word.optional])
    for side, stem in sorted(taught - found):
        swapped = stem in task.stems and len(kin[0].subject) < 5
        if any(own == stem or (swapped and other == side and own in kin[0].subject) for other, own in found - taught):
            yield f"it gives “{stem}” another role"


def _roles(pieces: Sequence[object]) -> set[tuple[str, str]]:
    pairs = ((one, other) for one, other in pairwise(pieces) if isinstance(one, Word) and isinstance(other, Word))
    return {(SIDES[one.text], other.stem) for one, other in pairs if one.text in SIDES and carries_meaning(other)}


def _unmatched_values(task: Task, said: Sequence[Word], kin: Sequence[Template]) -> Iterator[str]:
    """A name, a number or a date that only one side has."""
    for word in _values_in(task):
        if any(word.text == own.text for own in said) and not any(word.stem in each.stems for each in kin):
            yield f"nothing in that flow stands for “{task.text[word.start : word.end]}”"
    for word in _values_in(Task(kin[0].text, task.today)):
        if all(word.stem in each.stems for each in kin) and not any(word.stem == own.stem for own in said):
            yield f"it does not say “{word.text}”"


@lru_cache(maxsize=256)
def _values_in(task: Task) -> list[Word]:
    spans = [range(one.start, one.end) for one in scalars(task.text, task.today) if one.kind in ("date", "number")]
    marked = zip(task.words, task.capitals, strict=True)
    return [
        word for word, capital in marked if carries_meaning(word) and (capital or any(word.start in s for s in spans))
    ]
