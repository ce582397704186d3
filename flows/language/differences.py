"""How the words of a task, apart from its arguments, differ from a taught wording."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import pairwise

from flows.language import lexicon
from flows.language.lexicon import (
    ASKING,
    AUXILIARIES,
    FILLERS,
    FUNCTION_WORDS,
    QUESTIONS,
    marker,
    opposed,
    synonyms,
)
from flows.language.patterns import Pattern
from flows.language.templates import Template
from flows.language.words import Word

TELLING = ("a quantifier", "a time", "a total", "a ranking", "an adverb")
ADDED_WEIGHT, DROPPED_WEIGHT = 4, 2  # how many shared words make up for one
SPELLED_ALIKE = 0.87
VERB_OPENERS = frozenset({"and", "then", "also", "to", "you", "so", "not", "just", "we", "i"})
ACTIONS = frozenset().union(*lexicon.ACTIONS)
HOW_TO = re.compile(r"\W*(?:how (?:to|(?:do|can|would|should) (?:i|we|you))|why|should)\b", re.I)
LIGHT_VERBS = frozenset({"put", "set", "give", "make"})  # what follows them says what is to be done
SWITCHES = {"on": "enable", "off": "disable"}


@dataclass(frozen=True)
class Difference:
    shared: int  # words that carry meaning, as are the next two
    added: tuple[str, ...]
    dropped: tuple[str, ...]

    @property
    def small(self) -> bool:
        """An added word may narrow the task, so it weighs more than one that is left to be understood."""
        return self.shared >= max(
            ADDED_WEIGHT * len(self.added) + bool(self.added), DROPPED_WEIGHT * len(self.dropped), 1
        )

    @property
    def size(self) -> float:
        """From 0, where both say the same words or their synonyms, to 1."""
        changed = len(self.added) + len(self.dropped)
        return changed / max(changed + 2 * self.shared, 1)


def difference(said: Sequence[Word], template: Template, kin: Sequence[Template]) -> Difference:
    """`kin` are all wordings that mean what the template does. A word of any of them is not an addition."""
    stems, known = meant(said), _vocabulary(kin)
    own = {word.stem for word in template.fixed if carries_meaning(word)}
    dropped = {stem for stem in own if not among(stem, stems)}
    if _opens_with_wish(said):  # "I need a flight" leaves the verb to be understood
        dropped -= ACTIONS - lexicon.REMOVING
    telling = [word for word in said if carries_meaning(word) or word.text in lexicon.EXACT_PREPOSITIONS]
    added = {word.stem for word in telling if not among(_stem(word, said), known)}
    return Difference(len(own - dropped), tuple(sorted(added)), tuple(sorted(dropped)))


def contradiction(said: Sequence[Word], text: str, pattern: Pattern, kin: Sequence[Template]) -> str:
    """A clause that says why the task means something else, however alike the rest may be."""
    template, stems, known = pattern.template, meant(said), _vocabulary(kin)
    for at, word in enumerate(said):
        stem = _stem(word, said)
        for taught in template.fixed:
            if stem not in template.stems and opposed(stem, taught.stem) and not among(taught.stem, stems):
                return f"it says “{word.text}” where “{taught.text}” was taught"
        light = stem in LIGHT_VERBS and not template.asks and lexicon.REMOVING.isdisjoint(known)
        if stem in ACTIONS and not light and _is_verb(said, at, text) and not among(stem, known):
            return f"it asks to “{word.text}”, which that flow was not taught"
    for kind in ("a negation", "a condition"):
        found, taught_with = _first_of(kind, said), [_first_of(kind, one.fixed) for one in kin]
        if found and not any(taught_with):
            return f"it holds {kind} (“{found}”)"
        if all(taught_with) and not found:
            return f"it lacks {kind} (“{taught_with[0]}”)"
    opens_with_value = bool(said and re.search(r"\w", text[: said[0].start]))  # "Eva has left" is no question
    if _is_question(said) and not opens_with_value and not _first_of("a condition", said) and all(map(_only_acts, kin)):
        return "it asks a question, and that flow does something"
    if HOW_TO.match(text) and not any(HOW_TO.match(one.text) for one in kin):
        return "it asks how something is done"
    if pattern.strict:
        singulars = {word.stem for word in template.fixed} - {
            word.text for word in template.fixed if word.stem != word.text
        }
        if plural := next((word for word in said if word.stem in singulars and word.text != word.stem), None):
            return f"it says “{plural.text}” without saying how many"
    return ""


def unexplained(said: Sequence[Word], text: str, kin: Sequence[Template]) -> str:
    """A clause that names a value or a restriction that only one side has. `said` must be without the arguments."""
    stems, known = meant(said), _vocabulary(kin)
    for at, word in enumerate(said):
        named = text[word.start].isupper() and not _opens_sentence(said, at, text) and not text.istitle()
        if (_is_telling(word) or (named and carries_meaning(word) and not text.isupper())) and not among(
            word.stem, known
        ):
            return f"nothing in that flow stands for “{text[word.start : word.end]}”"
    for word in kin[0].fixed:
        is_name = any(_holds_name(one, word) for one in kin)
        if (is_name or _is_telling(word)) and all(word.stem in one.stems for one in kin):
            if not among(word.stem, stems):
                return f"it does not say “{word.text}”"
            taught = frozenset(opener for one in kin for opener in _prepositions_before(word, one.fixed))
            if is_name and taught and not all(among(opener, taught) for opener in _prepositions_before(word, said)):
                return f"it gives “{word.text.capitalize()}” another role"
    return ""


def _prepositions_before(name: Word, said: Sequence[Word]) -> list[str]:
    return [one.text for one, other in pairwise(said) if other.stem == name.stem and one.text in lexicon.PREPOSITIONS]


def _holds_name(template: Template, word: Word) -> bool:
    """A name that was the same in all examples is built into the flow's code."""
    written = re.search(rf"(?<=[\w,}}] ){re.escape(word.text.capitalize())}(?!\w)", template.text)
    return bool(written) and carries_meaning(word) and not template.text.istitle()


