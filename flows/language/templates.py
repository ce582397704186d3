"""The syntax of patterns: fixed words, and slots such as {n}. A literal brace is doubled."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

from flows.language.grammar import ASKING, FUNCTION_WORDS, QUESTIONS
from flows.language.words import STAND_IN, Word, words

SYNTAX = re.compile(r"\{\{|\}\}|\{([^\W\d]\w*)\}|[{}]")
PLAIN_THANKS = re.compile(r"[^,.?!\s]\s+thank(?:s| you)\W*$", re.I)

Span = tuple[int, int]


class PatternError(ValueError):
    """Its message is for the user."""


@dataclass(frozen=True, slots=True)
class Gap:
    """Where a slot stands in a template."""

    name: str
    quoted: bool
    after_article: bool
    before: str  # the spacing and punctuation on either side
    after: str


@dataclass(frozen=True)
class Template:
    text: str
    pieces: tuple[Word | Gap, ...]

    @cached_property
    def fixed(self) -> tuple[Word, ...]:
        return tuple(piece for piece in self.pieces if isinstance(piece, Word))

    @cached_property
    def stems(self) -> frozenset[str]:
        return frozenset(word.stem for word in self.fixed)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(piece.name for piece in self.pieces if isinstance(piece, Gap))

    @cached_property
    def key(self) -> str:
        """The same for templates that differ only in what matching tolerates."""
        return " ".join(piece.stem if isinstance(piece, Word) else f"{{{piece.name}}}" for piece in self.pieces)

    @cached_property
    def subject(self) -> frozenset[str]:
        """The stems of the fixed words that say what the task is about."""
        return frozenset(word.stem for word in self.fixed if carries_meaning(word))

    @cached_property
    def asks(self) -> bool:
        """Whether it opens as a question or a request to see something."""
        return bool(self.fixed) and self.fixed[0].text in QUESTIONS | ASKING - {"give", "need", "want"}


def carries_meaning(word: Word) -> bool:
    return word.text[0].isalnum() and not (word.optional or word.text in FUNCTION_WORDS or word.stem in ASKING)


@lru_cache(maxsize=512)
def parse(pattern: str) -> Template:
    names: list[str] = []

    def replace(found: re.Match[str]) -> str:
        if found[1]:
            names.append(found[1])
            return STAND_IN
        if len(found[0]) == 1:
            raise PatternError(f"“{pattern}” has a stray brace. Write a slot as {{name}}, and double any other brace.")
        return found[0][0]

    text = SYNTAX.sub(replace, pattern.replace(STAND_IN, " "))
    found, remaining, thanks = words(text), iter(names), PLAIN_THANKS.search(text)
    pieces: list[Word | Gap] = []
    for at, word in enumerate(found):
        if word.text == STAND_IN:
            before = text[found[at - 1].end if at else 0 : word.start]
            after = text[word.end : found[at + 1].start if at + 1 < len(found) else None]
            pieces.append(Gap(next(remaining), word.quoted, at > 0 and found[at - 1].article, before, after))
        elif not word.optional or (thanks and word.start > thanks.start()):  # as in "reply with thanks"
            pieces.append(word)
    return Template(pattern, tuple(pieces))


def cut(task: str, places: Iterable[tuple[Span, str]]) -> str:
    """The pattern that a task leaves when slots take the place of some spans."""
    parts, position = [], 0
    for (start, end), name in sorted(places):
        parts += [_escaped(task[position:start]), f"{{{name}}}"]
        position = end
    return " ".join("".join([*parts, _escaped(task[position:])]).split())


def render(pattern: str, values: Mapping[str, str]) -> str:
    return SYNTAX.sub(lambda found: values.get(found[1], found[0]) if found[1] else found[0][0], pattern)


def _escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
