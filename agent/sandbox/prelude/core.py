"""What the shims for iterators, attributes and dates call."""

import itertools as _itertools
import re as _regex

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from datetime import datetime
    from typing import Any

# The code may use these names for something else.
_next, _hasattr, _getattr, _iter, _map, _zip = next, hasattr, getattr, iter, map, zip
_type, _list, _str = type, list, str
_ATTRIBUTES: "dict[str, str]" = {}  # those of each type in CPython, which the host fills in
_held: "list[Iterator[Any]]" = []


def next(items: "Any", *default: object) -> object:
    return items.pop(0) if isinstance(items, _list) and items else _next(_iter(items), *default)


def hasattr(value: object, name: str) -> bool:
    return _hasattr(value, name) or name in _ATTRIBUTES.get(_type(value).__name__, "").split()


def getattr(value: object, name: str, *default: object) -> object:
    return _getattr(value, name) if hasattr(value, name) else _getattr(value, name, *default)  # loud for a method


def _generator(step: "Callable[..., list[Any]]") -> "Iterator[Any]":
    """`step` is the comprehension over one item. With no item, it only hands its source to `_hold`."""
    step()
    return _itertools.chain.from_iterable(_map(step, _held.pop()))


def _hold(source: "Iterable[Any]") -> "list[Any]":
    _held.append(_iter(source))
    return []


def _lazy_zip(*sources: "Iterable[Any]", strict: bool = False) -> "Iterator[Any]":
    return _iter(_zip(*sources, strict=strict)) if strict or not sources else _map(lambda *row: row, *sources)


def _lazy_enumerate(iterable: "Iterable[Any]", start: int = 0) -> "Iterator[Any]":
    return _lazy_zip(_itertools.count(start), iterable)


def _catching(kinds: object) -> object:
    """What an `except` catches. It may not hide that the sandbox lacks something."""
    try:
        raise
    except BaseException as error:
        missing = _regex.search("([A-Za-z]+)'(?: object)? has no attribute '(.+)'$", _str(error))
        if (missing and missing[2] in _ATTRIBUTES.get(missing[1], "").split()) or "cannot suspend" in _str(error):
            raise
    return kinds


def _refuse(message: str) -> None:
    raise NotImplementedError(message)


def _with_whole_year(moment: "datetime") -> "datetime":
    if moment.year < 1000:
        raise ValueError("time data does not match format: %Y needs a year of four digits")
    return moment


def _plain_iso(text: object) -> object:
    """Monty reads fewer of ISO 8601's forms than CPython, and takes a bare number for a timestamp."""
    form = r"(DDDD)-?(DD)-?(DD)(?:[T ](DD):?(DD)?:?(DD)?(?:([.,]D{1,6})D*)?(?:([+-]DD):?(DD)?|(Z))?)?"
    if not isinstance(text, _str) or not (parts := _regex.fullmatch(form.replace("D", "[0-9]"), text)):
        return f"{text} is a number" if isinstance(text, _str) and text.isdigit() else text
    year, month, day, hour, minute, second, fraction, hours, minutes, utc = parts.groups()
    zone = f"{hours}:{minutes or '00'}" if hours else utc or ""
    return f"{year}-{month}-{day}" + (
        f"T{hour}:{minute or '00'}:{second or '00'}{fraction or ''}{zone}" if hour else ""
    )
