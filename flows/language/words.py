"""Text as words that remember where they stood. Punctuation is dropped; signs and symbols are words."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

ARTICLES = frozenset({"a", "an", "the"})
STAND_IN = "\ue000"  # for a slot: a private-use character, which is read as a word of its own
CLOSERS = {'"': '"”', "“": '”"', "'": "'’", "‘": "’'", "`": "`", "«": "»", "„": "“”"}
QUOTE_MARK = re.compile("[\"“”'‘’`«»„]")
_LETTER = r"(?:[^\W\d]|[\u0300-\u036f])"
WORD = re.compile(
    rf"(?<=[^\s\"“(])['’]s\b|\d+(?:[.,:]\d+)*|{_LETTER}+(?:['’](?!s\b){_LETTER}+)*"
    r"|(?<![^\s(\"'“‘=:])(?:-+(?=[\w$€£.])|–(?=[\d$€£])|!(?=\w)|\.+(?=[\w/\\]))"
    r"|!(?==)|[^\w\s.,;:!?\"“”'‘’`«»„()\-–—…\u200b\ufeff]",
    re.I,
)
_ASKING = (
    r"(?:can|could|would|will) you|i(?:['’]d| would) like (?:you )?to|i (?:need|want) (?:you )?to|go ahead and"
    r"|please|pls|kindly|hey|hi|hello|ok|okay"
)
_THANKS = r"please|pls|thanks(?: a lot| in advance)?|thank you(?: very much)?|thx"
POLITE = re.compile(
    rf"(?:^|(?<=[.?!,] )|(?<=\bso )|(?<=\bthen ))(?:(?:{_ASKING})\b[\s,!]{{0,4}}){{1,5}}(?=\s|(?<=\s))"
    r"|(?:(?<=\bshow )|(?<=\bfind )|(?<=\bfetch )|(?<=\bget ))me(?=\s)"
    rf"|\b(?:(?:{_THANKS})\b[\s,.!?]{{0,4}}){{1,3}}$",
    re.I,
)
SPELLED_OUT = {"what's": "what is", "who's": "who is", "where's": "where is", "can't": "can not", "won't": "will not"}
SPELLED_OUT["cannot"] = "can not"
ENDINGS = {"n't": "not", "'re": "are", "'ve": "have", "'ll": "will", "'m": "am", "'d": "would"}
NOT_PLURAL = frozenset({"news", "has", "was", "does", "its", "his", "this", "always", "yes", "plus", "https", "goods"})


@dataclass(frozen=True, slots=True)
class Word:
    text: str  # in lower case
    stem: str  # and in the singular
    start: int
    end: int
    quoted: bool
    article: bool
    polite: bool

    @property
    def optional(self) -> bool:
        return self.article or self.polite


@lru_cache(maxsize=512)
def words(text: str) -> tuple[Word, ...]:
    quoted = _positions(quotations(text))
    margin = len(text) - len(text.lstrip())
    polite = _positions([(margin + found.start(), margin + found.end()) for found in POLITE.finditer(text.strip())])
    found: list[Word] = []
    for match in WORD.finditer(text):
        start, end, inside = match.start(), match.end(), match.start() in quoted
        folded = fold(match[0])
        if folded == "'s" and found and f"{found[-1].text}'s" in SPELLED_OUT:
            folded = "is"
        for part in _spelled_out(folded):
            article = part in ARTICLES and not inside and _is_article(text, start, end)
            found.append(Word(part, stem(part), start, end, inside, article, start in polite and not inside))
    return tuple(found)


def gist(text: str) -> str:
    """What is left of a task without its case, spacing, punctuation, articles and politeness."""
    return " ".join(word.text for word in words(text) if not word.optional)


def fold(text: str) -> str:
    if text.isascii():
        return " ".join(text.lower().split())
    return " ".join(unicodedata.normalize("NFC", text).casefold().replace("’", "'").split())


def stem(word: str) -> str:
    """One form for a noun's singular and plural."""
    if len(word) < 3 or word in NOT_PLURAL:
        return word
    if word.endswith(("sses", "xes", "ches", "shes", "tuses")):
        return word[:-2]
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    if word.endswith("s") and not word.endswith(("ss", "us", "is")):
        return word[:-1]
    return word[:-2] + "y" if word.endswith("ie") and len(word) > 3 else word


def quotations(text: str) -> list[tuple[int, int]]:
    """The spans of quoted text, with the quotes. An apostrophe inside a word neither opens nor closes one."""
    spans, balanced = _quotations(text, nesting=True)
    return spans if balanced else _quotations(text, nesting=False)[0]


def _quotations(text: str, nesting: bool) -> tuple[list[tuple[int, int]], bool]:
    """With nesting, 'see 'Dune' today' is one quotation."""
    spans, opened, depth = [], 0, 0
    for mark in QUOTE_MARK.finditer(text):
        at = mark.start()
        before, after = text[at - 1 : at], text[at + 1 : at + 2]
        opens = mark[0] in CLOSERS and not _in_word(before) and not re.match(r"['’]s\b", text[at : at + 3])
        if not depth:
            opened, depth = at, int(opens)
        elif mark[0] in CLOSERS[text[opened]] and not _in_word(after):
            depth -= 1
            spans += [(opened, at + 1)] * (not depth)
        elif nesting and opens and mark[0] == text[opened] and before.isspace():
            depth += 1
    return spans, not depth


def _in_word(character: str) -> bool:
    return character.isalnum() or character == STAND_IN


def _positions(spans: list[tuple[int, int]]) -> set[int]:
    return {position for start, end in spans for position in range(start, end)}


def _spelled_out(word: str) -> list[str]:
    if word in SPELLED_OUT:
        return SPELLED_OUT[word].split()
    if "'" in word:
        for ending, full in ENDINGS.items():
            if word.endswith(ending) and word != ending:
                return [word.removesuffix(ending), full]
    return [word]


def _is_article(text: str, start: int, end: int) -> bool:
    """Not so the letter in "plan A", "a.txt" or "row 5a"."""
    alone = text[start - 1 : start] in ("", " ", "\n", "\t", "(") and text[end : end + 1].isspace()
    if text[start:end] != "A":
        return alone
    before = text[max(start - 20, 0) : start].split()
    return alone and (not before or before[-1][-1] in ".?!" or text.isupper() or text.istitle())
