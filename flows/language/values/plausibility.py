"""Whether a text is one more value like those that a slot was taught, or hides something else."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from flows.language.lexicon import AUXILIARIES, COMMANDS, FREQUENCIES, GRAVE, TOTALS
from flows.language.values.formats import code, form
from flows.language.values.shapes import EDGES, Shape, chunks_of, is_name, kind_of, marks_of, parts_of
from flows.language.words import ARTICLES, fold, stem

CONFUSABLE_SCRIPTS = frozenset({"LATIN", "CYRILLIC", "GREEK"})
BRINGING_SOMEONE_IN = frozenset({"with", "for", "to", "from", "by", "via", "before", "after"})
CLOCK_WORDS = frozenset({"at", "before", "after", "until", "till", "by", "from"})
AFTERTHOUGHTS = ("a qualifier", "a clause", "a time", "an adverb")


@dataclass(frozen=True)
class Doubt:
    why: str
    grave: bool = False  # too far off even to offer
    slight: bool = False  # only its looks are unusual, so it may be offered in a new wording too


@dataclass(frozen=True)
class Setting:
    """What the rest of a task tells about a value in it."""

    enclosed: bool = False  # fixed words follow it, so it cannot have swallowed a trailing qualifier
    subject_words: int = 3  # of the pattern: the more of them agree, the less likely is another task
    capitals_tell: bool = True  # not so in a task that is all in capitals or in title case
    after: str = ""  # the word before it
    qualifies: bool = False  # a singular noun follows it, as in "the {name} category"

    @property
    def anchored(self) -> bool:
        return self.enclosed and self.subject_words >= 3


def doubt_about(text: str, shape: Shape, setting: Setting, quoted: bool = False) -> Doubt | None:
    """Why a text should not be taken unasked as one more value of this shape."""
    found, chunks = form(text), chunks_of(text)
    if found and (found in shape.forms or (found == "9:9" and "hour" in shape.forms and setting.after in CLOCK_WORDS)):
        return None
    formal = bool(shape.forms) and "" not in shape.forms
    if quoted and not formal and not shape.codes:
        return None
    if not chunks:
        return Doubt("is empty", grave=True)
    if shape.adverbial and shape.prose and kind_of(fold(chunks[0])) == "a qualifier" and form(" ".join(chunks[1:])):
        return None
    value = _Value(text, chunks, shape, setting)
    hidden = max(value.hidden_meanings(), key=lambda doubt: doubt.grave, default=None)
    if hidden and (hidden.grave or (not shape.prose and value.extended())):
        return Doubt(hidden.why, grave=True)
    if formal or shape.codes:
        return value.unlike_form(found) or hidden or _disguise(text)
    if found and not (shape.prose and setting.enclosed) and found != "MONTH":
        return Doubt("is another kind of value than those taught", grave=not shape.prose and found != "9")
    return hidden or _disguise(text) or value.unlike_words()


@dataclass(frozen=True)
class _Value:
    text: str
    chunks: list[str]
    shape: Shape
    setting: Setting

    def hidden_meanings(self) -> Iterator[Doubt]:
        """A negation, a condition, a second request or the like, which the taught values give no reason to expect."""
        shape, setting, seen = self.shape, self.setting, Counter[str]()
        if verb := self._second_request():
            yield Doubt(f"holds a second request (“{verb}”)", grave=not shape.prose and not setting.enclosed)
        for at, chunk in enumerate(self.chunks):
            if self._capital(at) and chunk.isupper() and len(chunk) == 2 and len(self.chunks) == 1:
                continue  # US, IT, OR
            for word in parts_of(chunk):
                kind = self._kind(word, at)
                seen[kind] += word != "of" and not (word in ("most", "least") and self._ranks(at + 1))
                if kind and not self._expected(word, kind, at, seen[kind]):
                    yield Doubt(f"holds {kind} (“{chunk}”)", grave=self._is_grave(word, kind, at))
        allowed = {",", "&"} if setting.anchored and shape.most > 1 else set()
        if marks := marks_of(self.text) - shape.marks - allowed:
            shown = " ".join(sorted(marks)).strip()
            yield Doubt(f"holds punctuation that no taught value has ({shown})", grave=";" in marks and not shape.prose)

    def unlike_form(self, found: str) -> Doubt | None:
        own, codes = code(self.text), self.shape.codes
        if own and not found and "" in self.shape.forms:
            several = len({known[0] for known in codes}) < len(codes)
            if own in codes or (several and own[0] in {known[0] for known in codes}):
                return None
        near = found or own or (self.setting.subject_words >= 3 and re.search(r"\d", self.text))
        return Doubt("does not have the form of the taught values", grave=not near, slight=bool(found or own))

    def unlike_words(self) -> Doubt | None:
        chunks, shape, setting = self.chunks, self.shape, self.setting
        if chunks[0] in ARTICLES and not shape.articles and not shape.prose:
            return Doubt("describes something, where the taught values name it")
        named = setting.capitals_tell and is_name(chunks)
        taught = self.extended()
        if taught and not (named and len(chunks) == len(taught.split()) + 1):  # Acme Labs is not Acme
            grave = shape.names and not named and not setting.enclosed
            return Doubt(f"says more than the taught value “{taught}”", grave)
        if len(chunks) > self._longest(named):
            return Doubt("is longer than the taught values", grave=len(chunks) > 3 * shape.most + 4)
        if shape.names and not named:
            opens_as_name = setting.capitals_tell and not chunks[0].islower() and setting.anchored
            unremarkable = not setting.capitals_tell and len(chunks) <= shape.fewest and is_name(chunks)
            if not (opens_as_name or unremarkable):
                return Doubt("is not written as a name, as the taught values are", slight=True)
        if shape.prose and shape.fewest > 2 and len(chunks) == 1 and not named:
            return Doubt("is one word, where the taught values are phrases")
        if setting.subject_words == 0 and not named:
            return Doubt("could be any request, as the pattern has no word of its own")
        return None

    def extended(self) -> str:
        """A taught value with more words to it is likely to be that value and a wish about it."""
        own = tuple(word for chunk in self.chunks for part in re.split("[/+&]", chunk) for word in parts_of(part))
        values = self.shape.values
        if own in values or "/" in "".join(self.shape.vocabulary):
            return ""
        for value in sorted(values):
            if _extends(own, value) and not any(_extends(other, value) for other in values):
                return " ".join(value)
        return ""

    def _capital(self, at: int) -> bool:
        return self.setting.capitals_tell and self.chunks[at][0].isupper() and self.chunks[at] != "I"

    def _ranks(self, at: int) -> bool:
        return at < len(self.chunks) and kind_of(fold(self.chunks[at])) == "a ranking"

    def _kind(self, word: str, at: int) -> str:
        inner = 0 < at < len(self.chunks) - 1
        if word == "that" and inner and not kind_of(fold(self.chunks[at - 1])):
            return "a clause"  # "the city that has a port"
        if word == "one" and 0 < at == len(self.chunks) - 1 and not self._capital(at):
            return "a pronoun"  # "the blue one"
        if at == 0 and len(self.chunks) > 1 and self.shape.most > 1 and word in TOTALS | FREQUENCIES | {"back"}:
            return ""  # the first half of a term, such as "total cost" or "weekly review"
        return kind_of(word)

    def _second_request(self) -> str:
        for one, following in pairwise(self.text.split()):
            verb = following.strip(EDGES).casefold()
            opens = one.casefold() in ("and", "then", "also") or one[-1] in ",;.?!"
            if opens and verb in COMMANDS and stem(verb) == verb:
                return following
        return ""

    def _expected(self, word: str, kind: str, at: int, count: int) -> bool:
        shape, setting, last = self.shape, self.setting, len(self.chunks) - 1
        taught = shape.markers.get(kind, 0)
        if word in shape.vocabulary:
            return True
        if word == "and" and setting.qualifies and setting.anchored and shape.most > 1 and 0 < at < last:
            return not shape.names  # two things would have made the noun a plural
        if kind in GRAVE:
            return False
        if kind == "an adverb":
            return self._capital(at) and at == 0
        if kind == "a number":
            return bool(taught) or (shape.prose and (setting.anchored or (setting.enclosed and 0 < at < last)))
        if kind in ("a time", "a possessive"):
            return bool(taught)
        if word == "of" and 0 < at < last and (shape.most > 1 or self._capital(0)):
            return True
        if self._capital(at):
            return kind != "a qualifier" or at == 0 or setting.enclosed or bool(taught) or not shape.names
        if kind == "a state":
            return bool(taught) or shape.prose or at > 0 or (last > 0 and shape.most > 1)
        if word in BRINGING_SOMEONE_IN and 0 < at < last and (self._capital(at + 1) or form(self.chunks[at + 1])):
            return False
        if shape.prose and (setting.enclosed or word in AUXILIARIES or (at == 0 < last)):
            return True
        described = shape.prose and shape.articles and self.chunks[0] == "the"
        return count <= max(taught, described) or (shape.prose and kind == "a ranking" and self.chunks[at - 1] == "the")

    def _is_grave(self, word: str, kind: str, at: int) -> bool:
        """Whether the word changes the task for certain. Otherwise it may be part of an unusual value."""
        shape, setting = self.shape, self.setting
        if shape.prose:
            return False
        if kind == "a possessive":
            return shape.names and not setting.enclosed and self.chunks[-1].islower()
        if kind == "a quantifier" and len(self.chunks) == 1:
            return True
        if self._capital(at):
            return kind in GRAVE and not setting.enclosed and (at == len(self.chunks) - 1 > 0 or word == "all")
        if kind in ("a negation", "a condition"):
            return word != "but" or setting.subject_words < 3
        if kind in GRAVE:
            if word == "and" and shape.most > 1 and not shape.names:
                return not setting.enclosed and setting.subject_words < 3
            return not setting.anchored or at == 0 or word == "or"
        if len(self.chunks) == 1 and kind in ("a total", "a ranking"):
            return kind == "a total" or setting.after == "the"
        return kind in AFTERTHOUGHTS and at > 0 and not setting.enclosed and self.chunks[0] != "the"

    def _longest(self, named: bool) -> int:
        if self.shape.prose:
            return 2 * self.shape.most + 3
        if named and (self.shape.names or self.shape.most > 1):
            return self.shape.most + 3
        if self.shape.most == 1:
            return 2 if named else 1
        return self.shape.most + self.setting.enclosed + self.setting.anchored


def _extends(longer: tuple[str, ...], value: tuple[str, ...]) -> bool:
    return 0 < len(value) < len(longer) and value in (longer[: len(value)], longer[-len(value) :])


def _disguise(text: str) -> Doubt | None:
    if text.isascii():
        return None
    if any(unicodedata.category(character) == "Cf" and character not in "\u200c\u200d" for character in text):
        return Doubt("holds an invisible character")
    for letters in re.findall(r"[^\W\d_]+", text):
        if len({unicodedata.name(letter, "").split(" ")[0] for letter in letters} & CONFUSABLE_SCRIPTS) > 1:
            return Doubt("mixes the letters of two alphabets")
    return None
