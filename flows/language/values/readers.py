"""The ways in which typed words can become an argument, and which of them agree with what was taught."""

from collections.abc import Callable
from datetime import date
from functools import lru_cache

from agent.values import Json
from flows.language.parameters import Parameter
from flows.language.values.numbers import plain
from flows.language.values.readings import Reading, items, scalars, unquoted, whole_number
from flows.language.words import fold

LONGEST_SCALAR = 120
CASES: dict[str, Callable[[str], str]] = {"text": str, "lower": str.lower, "upper": str.upper, "title": str.title}
NUMERIC = ("number", "percent", "fraction", "ordinal", "duration")

Option = tuple[Json, str]  # a value, and the senses in which it holds


def readers_for(parameter: Parameter) -> tuple[str, ...]:
    """The likeliest first."""
    if parameter.type in ("int", "float"):
        return NUMERIC
    if parameter.type == "str":
        return ("date", "time", *CASES)
    return ("flag",) if parameter.type == "bool" else ("list",)


def options(reader: str, text: str, parameter: Parameter, today: date) -> list[Option]:
    """The values that a reader finds in the whole of a text."""
    if reader in CASES:
        return [(CASES[reader](text), "")]
    if reader == "flag":
        flag = {"true": True, "yes": True, "false": False, "no": False}.get(fold(text))
        return [] if flag is None else [(flag, "")]
    if reader == "list":
        return _listed(text, parameter.type)
    if len(text) > LONGEST_SCALAR:
        return []
    kind = "percent" if reader == "fraction" else reader
    found = [reading for reading in _whole(" ".join(text.split()), today) if reading.kind == kind]
    values = [(plain(round(r.value / 100, 12)) if reader == "fraction" else r.value, r.senses) for r in found]
    if parameter.type == "float":
        return [(float(value), senses) for value, senses in values]
    return [(value, senses) for value, senses in values if not isinstance(value, float)]


def _listed(text: str, of_type: str) -> list[Option]:
    texts = [unquoted(item) for item in items(text)]
    if of_type == "list[str]":
        return [(texts, "")] if all(texts) else []
    amounts = [whole_number(item) for item in texts]
    allowed = int if of_type == "list[int]" else int | float
    return [(amounts, "")] if all(isinstance(amount, allowed) for amount in amounts) else []


@lru_cache(maxsize=4096)
def _whole(text: str, today: date) -> tuple[Reading, ...]:
    return tuple(reading for reading in scalars(text, today) if (reading.start, reading.end) == (0, len(text)))
