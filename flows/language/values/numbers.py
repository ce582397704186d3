"""Numbers as people write them: digits or words, with signs, currencies and scales."""

import re
from collections.abc import Iterator
from decimal import Decimal

from text_to_num import Token, find_numbers

Number = int | float
Found = tuple[int, int, Number]

SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
FACTORS = SCALES | {"k": 10**3, "m": 10**6, "b": 10**9, "bn": 10**9}
CURRENCIES = "$€£¥₹"
DIGITS = re.compile(
    rf"(?:(?<![\w.])(?P<sign>[-−–+]|minus |negative ))?(?:(?P<currency>[{CURRENCIES}])(?P<inner>-)?)?"
    r"(?<![\w.])(?P<digits>[1-9]\d{0,2}(?:,\d{3}){1,6}(?!\d)(?:\.\d{1,20})?|\d{1,30}(?:\.\d{1,20})?|\.\d{1,20})"
    rf"(?:(?P<scale>bn|[kmb]| (?:{'|'.join(SCALES)}))\b)?(?!\.?\d)",
    re.I,
)


class _Word(Token):
    def __init__(self, found: re.Match[str]) -> None:
        self.found = found

    def text(self) -> str:
        return self.found[0] if self.found[0].isascii() and not self.found[0].endswith("s") else "?"  # "hundreds"


def numbers(text: str) -> Iterator[Found]:
    for found in DIGITS.finditer(text):
        sign = -1 if found["inner"] or (found["sign"] or "+") != "+" else 1
        amount = sign * Decimal(found["digits"].replace(",", ""))
        scale = FACTORS.get((found["scale"] or "").strip().casefold(), 1)
        yield found.start(), found.end(), plain(amount * scale if scale > 1 else amount)
        if found["scale"]:  # the m of "5m" may be minutes or metres
            yield found.start(), found.end("digits"), plain(amount)
        if found["currency"] and sign > 0:
            yield found.start("digits"), found.end(), plain(amount * scale)
    yield from ((*found.span(), 12) for found in re.finditer(r"\ba dozen\b", text, re.I))
    for start, end, value in _in_words(text, ordinal=False):
        scaled = text[start:end].lower().startswith(tuple(SCALES))
        lead = re.search(r"(?:\b(minus |negative )|\b(a )|(\d ))?\Z", text[max(start - 10, 0) : start], re.I)
        if lead and not (scaled and lead[3]):
            dozens = text[end : end + 6].lower() == " dozen"
            start -= len(lead[1] or (scaled and lead[2]) or "")
            yield start, end + 6 * dozens, value * (-1 if lead[1] else 1) * (12 if dozens else 1)


def ordinals(text: str) -> Iterator[Found]:
    yield from ((*found.span(), int(found[1])) for found in re.finditer(r"\b(\d{1,9})(?:st|nd|rd|th)\b", text, re.I))
    yield from _in_words(text, ordinal=True)


def plain(amount: Decimal | float) -> Number:
    return int(amount) if amount == int(amount) else float(amount)


def _in_words(text: str, ordinal: bool) -> Iterator[Found]:
    words = [_Word(found) for found in re.finditer(r"\w+(?:['’]\w+)?|[^\s-]", text)]
    for each in find_numbers(words, "en", 0):
        if each.is_ordinal == ordinal and (each.value or words[each.start].text().lower() == "zero"):  # not "oh"
            yield words[each.start].found.start(), words[each.end - 1].found.end(), plain(each.value)
