"""Where a value may end in the texts that the examples' programs have at one place."""

import re
from collections.abc import Iterator
from itertools import islice

from flows.programs.conversions import Words
from flows.programs.slots import Slots

MAX_WORDS = 12  # of a value inside a longer text, unless it is quoted


def leading_pieces(rests: list[str], opening: str, slots: Slots) -> Iterator[list[str]]:
    """What the next value might be in each text. Words that vary together are one value, so the longest come first.

    `opening` is the character before them.
    """
    if all(re.match(r"\d\d:\d\d", rest) for rest in rests):
        yield [rest[:5] for rest in rests]
    if all(quoted := list(map(_quotation_at_start, rests, slots.tasks))):
        yield quoted
    if opening in ("'", '"') and all(quoted := [_up_to(opening, rest) for rest in rests]):
        yield quoted
    if len({re.split(r"\W", rest, maxsplit=1)[0] for rest in rests}) == 1:
        first = re.split(r"\W", rests[0], maxsplit=1)[0]
        if not any(str(slot.arguments[0]).lower().startswith(first.lower() or " ") for slot in slots.slots):
            return
    ends = [[found.end() for found in islice(re.finditer(r"\w+", rest), MAX_WORDS)] for rest in rests]
    rows = [*_said_in_the_tasks(rests, ends, slots), *_up_to_a_continuation(rests, ends)]
    apart = [row for row in rows if not set.intersection(*(set(piece.casefold().split()) for piece in row))]
    yield from sorted(apart, key=lambda row: -sum(map(len, row)))
    yield from (row for row in rows if row not in apart)


def _said_in_the_tasks(rests: list[str], ends: list[list[int]], slots: Slots) -> Iterator[list[str]]:
    """The longest stretch that stands in each task, and then ever fewer of its words."""
    said = [
        [rest[:end] for end in reversed(own) if words.find(rest[:end])]
        for rest, own, words in zip(rests, ends, slots.tasks, strict=True)
    ]
    for row in zip(*said, strict=False):
        if len({rest[len(piece) : len(piece) + 1] for rest, piece in zip(rests, row, strict=True)}) == 1:
            yield list(row)


def _up_to_a_continuation(rests: list[str], ends: list[list[int]]) -> Iterator[list[str]]:
    for end in ends[0]:
        following = rests[0][end : end + 4]
        for size in (4, 1):
            cuts = [
                next((at for at in own if rest[at : at + size] == following[:size]), None)
                for rest, own in zip(rests[1:], ends[1:], strict=True)
            ]
            if None not in cuts:
                yield [rest[:cut] for rest, cut in zip(rests, [end, *cuts], strict=True)]


def _quotation_at_start(text: str, words: Words) -> str:
    return max((quoted for _, quoted in words.read("quoted") if text.startswith(quoted)), key=len, default="")


def _up_to(quote: str, text: str) -> str:
    """The text before the quote that closes it."""
    found = re.match(rf"((?:\\.|{quote}{quote}|[^{quote}\\])*){quote}", text)
    return found[1] if found else ""
