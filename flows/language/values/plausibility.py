"""Whether a text looks like one more value of a slot, or hides something else."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

from flows.language.grammar import CLASS_OF, FUNCTION_WORDS, foreign_function_words
from flows.language.values.dates import MONTH, WEEKDAY
from flows.language.values.readings import scalars
from flows.language.words import ARTICLES, fold, words

ANY_DAY = date(2024, 1, 1)  # forms do not depend on the day
FORMS = {
    "email": r"[\w.+'-]+@[\w-]+(?:\.[\w-]+)+",
    "url": r"(?:[a-z]+://|www\.)\S+",
    "phone": r"(?:[+( .)-]{0,3}\d){10,15}",
    "hour": r"(?:[01]?\d|2[0-3])(?::\d\d)?",
    "period": rf"(?i)(?:(?:{MONTH}),? )?(?:19|20)\d\d",
    "month": rf"(?i){MONTH}",
    "percent": r"[\d.]+%",
    "dollars": r"\$[\d.,]+",
}
MARKS = re.compile(  # punctuation that gives a text a structure; not so the dot of an abbreviation
    r"[:!?](?=\s)|(?<!\b\w)(?<!\b[A-Z][a-z])(?<!\b[A-Z][a-z]{2})\.(?=\s)|[;()\[\]{}\"“”<>=*%|+\n–—，；、。^`]"
    r"|(?<=\s)[-/&'‘](?=\s)|(?<=\s)['‘]|(?<=\D),|,(?=\D)|(?<!\S)[-!~](?=[^\W\d])"
)


@dataclass(frozen=True)
class Doubt:
    why: str
    grave: bool = False  # too far off even to offer


@dataclass(frozen=True)
class Setting:
    """What the rest of a task tells about a value in it."""

    enclosed: bool = False  # a fixed word follows it, so it cannot have swallowed a trailing qualifier
    anchored: bool = False  # and so many words agree with the pattern that another task is unlikely
    opened: bool = False  # a fixed word stands before it
    capitals_tell: bool = True  # not so in a task that is all in capitals or in title case
    wording: frozenset[str] = frozenset()  # the pattern's words, which tell its language


@dataclass(frozen=True)
class Shape:
    """What a slot's taught values have looked like."""

    values: frozenset[tuple[str, ...]]  # each as its words
    vocabulary: frozenset[str]
    forms: frozenset[str]
    marks: frozenset[str]
    longest: int
    formal: bool  # all values have a form
    names: bool  # all values are capitalized
    prose: bool  # some value is a phrase
    described: bool  # some value starts with an article, as in "a library at the port"


def shape_of(texts: Sequence[str]) -> Shape:
    values = frozenset(tuple(word for word, _ in _parts(text)) for text in texts)
    return Shape(
        values,
        frozenset().union(*values),
        frozenset().union(*map(forms, texts)),
        frozenset().union(*map(_marks, texts)),
        longest=max((len(re.split("[ -]", " ".join(value))) for value in values), default=1),
        formal=bool(texts) and all(map(forms, texts)),
        names=all(is_name(text) and not re.fullmatch(r"\S*[/_]\S*", text) for text in texts),
        prose=any(len(value) > 1 and not FUNCTION_WORDS.isdisjoint(value) for value in values),
        described=sum(text.split(" ")[0] in ARTICLES for text in texts) >= len(texts) / 3,
    )


def doubt_about(text: str, shape: Shape, setting: Setting) -> Doubt | None:
    """Why a text should not be taken unasked as one more value of this shape."""
    if not _parts(text):
        return Doubt("is empty", grave=True)
    any_file = sum(form[0] == "." for form in shape.forms) > 1 and any(form[0] == "." for form in forms(text))
    found = (
        [] if forms(text) & shape.forms or any_file else [*_hidden(text, shape, setting), *_odd(text, shape, setting)]
    )
    return max(found, key=lambda doubt: doubt.grave, default=None)


@lru_cache(maxsize=4096)
def forms(text: str) -> frozenset[str]:
    """How a value that is not free words is written, such as "email", "MONTH 9", ".csv" or "inv-9"."""
    text = fold(text) if len(text) <= 320 else ""
    found = {name for name, form in FORMS.items() if re.fullmatch(form, text)}
    kinds = {each.kind for each in scalars(text, ANY_DAY) if (each.start, each.end) == (0, len(text))}
    if (file := re.fullmatch(r"[^\s*,]*(\.[a-z][a-z0-9]{0,4})", text)) and not found:
        return frozenset({file[1]})
    if "duration" in kinds or (kinds - {"date"} and not re.search(r"\d", text)):
        return frozenset({"duration" if "duration" in kinds else "ordinal" if "ordinal" in kinds else "words"})
    outline = re.sub(rf"(?i)\b(?:{WEEKDAY})\b", "WEEKDAY", re.sub(rf"(?i)\b(?:{MONTH})\b", "MONTH", text))
    outline = re.sub(r"\d+(?:st|nd|rd|th)?" if "date" in kinds else r"\d+(?:,\d{3})*", "9", outline)
    return frozenset(found | {outline} if kinds or re.fullmatch(r"\S*\d\S*", text) else found)


def is_name(text: str) -> bool:
    """Short words inside it may be in lower case, as in "Ludwig van der Berg"."""
    lower = [len(word) * (word[0].isalpha() and not capital) for word, capital in _parts(text)]
    return any(capital for _, capital in _parts(text)) and not (lower[0] or lower[-1]) and max(lower) < 4


