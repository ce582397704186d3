"""JSON values: what tools return, what code produces and what the journal stores."""

import hashlib
import json
import math
import re
from collections.abc import Iterator
from datetime import date, time
from decimal import Decimal
from typing import Any

Json = Any
Path = tuple[str | int, ...]

MAX_DEPTH = 100
# PostgreSQL stores neither NUL nor half of a surrogate pair.
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    return UNSTORABLE.sub("\ufffd", text)


def to_json(value: object, depth: int = 0) -> Json:
    """The plain form of a Python value, which reads the same after a trip through either database."""
    if isinstance(value, str):
        return storable(value)
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if depth > MAX_DEPTH:
        raise ValueError(f"the value is nested more than {MAX_DEPTH} levels deep")
    if isinstance(value, dict):
        return {storable(str(key)): to_json(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(item, depth + 1) for item in value]
    if isinstance(value, set | frozenset):
        items = [to_json(item, depth + 1) for item in value]
        return sorted(items, key=lambda item: (0, item) if isinstance(item, int | float) else (1, str(item)))
    if isinstance(value, date | time):
        return value.isoformat()
    return storable(value.decode(errors="replace") if isinstance(value, bytes) else str(value))


def canonical(value: Json) -> str:
    """Equal for equal values, whatever the order of their keys and whether 15 is written 15.0."""
    return json.dumps(json.loads(json.dumps(value), parse_float=_plain_number), sort_keys=True)


def _plain_number(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number


def digest(value: Json) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def leaves(value: Json, path: Path = ()) -> Iterator[tuple[Path, Json]]:
    """Each scalar in a value, with the keys and indexes that lead to it."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from leaves(item, (*path, index))
    else:
        yield path, value


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def without_middle(text: str, length: int) -> str:
    half = length // 2
    return text if len(text) <= length else f"{text[:half]}\n[… the middle is left out …]\n{text[-half:]}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "not measured"
    if seconds < 0.9995:
        return f"{max(seconds * 1000, 1):.0f} ms"
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"


def preview(value: Json, length: int = 300) -> str:
    """A bounded glimpse of a value that says how much was left out."""
    if isinstance(value, list):
        whole = json.dumps(value[:length], ensure_ascii=False)
        if len(whole) <= length:
            return whole
        return f"{len(value):,} item{'s' * (len(value) > 1)}, starting {shorten(whole, length)}"
    return shorten(json.dumps(value, ensure_ascii=False), length)


def items_in_preview(text: str) -> int | None:
    """The length of the list that a preview shows; None for any other value."""
    if counted := re.match(r"([\d,]+) items?, starting", text):
        return int(counted[1].replace(",", ""))
    return len(json.loads(text)) if text.startswith("[") and text.endswith("]") else None
