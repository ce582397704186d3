"""Learning which words of a task fill which slot, by ridge regression over the words' contextual vectors."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from heapq import nlargest
from itertools import accumulate, islice, pairwise

import numpy as np
from numpy.typing import NDArray

from flows.language.argument_spans import Placing
from flows.language.grammar import FUNCTION_WORDS, PREPOSITIONS
from flows.language.slots import Filling, Slot
from flows.language.tasks import Task
from flows.language.templates import carries_meaning
from flows.language.values.plausibility import Setting

Matrix = NDArray[np.float32]
Stretch = tuple[float, int, int]  # its score, and its first and last word

INSIDE, OPENS, CLOSES = range(3)  # what is predicted of each word, for each slot and lastly for none
RIDGE = 0.5
HASHED = 256  # columns that tell the neighbouring words apart
NEW_WORD, HELD, IN_ORDER, SPLIT_NAME, OTHER_ROLE = 0.3, 0.25, 0.1, -0.7, -1  # what each adds to a score
BEAM = 12


@dataclass(frozen=True)
class Tagger:
    slots: Mapping[str, Slot]
    weights: Matrix
    wording: frozenset[str]  # the stems that have stood outside the values
    openers: frozenset[tuple[str, int]]  # each preposition that stood before a slot, with the slot's number
    vectors: Matrix  # of the taught words
    roles: NDArray[np.intp]  # and which slot each filled

    def tag(self, task: Task, vectors: Matrix, names: Sequence[str]) -> dict[str, Filling] | None:
        """The likeliest words for each of these slots, without overlap. Nothing if one has no words that it reads."""
        scores, beam = self._scores(task, vectors), list[list[Stretch]]([[]])
        for stretches in (list(islice(self._stretches(task, scores, name), BEAM)) for name in names):
            grown = (
                [*own, new] for own in beam for new in stretches if all(new[1] > b or new[2] < a for _, a, b in own)
            )
            beam = nlargest(3 * BEAM, grown, key=_worth)
        for chosen in beam[:BEAM]:
            read = {name: self._read(task, name, *one[1:]) for name, one in zip(names, chosen, strict=True)}
            if all(read.values()):
                return {name: filling for name, filling in read.items() if filling}
        return None

    def assess(self, task: Task, vectors: Matrix, fillings: Mapping[str, Filling]) -> tuple[float, float]:
        """The least confidence in a value, and how near the task's words are to those taught in the same roles."""
        roles, inside = np.full(len(vectors), len(self.slots)), self._scores(task, vectors)[:, INSIDE]
        for name, filling in fillings.items():
            roles[filling.words] = list(self.slots).index(name)
        confidence = min((inside[roles == role, role].mean() for role in set(roles) - {len(self.slots)}), default=0.5)
        return float(confidence), float((vectors @ self.vectors.T * (roles[:, None] == self.roles)).max(axis=1).mean())

    def _scores(self, task: Task, vectors: Matrix) -> Matrix:
        return (_features(task, vectors) @ self.weights).reshape(len(task.words), 3, -1)

    def _stretches(self, task: Task, scores: Matrix, name: str) -> Iterator[Stretch]:
        """The likeliest first. A word that the wording never had, or a capital, is likely to belong to a value."""
        role, found = list(self.slots).index(name), task.words
        slot, own = self.slots[name], scores[:, :, role]
        unseen = np.array([word.stem not in self.wording or word.text in FUNCTION_WORDS for word in found])
        new = unseen * (np.array(list(map(carries_meaning, found)), int) + task.capitals)
        sums = np.cumsum([0, *(own[:, INSIDE] - scores[:, INSIDE, -1] + NEW_WORD * new)])
        joined = SPLIT_NAME * np.array([0, *(one and other for one, other in pairwise(task.capitals)), 0])
        opens, closes = own[:, OPENS] - sums[:-1] + joined[:-1], own[:, CLOSES] + sums[1:] + joined[1:]
        others = {word for word, _ in self.openers if (word, role) not in self.openers}
        opens += OTHER_ROLE * np.array([word in others for word in _preceding(task)])
        places = task.stretches(40 if slot.parameter.type.startswith("list") else 2 * slot.shape.longest + 6)
        ranked = []
        for first, last in nlargest(4 * BEAM, places, key=lambda place: opens[place[0]] + closes[place[1]]):
            text = task.text[found[first].start : found[last].end]
            held = slot.has_held(text) + any(each.has_held(text) for each in self.slots.values())
            ranked.append((float(opens[first] + closes[last] + HELD * held), first, last))
        free = slot.textual and not (slot.shape.formal or slot.closed)
        return (one for one in sorted(ranked, reverse=True) if free or self._read(task, name, *one[1:], strictly=True))

    def _read(self, task: Task, name: str, first: int, last: int, strictly: bool = False) -> Filling | None:
        span, quoted = task.span(first, last)
        setting = Setting(enclosed=last + 1 < len(task.words), capitals_tell=task.capitals_tell)
        found = self.slots[name].read(task.text[slice(*span)], task.today, setting, quoted, task.word_after(last))
        return found.at(first, last) if found and not (strictly and found.doubt and found.doubt.grave) else None