def _hidden(text: str, shape: Shape, setting: Setting) -> Iterator[Doubt]:
    """A negation, a condition, a qualifier or the like, which the taught values give no reason to expect."""
    parts = _parts(text) if not (len(text) == 2 and text.isupper()) else []  # US, IT, OR
    title, roomy = (
        setting.capitals_tell and is_name(text),
        setting.anchored or (setting.enclosed and shape.longest > 1 and not shape.names),
    )
    foreign = foreign_function_words(setting.wording.union(word for word, _ in parts if len(parts) > 1)) - ARTICLES
    for at, (word, capital) in enumerate(parts):
        kind, inner = CLASS_OF.get(word), 0 < at < len(parts) - 1
        if not kind and word in foreign and word not in shape.vocabulary and not capital:
            yield Doubt(f"holds a word that may negate or narrow it (“{word}”)")
        if (
            not kind
            or (inner and (word == "of" or re.fullmatch(r"between \S+ and \S+", text)))
            or (shape.prose and title and capital)
        ):
            continue
        guest = word == "with" and inner and parts[at + 1][1]
        if kind == "a qualifier" and not setting.enclosed:
            expected = shape.prose and ((shape.described and text[0].islower()) if at else setting.opened)
        elif kind in ("a negation", "a condition") or word == "or" or guest:
            expected = word in shape.vocabulary
        else:
            linking = kind in ("a clause", "a qualifier") or (at > 0 and word in ("'s", "that"))
            within = inner and (setting.anchored or (shape.prose and setting.enclosed and kind != "a conjunction"))
            expected = word in shape.vocabulary or (shape.prose and linking)
            expected |= within and shape.longest > 1 and not shape.names
        if not expected:
            mild = len(parts) > 1 and kind != "a negation" and (roomy or (title and at < len(parts) - 1))
            yield Doubt(f"holds {kind} (“{word}”)", grave=not (mild or shape.prose or text.startswith("the ")))
    if marks := _marks(text) - shape.marks - ({",", "&"} if setting.anchored and shape.longest > 1 else set()):
        yield Doubt(f"holds punctuation that no taught value has ({' '.join(sorted(marks)).strip()})")
    scripts = ({unicodedata.name(letter, "").split(" ")[0] for letter in word} for word, _ in parts)
    if not text.isascii() and any(len(found & {"LATIN", "CYRILLIC", "GREEK"}) > 1 for found in scripts):
        yield Doubt("mixes the letters of two alphabets")


def _odd(text: str, shape: Shape, setting: Setting) -> Iterator[Doubt]:
    own, named = [word for word, _ in _parts(text)], setting.capitals_tell and is_name(text)
    if shape.formal:
        yield Doubt("does not have the form of the taught values", grave=not (forms(text) or re.search(r"\d", text)))
    elif not shape.forms and not (shape.prose and setting.enclosed):
        timed = "month" in forms(text) or any(each.kind in ("date", "duration") for each in scalars(text, ANY_DAY))
        numbered = any(map(str.isdigit, own)) and not (shape.prose or any(map(str.isdigit, shape.vocabulary)))
        if timed or (numbered and not (setting.anchored and len(own) > 1)):
            yield Doubt(
                "holds a number or a time, unlike the taught values", grave=timed and not (shape.prose or named)
            )
    own = own if "/" in "".join(shape.vocabulary) else "/".join(own).split("/")
    for value in map(list, sorted(shape.values)):
        if (
            0 < len(value) < len(own)
            and value in (own[: len(value)], own[-len(value) :])
            and not (named and shape.prose)
        ):
            grave = not shape.prose and (len(own) > len(value) + 1 or (shape.names and not named))
            yield Doubt(f"says more than the taught value “{' '.join(value)}”", grave)
    spare = shape.longest + 3 if shape.prose else 3 if named and shape.longest > 1 else named + setting.enclosed
    if len(own) > shape.longest + spare + (shape.longest > 1) * (setting.enclosed + setting.anchored):
        yield Doubt("is longer than the taught values", grave=len(own) > 3 * shape.longest + 4)
    if text.split()[0] in ARTICLES and not (shape.described or (shape.prose and setting.anchored)):
        yield Doubt("describes something, where the taught values name it")
    if len(own) == 1 and not named and shape.prose and min(map(len, shape.values)) > 2:
        yield Doubt("is one word, where the taught values are phrases")
    if shape.names and not (named or (text[0].isupper() and setting.enclosed) or (is_name(text) and len(own) == 1)):
        yield Doubt("is not written as a name, as the taught values are")


@lru_cache(maxsize=4096)
def _parts(text: str) -> list[tuple[str, bool]]:
    """Each word, and whether it has a capital. A compound such as stand-up is one word; "isn't" and "Li's" are two."""
    parts = []
    for chunk in (each.strip(",;:.!?()[]\"“”'‘’&-") for each in unicodedata.normalize("NFKC", text).split()):
        split = [word.text for word in words(chunk)] if re.fullmatch(r"(?i)\w+['’]\w\w?|non-\w+", chunk) else []
        capital = chunk != chunk.lower() or (chunk.isalpha() and chunk == chunk.upper())  # some scripts have no case
        parts += [(word, capital) for word in split or [fold(chunk)] if word]
    return parts


def _marks(text: str) -> set[str]:
    symbols = (mark for mark in text if not mark.isascii() and unicodedata.category(mark) in ("So", "Sm", "Cf"))
    return {*MARKS.findall(text), *symbols} - set("®™°\u200c\u200d")
