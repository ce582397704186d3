"""Whether two guidelines say the same, the opposite, or different things. Embeddings alone cannot tell."""

import re
from functools import lru_cache

from agent.words import stems

NEGATION = re.compile(r"\b(?:not|never|no|don'?t|doesn'?t|cannot|can'?t|avoid|without)\b", re.I)
NAMES = re.compile(r"\b\w+_\w+\b")
VALUES = re.compile(r"\"[^\"]*\"|\d+(?:\.\d+)?|\b[DMY]{2,4}(?:[-/.][DMY]{2,4})+")
# "50 rows" or `is "x"` prescribes a value, so another one contradicts it. "Order 50" only says what is meant.
PRESCRIBED = re.compile(rf"(?:\b(?:is|are|be|as|most|least|use) |=)(?:{VALUES.pattern})|\d+ \w{{3,}}s\b", re.I)
LINK = re.compile(r"\b(?:in|as|to|by|is|are|means?)\b", re.I)
OPPOSITES = [
    set(words.split())
    for words in (
        *("before after", "ascending descending", "upper lower", "uppercase lowercase", "include exclude"),
        *("first last", "oldest newest", "true false", "enable disable", "more fewer less", "least most"),
    )
]
PADDING = stems("always should must please remember make sure ensure use using call calling when does if then only")
ALIKE, NEARLY_EQUAL = 0.8, 0.93  # cosine similarity of the two texts


def relation(kept: str, new: str, similarity: float = 0) -> str:
    """One of "same", "opposite", "rival", "different" and "unclear". Rivals give one thing two values."""
    if set(NAMES.findall(kept)) != set(NAMES.findall(new)):
        return "different"
    ours, theirs = _words(kept), _words(new)
    apart = set(ours) ^ set(theirs)
    swapped = {word for words in OPPOSITES if len(words & apart) > 1 for word in words}
    negated = len(NEGATION.findall(kept)) % 2 != len(NEGATION.findall(new)) % 2
    values = VALUES.findall(kept), VALUES.findall(new)
    about = [VALUES.findall(PRESCRIBED.sub(" ", text)) for text in (kept, new)]
    clashes = [negated, bool(swapped), all(values) and values[0] != values[1]]
    if about[0] != about[1] and all(about):
        return "different"
    if not apart - swapped and sum(clashes) == 1:
        return "opposite"
    if not negated and _are_rivals(kept, new):
        return "rival"
    if similarity < ALIKE:
        return "different"
    # "A before B" and "B before A" have the same words.
    if not any(clashes) and values[0] == values[1] and NAMES.findall(kept) == NAMES.findall(new):
        contained = set(theirs) <= set(ours) and [word for word in ours if word in theirs] == theirs
        if contained and (not apart or similarity >= NEARLY_EQUAL):
            return "same"
    return "unclear"


def _are_rivals(one: str, other: str) -> bool:
    """Both say one thing up to a linking word, and go on differently: "in cents", "in dollars"."""
    return any(
        link == their_link
        and not (rest <= their_rest or their_rest <= rest)
        and (link not in ("is", "are") or len(rest) == len(their_rest))  # one thing can be many things
        and _is_one_subject(before, their_before, any_verb=link in ("in", "as"))
        for before, link, rest in _statements(one)
        for their_before, their_link, their_rest in _statements(other)
    )


def _is_one_subject(ours: list[str], theirs: list[str], any_verb: bool) -> bool:
    """A unit or a format does not depend on the verb, though "sort by" and "group by" are two things."""
    shorter, longer = sorted((ours, theirs), key=len)
    ends_alike = bool(shorter) and shorter[-1] == longer[-1]
    return ends_alike and (set(shorter) <= set(longer) or (any_verb and shorter[1:] == longer[1:]))


@lru_cache(maxsize=4096)
def _statements(text: str) -> list[tuple[list[str], str, set[str]]]:
    """Each linking word, between the words before it and those after."""
    cuts = [(text[: link.start()], link[0].lower(), text[link.end() :]) for link in LINK.finditer(text)]
    return [(_words(before), link, {*_words(rest), *VALUES.findall(rest)}) for before, link, rest in cuts]


@lru_cache(maxsize=4096)
def _words(text: str) -> list[str]:
    plain = NEGATION.sub(" ", VALUES.sub(" ", text))
    return list(dict.fromkeys(stem for word in plain.split() for stem in sorted(stems(word) - PADDING)))