def carries_meaning(word: Word) -> bool:
    if word.text in ("my", "our") or not any(map(str.isalnum, word.text)):
        return word.text.isalpha()
    return not (word.optional or word.text in FUNCTION_WORDS or word.text in ASKING or word.text in FILLERS)


def among(stem: str, stems: frozenset[str]) -> bool:
    """Whether a word, a synonym, another form of it or a slip of the keys is among some others."""
    return not synonyms(stem).isdisjoint(stems) or any(_akin(stem, other) for other in stems)


@lru_cache(maxsize=65536)
def _akin(one: str, other: str) -> bool:
    if one[0] != other[0] or min(len(one), len(other)) < 4 or not (one + other).isalpha() or opposed(one, other):
        return False
    if _root(one) == _root(other):
        return True
    return min(len(one), len(other)) > 5 and SequenceMatcher(None, one, other).ratio() >= SPELLED_ALIKE


def _root(word: str) -> str:
    return next((word.removesuffix(end) for end in ("ing", "ed", "en", "er", "e") if word.endswith(end)), word)


def meant(said: Sequence[Word]) -> frozenset[str]:
    """The stems of some words, with "turn off" as "disable"."""
    return frozenset(_stem(word, said) for word in said)


def _stem(word: Word, said: Sequence[Word]) -> str:
    """The meaning of "turn" and "switch" lies in the "on" or "off" that follows."""
    if word.text in ("turn", "switch"):
        return next((SWITCHES[later.text] for later in said if later.text in SWITCHES), word.stem)
    return word.stem


def _vocabulary(kin: Iterable[Template]) -> frozenset[str]:
    return frozenset().union(*(template.stems | meant(template.fixed) for template in kin))


def _is_telling(word: Word) -> bool:
    if word.text in FILLERS or word.text in ("all", "any", "#"):
        return False
    return marker(word.text) in TELLING or word.text == "per" or not word.text.replace("'", "").isalpha()


def _first_of(kind: str, said: Iterable[Word]) -> str:
    return next((word.text for word in said if not word.quoted and marker(word.text) == kind), "")


def _opens_sentence(said: Sequence[Word], at: int, text: str) -> bool:
    return at == 0 or said[at - 1].polite or text[: said[at].start].rstrip(" \"“'‘")[-1:] in tuple(".?!\n")


def _is_verb(said: Sequence[Word], at: int, text: str) -> bool:
    word = said[at]
    after_comma = text[: word.start].rstrip()[-1:] in (",", ";")
    opens = _opens_sentence(said, at, text) or after_comma or said[at - 1].text in VERB_OPENERS
    return opens and not word.quoted and word.text == word.stem


def _opens_with_wish(said: Sequence[Word]) -> bool:
    return [word.text for word in said[:2]] in (["i", "need"], ["i", "want"], ["we", "need"])


def _is_question(said: Iterable[Word]) -> bool:
    first = next((word.text for word in said if not word.optional), "")
    return first in QUESTIONS | AUXILIARIES | {"show", "list", "count", "display"}


def _only_acts(template: Template) -> bool:
    return not template.asks and not _is_question(template.fixed) and not ACTIONS.isdisjoint(template.stems)
