"""What the texts in a slot have looked like, and whether another text looks like them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

from flows.language.dates import MONTH, WEEKDAY
from flows.language.lexicon import COMMANDS, GRAVE, marker
from flows.language.readings import scalars
from flows.language.words import ARTICLES, fold, stem, words

EMAIL = re.compile(r"[\w.+'-]+@[\w-]+(?:\.[\w-]+)+")
URL = re.compile(r"(?:[a-z]+://|www\.)\S+", re.I)
FILE = re.compile(r"\S*\.([a-z][a-z0-9]{0,4})", re.I)
MARKS = re.compile(r"[,;:.!?](?=\s)|[;()\[\]{}\"“”<>=*%|\n–—]|(?<=\s)[-/+&'‘](?=\s)|(?<=\s)['‘]")
EDGES = ",;:.!?()[]\"“”'‘’"
LONGEST_FORM = 60
NAME_PARTICLES = frozenset({"of", "the", "de", "del", "della", "da", "di", "du", "la", "le", "van", "von", "der", "al"})
ANY_DAY = date(2024, 1, 1)  # forms do not depend on the day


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

    @property
    def anchored(self) -> bool:
        return self.enclosed and self.subject_words >= 3


@dataclass(frozen=True)
class Shape:
    forms: frozenset[str]  # such as an email address or "MONTH 9"; empty for words
    codes: frozenset[str]  # if all values are like INV-20 or a.csv: what is left of each without its varying part
    vocabulary: frozenset[str]
    markers: frozenset[str]
    marks: frozenset[str]
    fewest: int
    most: int
    names: bool  # all values are capitalized
    prose: bool  # some value is a phrase
    articles: bool  # some value starts with one


def shape_of(texts: Sequence[str]) -> Shape:
    chunked = [_chunks(text) for text in texts]
    vocabulary = frozenset(word for chunks in chunked for chunk in chunks for word in _parts(chunk))
    markers = frozenset(filter(None, map(_marker, vocabulary)))
    lengths = [len(chunks) for chunks in chunked] or [1]
    codes = frozenset(map(_code, texts))
    return Shape(
        forms=frozenset(map(form, texts)),
        codes=frozenset() if "" in codes else codes,
        vocabulary=vocabulary,
        markers=markers,
        marks=frozenset(mark for text in texts for mark in MARKS.findall(text)),
        fewest=min(lengths),
        most=max(lengths),
        names=bool(texts) and all(map(_is_name, chunked)),
        prose=any(_is_phrase(chunks) for chunks in chunked),
        articles=any(chunks[0].casefold() in ARTICLES for chunks in chunked if chunks),
    )


def form(text: str) -> str:
    """The form of a value that is not made of free words, or nothing."""
    if len(text) <= 320 and EMAIL.fullmatch(text):
        return "email"
    if URL.fullmatch(text):
        return "url"
    if re.fullmatch(r"\d+", text):
        return "year" if re.fullmatch(r"(19|20)\d\d", text) else "9"
    if len(text) > LONGEST_FORM:
        return ""
    kinds = {found.kind for found in scalars(text, ANY_DAY) if (found.start, found.end) == (0, len(text))}
    if not kinds and not re.fullmatch(rf"(?:{MONTH})(?:,? \d{{4}})?|[-+\d\s().:/]*\d", text, re.I):
        return ""
    if "duration" in kinds:
        return "duration"
    outline = re.sub(r"\d+(?:st|nd|rd|th)?" if "date" in kinds else r"\d+", "9", fold(text))
    outline = re.sub(rf"\b(?:{WEEKDAY})\b", "WEEKDAY", re.sub(rf"\b(?:{MONTH})\b", "MONTH", outline))
    if "time" in kinds and not outline.isalpha():
        return "9:9 m" if outline.endswith(("m", "m.")) else outline
    if kinds & {"number", "ordinal"} and re.fullmatch(r"[a-z -]+|9(?:st|nd|rd|th)", outline):
        return "ordinal" if "ordinal" in kinds else "number in words"
    return re.sub(r"(?:,9)+" if "number" in kinds else ",", "", outline)


def doubt_about(text: str, shape: Shape, setting: Setting, quoted: bool = False) -> Doubt | None:
    """Why a text should not be taken unasked as one more value of this shape."""
    found, chunks = form(text), _chunks(text)
    if found and (found in shape.forms or _akin(found, shape.forms)):
        return None
    formal = bool(shape.forms) and "" not in shape.forms
    if quoted and not formal and not shape.codes:
        return None
    if not chunks:
        return Doubt("is empty", grave=True)
    hidden = _hidden_meaning(text, chunks, shape, setting)
    if hidden and hidden.grave:
        return hidden
    if formal or shape.codes:
        return _unlike_form(text, found, shape, setting)
    if found and not (shape.prose and setting.enclosed) and found != "MONTH":
        return Doubt("is another kind of value than those taught")
    return hidden or _unlike_words(chunks, shape, setting)


def _akin(found: str, forms: frozenset[str]) -> bool:
    """A plain number is no surprise among decimals or times of day, nor one that happens to look like a year."""
    if found in ("9", "year"):
        return bool(forms & {"9", "9.9", "9:9"})
    return found in ("$9", "$9.9") and bool(forms & {"$9", "$9.9"})


def _unlike_form(text: str, found: str, shape: Shape, setting: Setting) -> Doubt | None:
    code = _code(text)
    if code and not found and "" in shape.forms:
        several = len({known[0] for known in shape.codes}) < len(shape.codes)
        if code in shape.codes or (several and code[0] in {known[0] for known in shape.codes}):
            return None
    near = found or code or (setting.subject_words >= 3 and re.search(r"\d", text))
    return Doubt("does not have the form of the taught values", grave=not near)


def _hidden_meaning(text: str, chunks: list[str], shape: Shape, setting: Setting) -> Doubt | None:
    """A negation, a condition, a second request or the like, which the taught values give no reason to expect."""
    doubts = []
    for one, following in pairwise(text.split()):
        if (one.casefold() in ("and", "then", "also") or one[-1] in ",;.?!") and _is_command(following):
            doubts.append(Doubt(f"holds a second request (“{following}”)", grave=not shape.prose))
    for at, chunk in enumerate(chunks):
        capital = setting.capitals_tell and chunk[0].isupper() and chunk != "I"
        if capital and chunk.isupper() and len(chunk) == 2 and len(chunks) == 1:
            continue  # US, IT, OR
        for word in _parts(chunk):
            kind, inner = _marker(word), 0 < at < len(chunks) - 1
            if kind and not _expected(word, kind, capital, inner, shape, setting):
                telling = kind in GRAVE or (not setting.enclosed and at > 0 and kind in ("a qualifier", "a clause"))
                lenient = capital or shape.prose or (setting.anchored and kind not in ("a negation", "a condition"))
                doubts.append(Doubt(f"holds {kind} (“{chunk}”)", grave=telling and not lenient))
    if marks := set(MARKS.findall(text)) - shape.marks - ({",", "&"} if setting.anchored and shape.most > 1 else set()):
        doubts.append(Doubt(f"holds punctuation that no taught value has ({' '.join(sorted(marks)).strip()})"))
    return max(doubts, key=lambda doubt: doubt.grave, default=None)


def _expected(word: str, kind: str, capital: bool, inner: bool, shape: Shape, setting: Setting) -> bool:
    if word in shape.vocabulary:
        return True
    if kind in GRAVE or kind == "an adverb":
        return False
    if kind in ("a time", "a number", "a possessive"):
        return kind in shape.markers or (kind == "a number" and shape.prose and setting.anchored)
    if capital or (word == "of" and inner and shape.most > 1):
        return True
    return setting.enclosed and (shape.prose or kind in shape.markers)


def _unlike_words(chunks: list[str], shape: Shape, setting: Setting) -> Doubt | None:
    if chunks[0] in ARTICLES and not shape.articles and not shape.prose:
        return Doubt("describes something, where the taught values name it")
    named = setting.capitals_tell and _is_name(chunks)
    if shape.names and not named:
        opens_as_name = setting.capitals_tell and not chunks[0].islower() and setting.anchored
        unremarkable = not setting.capitals_tell and len(chunks) <= shape.fewest and _is_name(chunks)
        if not (opens_as_name or unremarkable or all(fold(chunk) in shape.vocabulary for chunk in chunks)):
            return Doubt("is not written as a name, as the taught values are", slight=True)
    if len(chunks) > _longest(shape, setting, named):
        return Doubt("is longer than the taught values", grave=len(chunks) > 3 * shape.most + 4)
    if setting.subject_words == 0 and not named:
        return Doubt("could be any request, as the pattern has no word of its own")
    return None


def _longest(shape: Shape, setting: Setting, named: bool) -> int:
    if shape.prose:
        return 2 * shape.most + 3
    if named and (shape.names or shape.most > 1):
        return shape.most + 3
    if shape.most == 1:
        return 2 if named else 1
    return shape.most + setting.enclosed


def _chunks(text: str) -> list[str]:
    return [chunk for chunk in (part.strip(EDGES) for part in text.split()) if chunk]


def _parts(chunk: str) -> list[str]:
    """A compound such as stand-up or all.txt is one word; "isn't" and "Li's" are two."""
    if re.fullmatch(r"\w+['’]\w+", chunk):
        return [word.text for word in words(chunk)]
    return ["non"] if chunk.casefold().startswith("non-") else [fold(chunk)]


def _marker(word: str) -> str:
    if re.fullmatch(r"[-+$€£]?\d[\d.,:/-]*(?:%|[ap]m|st|nd|rd|th)?", word):
        return "a number"
    return {"'s": "a possessive", "non": "a negation"}.get(word) or marker(word)


def _is_command(chunk: str) -> bool:
    word = chunk.strip(EDGES).casefold()
    return word in COMMANDS and stem(word) == word


def _is_name(chunks: list[str]) -> bool:
    inner = [chunk for chunk in chunks[1:-1] if chunk not in NAME_PARTICLES and chunk != "and"]
    return any(map(_has_capital, chunks)) and not any(chunk.islower() for chunk in [*chunks[:1], *inner, *chunks[-1:]])


def _has_capital(chunk: str) -> bool:
    return chunk != chunk.lower() or (chunk.isalpha() and chunk == chunk.upper())  # some scripts have no case


def _is_phrase(chunks: list[str]) -> bool:
    plain = [chunk for chunk in chunks if chunk.islower()]
    linking = [chunk for chunk in plain if chunk in ARTICLES or marker(chunk) in ("a qualifier", "a clause")]
    return len(plain) >= 4 or (len(plain) >= 2 and bool(linking))


def _code(text: str) -> str:
    if len(text) > 320 or len(text.split()) != 1 or form(text):
        return ""
    if file := FILE.fullmatch(text):
        return f".{file[1].casefold()}"
    return "#" + re.sub(r"\d+", "9", text.casefold()) if re.search(r"\d", text) else ""
