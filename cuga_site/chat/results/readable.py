"""Any value as text for people: no braces, no quotes, and no digits that only floating point has put there."""

import json
import math
import re
from contextlib import suppress

from agent.runs.trace import MARK
from agent.values import Json

NOISY_DIGITS, SOUND_DIGITS = 15, 9
STAND_IN = re.compile(rf"-?(?:{MARK.pattern})\d*", MARK.flags)
SERVICE_SAID = re.compile(r" answered \d{3}: (?=[{\[])")
NOT_YET_KNOWN = "(not known yet)"


def as_text(value: Json) -> str:
    """Exact, so that a form can take it back."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def readable(value: Json) -> str:
    """A record has a line for each field, and a list of records a line for each record."""
    if isinstance(value, dict) and value:
        return "\n".join(f"{key}: {_in_one_line(item)}" for key, item in value.items())
    if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        return "\n".join(map(_in_one_line, value))
    return value if isinstance(value, str) else _in_one_line(value)


def without_noise(number: float) -> float:
    """0.9 for 0.9000000000000001. A number that needs all its digits keeps them."""
    if not isinstance(number, float) or not math.isfinite(number):
        return number
    rounded, digits = float(f"{number:.{SOUND_DIGITS}g}"), re.sub(r"e.*|\D", "", repr(number)).strip("0")
    is_noise = len(digits) >= NOISY_DIGITS and math.isclose(number, rounded, rel_tol=1e-12)
    return rounded if is_noise and abs(number - rounded) < 1e-6 else number


def without_stand_ins(value: Json) -> Json:
    """For what a dry run gave, where made-up ids stand for those that its writes would have returned."""
    if isinstance(value, dict):
        return {key: without_stand_ins(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_stand_ins(item) for item in value]
    return STAND_IN.sub(NOT_YET_KNOWN, str(value)) if STAND_IN.search(str(value)) else value


def plain_error(error: str) -> str:
    """An error, with the record in which a service explained itself put into words."""
    for start in (found.end() for found in SERVICE_SAID.finditer(error)):
        with suppress(ValueError, RecursionError):
            said, end = json.JSONDecoder().raw_decode(error, start)
            while isinstance(said, dict) and len(said) == 1:
                (said,) = said.values()
            return f"{error[:start]}{_in_one_line(said).rstrip('.')}{error[end:]}"
    return error


def _in_one_line(value: Json) -> str:
    if value is None or value in ([], {}):
        return "none"
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_set_off(item)}" for key, item in value.items())
    if isinstance(value, list):
        return ", ".join(map(_set_off, value))
    return as_text(without_noise(value))


def _set_off(value: Json) -> str:
    """So that it shows where an item ends."""
    if isinstance(value, dict | list) and value:
        return f"({_in_one_line(value)})"
    return f"“{value}”" if isinstance(value, str) and ("," in value or not value) else _in_one_line(value)
