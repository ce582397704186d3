"""A task as its words and quotations."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from flows.language.templates import Span
from flows.language.values.readings import minutes_in
from flows.language.words import Word, quotations, words

TIME_UNITS = {"minute", "hour", "day", "week"}


@dataclass(frozen=True)
class Task:
    text: str
    today: date

    @cached_property
    def words(self) -> tuple[Word, ...]:
        return words(self.text)

    @cached_property
    def stems(self) -> frozenset[str]:
        """With all that a pattern may have in place of one of them."""
        stems = frozenset(word.stem for word in self.words)
        return stems | {"#"} | (TIME_UNITS if any(map(minutes_in, stems)) else set())

    @cached_property
    def quotations(self) -> dict[int, tuple[int, Span]]:
        """By its first word, each quotation's last word and its span."""
        starts = [word.start for word in self.words]
        inside = ((bisect_left(starts, span[0]), bisect_left(starts, span[1]), span) for span in quotations(self.text))
        return {first: (beyond - 1, span) for first, beyond, span in inside if beyond > first}

    @cached_property
    def capitals_tell(self) -> bool:
        return any(self.text[word.start].islower() and len(word.text) > 2 for word in self.words if not word.optional)

    def word_after(self, at: int) -> str:
        return self.words[at + 1].text if at + 1 < len(self.words) else ""

    def between(self, at: int) -> str:
        """What parts a word from the next."""
        return self.text[self.words[at].end : self.words[at + 1].start] if 0 <= at < len(self.words) - 1 else " "

    @cached_property
    def capitals(self) -> list[bool]:
        """For each word, whether it has a capital that is not merely that of a sentence."""
        opens = [
            True,
            *(word.polite or bool(set(self.between(at)) & set(".?!\n")) for at, word in enumerate(self.words)),
        ]
        upper = (self.capitals_tell and self.text[word.start].isupper() and word.text != "i" for word in self.words)
        return [capital and not first for capital, first in zip(upper, opens, strict=False)]

    def stretches(self, longest: int) -> Iterator[tuple[int, int]]:
        """The first and last word of each stretch that cuts through no quotation and no compound."""
        edges = [-1, *(at for at in range(len(self.words)) if not self._is_joined(at))]
        for at, before in enumerate(edges):
            yield from ((before + 1, last) for last in edges[at + 1 : at + 1 + longest])

    def apart_from(self, values: Iterable[range]) -> list[Word]:
        """The words without some stretches of them, wherever those stand again."""
        texts, taken = [word.text for word in self.words], set[int]()
        for own in values:
            starts = (at for at in range(len(texts)) if texts[at : at + len(own)] == texts[own.start : own.stop])
            taken.update(start + step for start in starts for step in range(len(own)))
        return [word for at, word in enumerate(self.words) if at not in taken]

    def _is_joined(self, at: int) -> bool:
        """Not so "top-5" and "30-minute"."""
        one, other, between = self.words[at].text, self.word_after(at), self.between(at)
        counts = (one == "top" and other.isdigit()) or (one.isdigit() and other.isalpha() and between == "-")
        quoted = any(first <= at < last for first, (last, _) in self.quotations.items())
        return quoted or (between in ("", "-", ".", ":") and other != "'s" and one != "#" and not counts)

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
