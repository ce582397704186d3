"""Matching one template against the whole of a task, with a bounded amount of work."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

from agent.values import Json, shorten
from flows.language.lexicon import is_plain
from flows.language.slots import Filling, Slot
from flows.language.templates import Gap, Span, Template
from flows.language.values.plausibility import Doubt, Setting
from flows.language.words import Word, fold, quotations, words

MAX_STEPS = 20_000
MAX_SLOTS = 100
QUOTES = "\"'“”‘’"
COUNT_REACH = 4  # a number governs the plural of a noun this many words on


@dataclass
class Budget:
    """Work is counted in words looked at. Once it is spent, nothing is sure."""

    limit: int = MAX_STEPS
    steps: int = 0

    def spend(self, steps: int = 1) -> bool:
        self.steps = min(self.steps + steps, self.limit)
        return not self.spent

    @property
    def spent(self) -> bool:
        return self.steps >= self.limit


@dataclass(frozen=True)
class Task:
    text: str
    today: date

    @cached_property
    def words(self) -> tuple[Word, ...]:
        return words(self.text)

    @cached_property
    def stems(self) -> frozenset[str]:
        return frozenset(word.stem for word in self.words)

    @cached_property
    def quotations(self) -> dict[int, tuple[int, Span]]:
        """By its first word, each quotation's last word and its span."""
        found, at = {}, 0
        for start, end in quotations(self.text):
            while at < len(self.words) and self.words[at].start < start:
                at += 1
            first = at
            while at < len(self.words) and self.words[at].start < end:
                at += 1
            if at > first:
                found[first] = (at - 1, (start, end))
        return found

    @cached_property
    def capitals_tell(self) -> bool:
        return any(self.text[word.start].islower() and len(word.text) > 2 for word in self.words if not word.optional)

    def span(self, first: int, last: int) -> tuple[Span, bool]:
        """The characters of some words, and whether they are exactly one quotation, whose marks are left out."""
        start, end = self.words[first].start, self.words[last].end
        for opening, (closing, (left, right)) in self.quotations.items():
            if (opening, closing) == (first, last):
                return (left + 1, right - 1), True
            if first <= opening and closing <= last:
                start, end = min(start, left), max(end, right)
        unclosed = self.text.count("(", start, end) - self.text.count(")", start, end)
        if unclosed > 0 and self.text[end : end + 1] == ")":
            end += 1
        return (start - (unclosed < 0 and self.text[start - 1 : start] == "("), end), False


@dataclass(frozen=True)
class Fit:
    arguments: dict[str, Json]
    doubts: tuple[Doubt, ...] = ()  # each `why` is a whole clause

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
    if len(template.names) > MAX_SLOTS:
        return None
    fits = sorted(_Search(template, slots, task, budget, strict).fits(0, 0, Fit({})), key=lambda fit: fit.cost)
    if not fits:
        return None
    best = fits[0]
    if budget.spent:
        return Fit(best.arguments, (*best.doubts, Doubt("the task is too long to rule out other readings")))
    if not best.doubts and any(not fit.doubts and fit.arguments != best.arguments for fit in fits):
        return Fit(best.arguments, (Doubt("the task can be divided among the slots in more than one way"),))
    return best