def train(slots: Mapping[str, Slot], examples: Sequence[tuple[Task, Placing, Matrix]]) -> Tagger:
    """Each example is a task, where its arguments stand, and a vector for each of its words."""
    targets = np.vstack([_targets(list(slots), task, placing) for task, placing, _ in examples])
    features = np.vstack([_features(task, vectors) for task, _, vectors in examples])
    kernel = features @ features.T + RIDGE * np.eye(len(features), dtype=np.float32)
    weights = features.T @ np.linalg.solve(kernel, targets.reshape(len(targets), -1))
    roles, found = targets[:, INSIDE].argmax(axis=1), [word for task, _, _ in examples for word in task.words]
    wording = frozenset(word.stem for word, role in zip(found, roles, strict=True) if role == len(slots))
    before = [word for task, _, _ in examples for word in _preceding(task)]
    openers = {(before[at], int(role)) for at, role in np.argwhere(targets[:, OPENS]) if before[at] in PREPOSITIONS}
    return Tagger(
        slots, weights, wording, frozenset(openers), np.vstack([vectors for _, _, vectors in examples]), roles
    )


def _targets(names: list[str], task: Task, placing: Placing) -> Matrix:
    target = np.zeros((len(task.words), 3, len(names) + 1), np.float32)
    for (start, end), name in placing:
        inside, slot = [at for at, word in enumerate(task.words) if start <= word.start < end], names.index(name)
        target[inside, INSIDE, slot] = target[inside[:1], OPENS, slot] = target[inside[-1:], CLOSES, slot] = 1
    target[:, INSIDE, -1] = 1 - target[:, INSIDE].sum(axis=1)
    return target


def _features(task: Task, vectors: Matrix) -> Matrix:
    """The embedding model ignores capitals, and blurs which word comes next to which, so these are added."""
    looks = [
        (1, capital, word.text[0].isdigit(), word.quoted, word.text in FUNCTION_WORDS, word.text == "'s")
        for word, capital in zip(task.words, task.capitals, strict=True)
    ]
    neighbours = np.zeros((len(looks), 2, HASHED), np.float32)
    for at, before in enumerate(_preceding(task)):
        for side, word, weight in ((0, before, 0.8 if before in PREPOSITIONS else 0.4), (1, task.word_after(at), 0.3)):
            neighbours[at, side, zlib.crc32(word.encode(errors="replace")) % HASHED] = weight
    return np.hstack([vectors, 0.5 * np.array(looks, np.float32), neighbours.reshape(len(looks), -1)])


def _preceding(task: Task) -> list[str]:
    """For each word, the one before it, articles aside."""
    return list(accumulate(task.words[:-1], lambda last, word: last if word.article else word.text, initial=""))


def _worth(chosen: list[Stretch]) -> float:
    return sum(score for score, _, _ in chosen) + IN_ORDER * sum(one[1] < other[1] for one, other in pairwise(chosen))
