"""Values that are not free words: addresses, numbers, dates, codes and file names."""

import re
from datetime import date
from functools import lru_cache

from flows.language.values.dates import MONTH, WEEKDAY
from flows.language.values.readings import scalars
from flows.language.words import fold

EMAIL = re.compile(r"[\w.+'-]+@[\w-]+(?:\.[\w-]+)+")
URL = re.compile(r"(?:[a-z]+://|www\.)\S+", re.I)
FILE = re.compile(r"\S*\.([a-z][a-z0-9]{0,4})", re.I)
PHONE = re.compile(r"(?:\+\d{1,3}[ -]?)?(?:\(\d{2,4}\)|\d{2,4})[ .-]?\d{3,4}[ .-]?\d{3,4}")
PHONE_DIGITS = 10
LONGEST_FORM = 60
ANY_DAY = date(2024, 1, 1)  # forms do not depend on the day


@lru_cache(maxsize=4096)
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
    if PHONE.fullmatch(text) and sum(map(str.isdigit, text)) >= PHONE_DIGITS:
        return "phone"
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


def forms_allowed_by(text: str) -> set[str]:
    """A taught value's own form, and those that are only another way to write the same kind of thing."""
    found = form(text)
    if found == "9" and len(text) in (PHONE_DIGITS, PHONE_DIGITS + 1):
        return {found, "phone"}
    akin = {
        "9": {"year"},
        "9.9": {"9", "year"},
        "9:9": {"9"},
        "$9": {"$9.9"},
        "$9.9": {"$9"},
        "9%": {"9.9%"},
        "9.9%": {"9%"},
    }
    if found == "MONTH 9" and re.search(r"\d{4}", text):  # a period, as a year is
        return {found, "year"}
    return {found, *akin.get(found, ())}


def code(text: str) -> str:
    """What is left of INV-20 or a.csv without the part that varies."""
    if len(text) > 320 or len(text.split()) != 1 or form(text):
        return ""
    if file := FILE.fullmatch(text):
        return f".{file[1].casefold()}"
    return "#" + re.sub(r"\d+", "9", text.casefold()) if re.search(r"\d", text) else ""
