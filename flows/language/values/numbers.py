"""Numbers as people write them: digits or words, with signs, currencies and scales."""

import re
from collections.abc import Iterator
from decimal import Decimal

Number = int | float
Found = tuple[int, int, Number]


def _numbered(words: str, first: int, step: int = 1) -> dict[str, int]:
    return {word: first + step * position for position, word in enumerate(words.split())}


SMALL = _numbered("zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen", 0)
SMALL |= _numbered("sixteen seventeen eighteen nineteen", 16)
TENS = _numbered("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10)
RANKS = _numbered("first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth", 1)
RANKS |= _numbered("fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth", 14) | {"thirtieth": 30}
SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
FACTORS = SCALES | {"hundred": 100, "dozen": 12, "k": 10**3, "m": 10**6, "b": 10**9, "bn": 10**9}
CURRENCIES = "$€£¥₹"

_UNIT = "|".join(list(SMALL)[1:10])
_BELOW_100 = rf"(?:(?:{'|'.join(TENS)})(?:[ -](?:{_UNIT})\b)?|{'|'.join(SMALL)})\b"
_BELOW_1000 = rf"(?:(?:a|{_BELOW_100}) (?:hundred\b(?: (?:and )?{_BELOW_100})?|dozen\b)|{_BELOW_100})"
_SCALE = "|".join(SCALES)
_SCALED = rf"(?:a|{_BELOW_1000}) (?:{_SCALE})\b"
WORDS = re.compile(
    rf"\b(?:(?:minus|negative) )?(?:{_SCALED}(?: {_SCALED}){{0,3}}(?: (?:and )?{_BELOW_1000})?|{_BELOW_1000})", re.I
)
DIGITS = re.compile(
    rf"(?:(?<![\w.])(?P<sign>[-−–+]|minus |negative ))?(?:(?P<currency>[{CURRENCIES}])(?P<inner>-)?)?"
    r"(?<![\w.])(?P<digits>[1-9]\d{0,2}(?:,\d{3}){1,6}(?!\d)(?:\.\d{1,20})?|\d{1,30}(?:\.\d{1,20})?|\.\d{1,20})"
    rf"(?:(?P<scale>bn|[kmb]| (?:{_SCALE}|hundred|dozen))\b)?(?!\.?\d)",
    re.I,
)
RANK = rf"\d{{1,9}}(?:st|nd|rd|th)|(?:(?:{'|'.join(TENS)})[ -])?(?:{'|'.join(RANKS)})"
ORDINAL = re.compile(rf"\b(?:{RANK})\b", re.I)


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
    for found in WORDS.finditer(text):
        yield found.start(), found.end(), _spelled(found[0])


def ordinals(text: str) -> Iterator[Found]:
    return ((found.start(), found.end(), rank(found[0])) for found in ORDINAL.finditer(text))


def rank(text: str) -> int:
    """The number in "21", "21st" or "twenty-first"."""
    if digits := re.match(r"\d+", text):
        return int(digits[0])
    return sum((TENS | RANKS).get(word, 0) for word in re.split("[ -]", text.casefold()))


def plain(amount: Decimal | float) -> Number:
    return int(amount) if amount == int(amount) else float(amount)


def _spelled(text: str) -> int:
    words = re.split("[ -]", text.casefold())
    total = group = 0
    for word in words:
        if word in SCALES:
            total, group = total + (group or 1) * SCALES[word], 0
        elif word in FACTORS:
            group = (group or 1) * FACTORS[word]
        else:
            group += SMALL.get(word, 0) + TENS.get(word, 0)
    return -(total + group) if words[0] in ("minus", "negative") else total + group
