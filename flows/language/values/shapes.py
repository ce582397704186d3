"""What a slot's taught values have looked like."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from flows.language.lexicon import marker
from flows.language.values.formats import code, forms_allowed_by
from flows.language.words import ARTICLES, fold, words

MARKS = re.compile(
    r"[,;:!?](?=\s)|(?<!\b\w)(?<!\b[A-Z][a-z])(?<!\b[A-Z][a-z]{2})\.(?=\s)|[;()\[\]{}\"“”<>=*%|\n–—]"
    r"|(?<=\s)[-/+&'‘](?=\s)|(?<=\s)['‘]|(?<=\D),|,(?=\D)|[，；、。^`]|(?<!\S)[-!~+](?=[^\W\d])"
)
IDENTIFIER = re.compile(r"[^\s/_]*[/_]\S*")  # whose capitals say nothing about the next one
EDGES = ",;:.!?()[]\"“”'‘’"
NAME_PARTICLES = frozenset({"of", "the", "de", "del", "della", "da", "di", "du", "la", "le", "van", "von", "der", "al"})


@dataclass(frozen=True)
class Shape:
    forms: frozenset[str]  # such as an email address or "MONTH 9"; empty for words
    codes: frozenset[str]  # only if all values have one
    values: frozenset[tuple[str, ...]]  # each as its words
    vocabulary: frozenset[str]
    markers: Mapping[str, int]  # for each class of word, the most that one value has
    marks: frozenset[str]
    fewest: int
    most: int
    names: bool  # all values are capitalized
    prose: bool  # some value is a phrase
    articles: bool  # some value starts with one
    adverbial: bool  # all values start with a preposition


def shape_of(texts: Sequence[str]) -> Shape:
    chunked = [chunks_of(text) for text in texts]
    values = [tuple(word for chunk in chunks for word in parts_of(chunk)) for chunks in chunked]
    markers = Counter[str]()
    for value in values:
        markers |= Counter(kind for word in value if word != "of" and (kind := kind_of(word)))
    if any(word.endswith("ed") for value in values for word in value):
        markers["a state"] += 1
    codes, forms = frozenset(map(code, texts)), frozenset().union(*map(forms_allowed_by, texts))
    if texts and all(text.isdecimal() and len(text) < 3 and 1 <= int(text) <= 24 for text in texts):
        forms |= {"hour"}
    return Shape(
        forms=forms,
        codes=frozenset() if "" in codes else codes,
        values=frozenset(values),
        vocabulary=frozenset().union(*values),
        markers=markers,
        marks=frozenset().union(*map(marks_of, texts)),
        fewest=min(map(len, chunked), default=1),
        most=max((len(chunks) + _is_compound(chunks) for chunks in chunked), default=1),
        names=all(map(is_name, chunked)) and not all(map(IDENTIFIER.fullmatch, texts)),
        prose=any(map(_is_phrase, chunked)),
        articles=any(chunks[0].casefold() in ARTICLES for chunks in chunked if chunks),
        adverbial=bool(values) and all(value and marker(value[0]) == "a qualifier" for value in values),
    )


def chunks_of(text: str) -> list[str]:
    return [chunk for chunk in (part.strip(EDGES) for part in text.split()) if chunk]


def parts_of(chunk: str) -> list[str]:
    """A compound such as stand-up or all.txt is one word; "isn't" and "Li's" are two."""
    chunk = unicodedata.normalize("NFKC", chunk)
    if re.fullmatch(r"\w+['’]\w+", chunk):
        return [word.text for word in words(chunk)]
    return ["non"] if chunk.casefold().startswith("non-") else [fold(chunk)]


def marks_of(text: str) -> set[str]:
    """The punctuation and symbols that could give a value a structure or a meaning of its own."""
    symbols = (mark for mark in text if not mark.isascii() and unicodedata.category(mark) in ("So", "Sm"))
    return {*MARKS.findall(text), *symbols} - set("®™°")


def kind_of(word: str) -> str:
    if re.fullmatch(r"[-+$€£]?\d[\d.,:/-]*(?:%|[ap]m|st|nd|rd|th)?", word):
        return "a number"
    return {"'s": "a possessive", "non": "a negation"}.get(word) or marker(word)


def is_name(chunks: Sequence[str]) -> bool:
    inner = [chunk for chunk in chunks[1:-1] if chunk not in NAME_PARTICLES and chunk != "and"]
    return any(map(_has_capital, chunks)) and not any(chunk.islower() for chunk in [*chunks[:1], *inner, *chunks[-1:]])


def _has_capital(chunk: str) -> bool:
    return chunk != chunk.lower() or (chunk.isalpha() and chunk == chunk.upper())  # some scripts have no case


def _is_compound(chunks: list[str]) -> bool:
    """Where flaky-test was taught, two words are no surprise."""
    return len(chunks) == 1 and bool(re.fullmatch(r"[a-z]+-[a-z]+", chunks[0]))


def _is_phrase(chunks: list[str]) -> bool:
    plain = [chunk for chunk in chunks if chunk.islower()]
    linking = [chunk for chunk in plain if chunk in ARTICLES or marker(chunk) in ("a qualifier", "a clause")]
    return len(plain) >= 4 or (len(plain) >= 2 and bool(linking))
