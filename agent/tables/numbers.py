"""Numbers in a cell's text, as each locale writes them."""

import re
from contextlib import suppress
from decimal import Decimal
from functools import cache, lru_cache

from babel import Locale
from babel.numbers import NumberFormatError, get_group_symbol, list_currencies, parse_decimal

from agent.tables.cells import Cell

# Between them, these locales have every usual way to group digits: 1,234,567 and 12,34,567 and 1 234 567 and so on.
LOCALES = {"point": ("en", "en_IN", "xh"), "comma": ("de", "fr")}
CURRENCY = r"[A-Z]{0,2}[$£¥\u20a0-\u20c0]|[A-Z]{3}(?![\d.,])|kr\.?|zł|Kč|Ft|lei|Fr\."
AMOUNT = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])? ?(?P<before>{CURRENCY})? ?(?P<inner>[-(])? ?"
    r"(?P<digits>\d[\d.,' ]{0,60}(?<=\d)|[.,]\d{1,30})(?P<exponent>[eE][-+]\d\d?)?"
    rf" ?(?:(?P<percent>%)|(?P<after>{CURRENCY}))?(?P<end>[-)])?",
    re.ASCII,
)
SIGNS = {"": 1, "+": 1, "-": -1, "()": -1}
PLAIN_SIGNS = str.maketrans("−–’\u202f\u2009０１２３４５６７８９．，－", "--'  0123456789.,-")
ROUNDED = re.compile(r"-?\d(?:[.,](\d+))?E\+(\d\d)", re.I)
CODE = re.compile(r"^\+|^0\d|\d{16}")
SPREADSHEET_DIGITS = 15


@lru_cache(maxsize=4096)
def number_readings(text: str) -> dict[str, float]:
    """What a text means with each decimal mark that it can have. 25% means 0.25."""
    if text.isascii() and text.isdecimal() and len(text) < 60:
        return dict.fromkeys(LOCALES, int(text))
    found = AMOUNT.fullmatch(text.translate(PLAIN_SIGNS))
    sign = found and SIGNS.get("".join(found[part] or "" for part in ("open", "sign", "inner", "end")))
    if not found or not sign or not _is_currency(found["before"] or found["after"] or ""):
        return {}
    scale = sign * Decimal(f"1{found['exponent'] or ''}") / (100 if found["percent"] else 1)
    amounts = {mark: _parsed(found["digits"].replace("'", " "), mark) for mark in LOCALES}
    return {
        mark: _plain(amount * scale if scale != 1 else amount) for mark, amount in amounts.items() if amount is not None
    }


def unit_of(text: str) -> str:
    """Its currency or percent sign, if it is a number that has one."""
    found = AMOUNT.fullmatch(text.translate(PLAIN_SIGNS))
    return (found and (found["before"] or found["after"] or found["percent"])) or ""


def has_lost_digits(cell: Cell) -> bool:
    """A spreadsheet exports a long id as 1.23457E+11, and stores only the first 15 digits of a longer one."""
    if is_number(cell.value):
        return abs(cell.value) >= 10**SPREADSHEET_DIGITS and cell.value == int(Decimal(f"{cell.value:.15g}"))
    found = ROUNDED.fullmatch(cell.text)
    return found is not None and int(found[2]) > max(len(found[1] or ""), 5)


def is_code(cell: Cell) -> bool:
    """Such as 007, +49, or a stored number that is shown as INV-0007 or 123-45-6789."""
    dressed = is_number(cell.value) and re.search(r"\w[-)] ?\d|^[^\W\d]+\d", cell.text)
    return bool(CODE.search(re.sub(r"[.,]\d+$", "", cell.text)) or (dressed and not number_readings(cell.text)))


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _parsed(digits: str, mark: str) -> Decimal | None:
    for locale in _locales(mark):
        group = get_group_symbol(locale)
        if group.isspace() == (" " in digits):
            with suppress(NumberFormatError):
                return parse_decimal(digits.replace(" ", group), locale, strict=True)
    return None


def _plain(amount: Decimal) -> float:
    return (
        int(amount) if amount == amount.to_integral_value() and abs(amount) < 10**SPREADSHEET_DIGITS else float(amount)
    )


@cache
def _locales(mark: str) -> list[Locale]:
    return [Locale.parse(name) for name in LOCALES[mark]]


@cache
def _is_currency(symbol: str) -> bool:
    return not re.fullmatch("[A-Z]{3}", symbol) or symbol in list_currencies()
