"""Tie a difference that no conversion explains, such as `reverse=True`, to the one word that goes with it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from agent.values import Json
from flows.programs.conversions import Span
from flows.programs.slots import Slot, Slots

DIRECTION = re.compile(
    r"\w+est|(?:high|low|bigg|small|great|few|old|new|earli|lat|long|short)er|(?:a|de)scending"
    r"|most|least|more|less|above|below|over|under|before|after|top|bottom|first|last|best|worst|any|all"
)
SLOT_MARK = "{}"


@dataclass(frozen=True)
class Word:
    text: str
    span: Span
    before: str
    after: str


def choice_for(values: Sequence[Json], ties: Slots) -> Slot | None:
    """A slot whose word, in each task, decides the value."""
    if not all(map(_is_setting, values)):
        return None
    for slot in ties.slots:
        if slot.kind == "choice" and _decides(slot.arguments, values):
            return slot
    tasks = [_free_words(ties, index) for index in range(len(values))]
    rows = [row for word in tasks[0] if (row := _in_the_same_place(word, tasks[1:]))]
    rows = [row for row in rows if _decides([word.text for word in row], values)]
    if len(rows) > 1:
        rows = [row for row in rows if all(DIRECTION.fullmatch(word.text) for word in row)]
    if len(rows) != 1:
        return None
    return Slot("choice", tuple(word.text for word in rows[0]), tuple((word.span,) for word in rows[0]))


def _is_setting(value: Json) -> bool:
    """A flag, a sign or a keyword. An id or an address was looked up, and a table of those would go stale."""
    if isinstance(value, str):
        return bool(re.fullmatch(r"[-+]?[A-Za-z_]+(?:[ :.-][A-Za-z_]+)?|[<>=!]{1,2}", value))
    return isinstance(value, int) and value in (-1, 0, 1)


def _decides(words: Sequence[str], values: Sequence[Json]) -> bool:
    return len(set(zip(words, values, strict=True))) == len(set(words))


def _free_words(ties: Slots, index: int) -> list[Word]:
    taken = [span for slot in ties.slots for span in slot.spans[index]]
    found = list(re.finditer(r"[^\W\d]+", ties.tasks[index].task))
    texts = [SLOT_MARK if any(start <= at.start() < end for start, end in taken) else at[0].lower() for at in found]
    padded = ["", *texts, ""]
    return [
        Word(text, found[at].span(), padded[at], padded[at + 2]) for at, text in enumerate(texts) if text != SLOT_MARK
    ]


def _in_the_same_place(word: Word, others: list[list[Word]]) -> list[Word] | None:
    row = [word]
    for words in others:
        between = [other for other in words if (other.before, other.after) == (word.before, word.after)]
        beside = [other for other in words if other.before == word.before or other.after == word.after]
        if len(beside) > 1 and DIRECTION.fullmatch(word.text):
            beside = [other for other in beside if DIRECTION.fullmatch(other.text)]
        if len(candidates := between or beside) != 1:
            return None
        row += candidates
    return row
