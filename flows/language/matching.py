"""Matching one template against the whole of a task, with a bounded amount of work."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import permutations

from agent.values import Json, shorten
from flows.language.grammar import PREPOSITIONS
from flows.language.slots import Filling, Slot
from flows.language.tasks import Task
from flows.language.templates import Gap, Template, render
from flows.language.values.plausibility import Doubt, Setting
from flows.language.values.readings import minutes_in
from flows.language.words import Word, fold, words

MAX_STEPS = 20_000
MAX_SLOTS = 100
COUNT_REACH = 4  # a number governs the plural of a noun this many words on
BEFORE_A_LENGTH = PREPOSITIONS | {"last", "past", "next", "every"}  # "the top 2 weeks" are not 14 days


@dataclass
class Budget:
    """Work is counted in words looked at. Once it is spent, nothing is sure."""

    left: int = MAX_STEPS

    def spend(self, steps: int = 1) -> bool:
        self.left -= steps
        return self.left > 0


@dataclass(frozen=True)
class Fit:
    """Which words of a task fill which slots."""

    fillings: dict[str, Filling]
    objections: tuple[Doubt, ...] = ()  # to the other words; each `why` is a whole clause

    @property
    def arguments(self) -> dict[str, Json]:
        return {name: filling.value for name, filling in self.fillings.items()}

    @property
    def doubts(self) -> list[Doubt]:
        """The grave ones first."""
        own = ((f"“{shorten(each.text, 60)}” as {name}", each.doubt) for name, each in self.fillings.items())
        found = [*self.objections, *(replace(doubt, why=f"{said} {doubt.why}") for said, doubt in own if doubt)]
        return sorted(found, key=lambda doubt: not doubt.grave)

    @property
    def cost(self) -> int:
        return sum(10 if doubt.grave else 1 for doubt in self.doubts)

    @property
    def refused(self) -> bool:
        return any(doubt.grave for doubt in self.doubts)


def match(
    template: Template, slots: Mapping[str, Slot], task: Task, budget: Budget, strict: bool = False
) -> Fit | None:
    """The least doubtful way to read a task as the template. `strict` asks for the taught singulars and plurals."""
    if len(template.names) > MAX_SLOTS or not template.stems <= task.stems:
        return None
    fits = list(_Search(template, slots, task, budget, strict).fits(0, 0, Fit({})))
    best = min(fits, key=lambda fit: (fit.cost, sum(len(each.novel) for each in fit.fillings.values())), default=None)
    readings = [fit.arguments for fit in fits if not fit.doubts]
    if best and budget.left <= 0:
        return Fit(best.fillings, (*best.objections, Doubt("the task is too long to rule out other readings")))
    if best and not best.doubts and (_adjoin(task, best) or any(best.arguments != each for each in readings)):
        return Fit(best.fillings, (Doubt("the task can be divided among the slots in more than one way"),))
    return best


def _adjoin(task: Task, fit: Fit) -> bool:
    """Whether two new values stand side by side, and no capital tells which is which."""
    pairs = permutations((each.text for each in fit.fillings.values() if each.novel), 2)
    return any(f"{one} {other}" in task.text and one.islower() == other.islower() for one, other in pairs)


@dataclass
class _Search:
    template: Template
    slots: Mapping[str, Slot]
    task: Task
    budget: Budget
    strict: bool
    filled: dict[tuple[int, int, int], Filling | None] = field(default_factory=dict)

    def fits(self, piece: int, at: int, so_far: Fit) -> Iterator[Fit]:
        if (passed := self._fixed_words(piece, at)) is None:
            return
        piece, at, objections = passed[0], passed[1], so_far.objections + passed[2]
        if piece == len(self.template.pieces):
            yield Fit(so_far.fillings, objections)
            return
        gap = self.template.pieces[piece]
        assert isinstance(gap, Gap)
        for last in range(at, len(self.task.words)):
            if not self.budget.spend():
                return
            if self._fixed_words(piece + 1, last + 1) is None:
                continue
            if (piece, at, last) not in self.filled and self.budget.spend(last - at + 1 + len(self.task.quotations)):
                self.filled[piece, at, last] = self._read(piece, gap, at, last)
            if filling := self.filled.get((piece, at, last)):
                earlier = so_far.fillings.get(gap.name, filling)
                if fold(str(earlier.value)) == fold(str(filling.value)):
                    yield from self.fits(piece + 1, last + 1, Fit(so_far.fillings | {gap.name: earlier}, objections))

    def _fixed_words(self, piece: int, at: int) -> tuple[int, int, tuple[Doubt, ...]] | None:
        """Pass the fixed words up to the next slot, or to the end of both the template and the task."""
        pieces, found = self.template.pieces, self.task.words
        doubts: tuple[Doubt, ...] = ()
        while piece < len(pieces) and isinstance(fixed := pieces[piece], Word):
            while at < len(found) and found[at].optional and found[at].text != fixed.text and self.budget.spend():
                at += 1
            if at == len(found) or not self.budget.spend() or (found[at].quoted and not fixed.quoted):
                return None
            if fixed.text == "#" and found[at].text.isdigit():
                at -= 1  # the sign may be left out
            elif found[at].stem != fixed.stem:
                if not self._converts(piece, at):
                    return None
            elif found[at].text != fixed.text and not self._any_number(piece, at):
                doubts += (Doubt(f"it says “{found[at].text}” where “{fixed.text}” was taught", self.strict),)
            piece, at = piece + 1, at + 1
        if piece == len(pieces):
            while at < len(found) and found[at].optional and self.budget.spend():
                at += 1
            return (piece, at, doubts) if at == len(found) else None
        return piece, at, doubts

    def _converts(self, piece: int, at: int) -> bool:
        """Whether a word is another unit of time than the template's, so that the slot before it converts."""
        if piece < 2 or not minutes_in(self.task.words[at].text):
            return False
        opener, gap, unit = self.template.pieces[piece - 2 : piece + 1]
        if not (isinstance(opener, Word) and isinstance(gap, Gap) and isinstance(unit, Word)):
            return False
        return opener.text in BEFORE_A_LENGTH and bool(self.slots[gap.name].unit and minutes_in(unit.text))

    def _any_number(self, piece: int, at: int) -> bool:
        """Whether singular and plural mean the same here. Not so in "delete the email" and "delete the emails"."""
        before = self.template.pieces[max(piece - COUNT_REACH, 0) : piece]
        counted = any(isinstance(gap, Gap) and self.slots[gap.name].counts for gap in before)
        return (counted or self.template.asks) and not (self.strict or self.task.words[at].quoted)

    def _read(self, piece: int, gap: Gap, first: int, last: int) -> Filling | None:
        slot, task, found, pieces = self.slots[gap.name], self.task, self.task.words, self.template.pieces
        start = next((at for at in range(first, last + 1) if not found[at].optional), None)
        if start is not None and found[last].optional:
            return None  # the same value was tried without these words
        before, after = (any(isinstance(each, Word) for each in pieces[at : at + 1]) for at in (piece - 1, piece + 1))
        wording = frozenset(word.text for word in words(render(self.template.text, dict.fromkeys(self.slots, " "))))
        setting = Setting(after, after and len(self.template.subject) > 2, before, task.capitals_tell, wording)
        for opening in [last] if start is None else self._openings(gap, slot, first, last, start):
            text, quoted = self._text(gap, slot, opening, last)
            if filling := slot.read(text, task.today, setting, quoted, task.word_after(last)):
                doubt = filling.doubt or self._bad_edge(piece, gap, opening, last, filling)
                if start is None and not slot.has_held(text):
                    doubt = Doubt("may not be a value", grave=True)
                return replace(filling, doubt=doubt).at(opening, last)
        return None

    def _openings(self, gap: Gap, slot: Slot, first: int, last: int, start: int) -> list[int]:
        """Where the value starts. An article before it is its own unless the template has one there."""
        found, text = self.task.words, self.task.text
        held = [at for at in range(first, start + 1)[-4:] if slot.has_held(text[found[at].start : found[last].end])]
        if held or start == first or not found[start - 1].article:
            return held[:1] or [start]
        if not slot.textual or slot.shape.formal:
            return [start, start - 1]
        titled = start > 1 and self.task.capitals_tell and text[found[start - 1].start].isupper()
        second = start - 1 > first and found[start - 2].article
        return [start] if gap.after_article and not titled and not second else [start - 1]

    def _text(self, gap: Gap, slot: Slot, first: int, last: int) -> tuple[str, bool]:
        """A value's text with the punctuation that belongs to it, and whether it is quoted."""
        task, found = self.task, self.task.words
        (left, right), quoted = task.span(first, last)
        marks = "" if quoted else re.split(r"[^.?!,;:]", task.text[right : right + 5])[0]
        if gap.quoted and gap.after[:1] in tuple("\"”'’"):
            right += len(marks)
        elif slot.taught and all(text.endswith(tuple(".?!")) for text in slot.taught) and not gap.after.strip():
            right += len(marks.rstrip(",;:"))
        text = task.text[left:right]
        around = task.text[found[first - 1].end if first else 0 : found[last + 1].start if found[last + 1 :] else None]
        bare = text if quoted else text.strip("\"'“”‘’")
        taught = [known for known in slot.taught.values() if bare in known and known in around]
        inside = gap.quoted and slot.shape.prose and all(word.quoted for word in found[first : last + 1])
        return max(taught, key=len, default=text), quoted or inside

    def _bad_edge(self, piece: int, gap: Gap, first: int, last: int, filling: Filling) -> Doubt | None:
        found, slot, ends = self.task.words, self.slots[gap.name], piece + 1 == len(self.template.pieces)
        before, after = self.task.between(first - 1), self.task.between(last)
        joins = ("", ".", ":") if not slot.textual or slot.shape.formal else ("", ".", ":", "-")
        with_unit = after == "" and slot.counts and not ends and found[last + 1].text.isalpha()
        if (before in joins and before != gap.before and found[first - 1].text != "#") or (
            after in joins and not with_unit and (after != gap.after or ends)
        ):
            return Doubt("is only part of a word", grave=True)
        neighbours = [*found[max(first - 1, 0) : first if piece else 0], *found[last + 1 : last + 2]]
        if filling.novel and slot.shape.prose and any(word.polite and word.text != "me" for word in neighbours):
            return Doubt("may include the polite words beside it")
        if self.template.names.count(gap.name) > 1 and slot.counts and list(slot.taught) != [fold(filling.text)]:
            unproven = Doubt("stands twice, and the examples do not show that both places mean it")
            return unproven if len(slot.taught) == 1 else None
        return None