@dataclass
class _Search:
    template: Template
    slots: Mapping[str, Slot]
    task: Task
    budget: Budget
    strict: bool
    filled: dict[tuple[int, int, int], Filling | None] = field(default_factory=dict)

    def fits(self, piece: int, at: int, so_far: Fit) -> Iterator[Fit]:
        passed = self._fixed_words(piece, at)
        if passed is None:
            return
        piece, at, doubts = passed
        if piece == len(self.template.pieces):
            yield Fit(so_far.arguments, so_far.doubts + doubts)
            return
        gap = self.template.pieces[piece]
        assert isinstance(gap, Gap)
        for last in range(at, len(self.task.words)):
            if not self.budget.spend():
                return
            if self._fixed_words(piece + 1, last + 1) is None or not (filling := self._fill(piece, gap, at, last)):
                continue
            earlier = so_far.arguments.get(gap.name, filling.value)
            if fold(str(earlier)) == fold(str(filling.value)):
                more = (filling.doubt,) if filling.doubt and gap.name not in so_far.arguments else ()
                fit = Fit(so_far.arguments | {gap.name: earlier}, so_far.doubts + doubts + more)
                yield from self.fits(piece + 1, last + 1, fit)

    def _fixed_words(self, piece: int, at: int) -> tuple[int, int, tuple[Doubt, ...]] | None:
        """Pass the fixed words up to the next slot, or to the end of both the template and the task."""
        pieces, found = self.template.pieces, self.task.words
        doubts: tuple[Doubt, ...] = ()
        while piece < len(pieces) and isinstance(fixed := pieces[piece], Word):
            while at < len(found) and found[at].optional and found[at].text != fixed.text and self.budget.spend():
                at += 1
            if at == len(found) or found[at].stem != fixed.stem or not self.budget.spend():
                return None
            if found[at].quoted and not fixed.quoted:
                return None
            if found[at].text != fixed.text and not self._any_number(piece, at):
                doubts += (Doubt(f"it says “{found[at].text}” where “{fixed.text}” was taught", self.strict),)
            piece, at = piece + 1, at + 1
        if piece == len(pieces):
            while at < len(found) and found[at].optional and self.budget.spend():
                at += 1
            return (piece, at, doubts) if at == len(found) else None
        return piece, at, doubts

    def _any_number(self, piece: int, at: int) -> bool:
        """Whether singular and plural mean the same here. Not so in "delete the email" and "delete the emails"."""
        word, before = self.task.words[at], self.template.pieces[max(piece - COUNT_REACH, 0) : piece]
        if self.strict or word.quoted:
            return False
        if any(isinstance(gap, Gap) and self.slots[gap.name].counts for gap in before):
            return True
        return self.template.asks

    def _fill(self, piece: int, gap: Gap, first: int, last: int) -> Filling | None:
        if (piece, first, last) not in self.filled:
            affordable = self.budget.spend(last - first + 1 + len(self.task.quotations))
            self.filled[piece, first, last] = self._read(piece, gap, first, last) if affordable else None
        return self.filled[piece, first, last]

    def _read(self, piece: int, gap: Gap, first: int, last: int) -> Filling | None:
        slot, found = self.slots[gap.name], self.task.words
        start = next((at for at in range(first, last + 1) if not found[at].optional), None)
        if start is not None and found[last].optional:
            return None  # the same value was tried without these words
        setting = self._setting(piece, first if start is None else start, last)
        for opening in self._openings(gap, slot, first, last, start):
            (left, right), quoted = self.task.span(opening, last)
            text = self.task.text[left : right if quoted else self._with_ending(gap, slot, left, right)]
            text = self._as_taught(slot, opening, last, text, quoted)
            quoted = quoted or (gap.quoted and slot.shape.prose and all(w.quoted for w in found[opening : last + 1]))
            if filling := slot.read(text, self.task.today, setting, quoted):
                doubt = filling.doubt or self._bad_edge(piece, gap, opening, last, text)
                if start is None and not slot.has_held(text):
                    doubt = Doubt("may not be a value", grave=True)
                said = doubt and Doubt(f"“{shorten(text, 60)}” as {gap.name} {doubt.why}", doubt.grave)
                return Filling(filling.value, said)
        return None

    def _setting(self, piece: int, first: int, last: int) -> Setting:
        later, found = self.template.pieces[piece + 1 :], self.task.words
        noun = found[last + 1] if later and isinstance(later[0], Word) else None
        adjoins = noun and self.task.text[found[last].end : noun.start] == " " and not noun.optional
        return Setting(
            enclosed=any(isinstance(one, Word) for one in later),
            subject_words=self.template.subject_words,
            capitals_tell=self.task.capitals_tell,
            after=found[first - 1].text if first else "",
            qualifies=bool(adjoins and noun and noun.text == noun.stem and is_plain(noun.text)),
        )

    def _openings(self, gap: Gap, slot: Slot, first: int, last: int, start: int | None) -> list[int]:
        """Where the value starts. An article before it is its own unless the template has one there."""
        found, text = self.task.words, self.task.text
        if start is None:
            return [last]
        held = [at for at in range(first, start + 1)[-4:] if slot.has_held(text[found[at].start : found[last].end])]
        if held or start == first or not found[start - 1].article:
            return held[:1] or [start]
        if not slot.textual or "" not in slot.shape.forms:
            return [start, start - 1]
        titled = start > 1 and self.task.capitals_tell and text[found[start - 1].start].isupper()
        second = start - 1 > first and found[start - 2].article
        return [start] if gap.after_article and not titled and not second else [start - 1]

    def _as_taught(self, slot: Slot, first: int, last: int, text: str, quoted: bool) -> str:
        """A taught value keeps the brackets and quotes that it was taught with, and gains none."""
        found, bare = self.task.words, text if quoted else text.strip(QUOTES)
        start, end = found[first - 1].end if first else 0, found[last + 1].start if last + 1 < len(found) else None
        around = self.task.text[start:end]
        taught = [known for known in slot.taught.values() if bare in known and known in around]
        return max(taught, key=len, default=text)

    def _with_ending(self, gap: Gap, slot: Slot, left: int, right: int) -> int:
        """Closing punctuation belongs to the value where the taught values kept theirs."""
        ending = re.match(r"[.?!,;:]*", self.task.text[right : right + 5])
        marks = ending[0] if ending else ""
        if gap.quoted and gap.after[:1] in tuple("\"”'’"):
            return right + len(marks)
        for length in range(len(marks), 0, -1):
            if slot.has_held(self.task.text[left : right + length]):
                return right + length
        kept = [text[-1:] in tuple(".?!") for text in slot.taught]
        return right + len(marks.rstrip(",;:")) if kept and all(kept) and not gap.after.strip() else right

    def _bad_edge(self, piece: int, gap: Gap, first: int, last: int, text: str) -> Doubt | None:
        found, slot, pieces = self.task.words, self.slots[gap.name], self.template.pieces
        before = self.task.text[found[first - 1].end : found[first].start] if first else " "
        after = self.task.text[found[last].end : found[last + 1].start] if last + 1 < len(found) else " "
        joins = ("", ".", ":") if not slot.textual or "" not in slot.shape.forms else ("", ".", ":", "-")
        if before in joins and before != gap.before and found[first - 1].text != "#":
            return Doubt("is only part of a word", grave=True)
        with_unit = after == "" and slot.counts and piece + 1 < len(pieces) and found[last + 1].text.isalpha()
        if after in joins and not with_unit and (after != gap.after or piece + 1 == len(pieces)):
            return Doubt("is only part of a word", grave=True)
        if slot.has_held(text):
            return None
        if not found[first].quoted and slot.shape.prose:
            neighbours = [*found[max(first - 1, 0) : first if piece else 0], *found[last + 1 : last + 2]]
            if any(word.polite and word.text != "me" for word in neighbours):
                return Doubt("may include the polite words beside it")
        if self.template.names.count(gap.name) > 1 and slot.counts and len(slot.taught) == 1:
            return Doubt("stands twice, and the examples do not show that both places mean it")
        return None
