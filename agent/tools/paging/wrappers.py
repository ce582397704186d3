"""Find the list in a reply, and what stands around it."""

from collections.abc import Iterator, Sequence
from typing import Any

from agent.tools.paging import names
from agent.tools.paging.names import bare, nouns_in
from agent.tools.schemas import fields_of, kind_of
from agent.tools.tool import Schema
from agent.values import Json, canonical

Path = tuple[str, ...]
MAX_DEPTH = 4
USUAL_SIZES = (10, 15, 20, 25, 30, 40, 50, 100, 200, 250, 300, 500, 1000, 2000, 5000, 10_000)
OF_A_PAGE = (
    *(names.CURSOR, names.OFFSET, names.SIZE, names.MAYBE_SIZE, names.NUMBER, names.NEXT, names.TOKEN, names.ELSEWHERE),
    *(names.MAYBE_TOKEN, names.MORE, names.NO_MORE, names.INCOMPLETE, names.PAGES, names.ABOUT_PAGES, names.ASIDE),
)


def at(value: Json, path: Path) -> Json:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def with_value(value: Json, path: Path, new: Json) -> Any:
    if not path:
        return new
    outer = value if isinstance(value, dict) else {}
    return {**outer, path[0]: with_value(outer.get(path[0]), path[1:], new)}


def is_record(value: Json) -> bool:
    return isinstance(value, dict) and any(bare(key) in (*names.ID[:-1], "name") for key in value)


def is_about_the_page(key: str) -> bool:
    name = bare(key)
    return any(pattern.fullmatch(name) for pattern in OF_A_PAGE) or names.counts_records(name, frozenset())


def is_named(path: Path, nouns: frozenset[str]) -> bool:
    """Whether the list has a name that any list may have, or that of what the operation lists."""
    return not path or bool(names.ITEMS.fullmatch(bare(path[-1]))) or nouns_in(path[-1]) <= nouns


def lists_in(value: Json, nouns: frozenset[str] = frozenset(), path: Path = ()) -> Iterator[tuple[Path, list[Json]]]:
    if isinstance(value, list):
        yield path, value
    elif isinstance(value, dict) and len(path) < MAX_DEPTH and not (path and is_record(value)):
        for key, item in value.items():
            if not isinstance(item, list) or is_named((key,), nouns) or not _is_aside(key):
                yield from lists_in(item, nouns, (*path, key))


def find_list(value: Json, nouns: frozenset[str]) -> Path | None:
    def rank(found: tuple[Path, list[Json]]) -> tuple[int, ...]:
        path, items = found
        of_records = bool(items) and isinstance(items[0], dict | list)
        return is_named(path, nouns), of_records, len(items) in USUAL_SIZES, len(items), -len(path)

    return max(lists_in(value, nouns), key=rank, default=(None,))[0]


def holds_only(value: Json, path: Path, nouns: frozenset[str]) -> bool:
    """Whether the wrapper is there for this list's sake, so that the list can stand for it."""
    levels = [(at(value, path[:depth]) or {}, key) for depth, key in enumerate(path)]
    if any(is_record(level) for level, _ in levels):
        return False
    if len(path) == 1 and names.ITEMS.fullmatch(bare(path[0])):
        return True
    rest = [item for level, own in levels for key, item in level.items() if key != own and not is_about_the_page(key)]
    return len(rest) <= 4 and not any(isinstance(item, dict | list) for item in rest)


def merged(wrappers: Sequence[Json], path: Path, items: list[Json]) -> Json:
    """One wrapper for all pages. It says of paging what the last one said, and its other lists are whole too."""
    first, whole = wrappers[0], wrappers[-1]
    if path and len(wrappers) > 1:
        kept = {key: item for key, item in first.items() if not is_about_the_page(key)}
        whole = (whole or {}) | {key: item for key, item in kept.items() if key != path[0]}
        for other in dict.fromkeys(found for wrapper in wrappers for found, _ in lists_in(wrapper) if found != path):
            parts = [part for wrapper in wrappers if isinstance(part := at(wrapper, other), list)]
            whole = with_value(whole, other, _joined(parts))
        for key in (key for key, item in kept.items() if isinstance(item, dict) and key != path[0]):
            later = {name: item for wrapper in wrappers for name, item in (at(wrapper, (key,)) or {}).items()}
            whole[key] = later | whole[key]  # such as the users of all pages, by their ids
    return with_value(whole, path, items)


def sample_of(schema: Schema, depth: int = 0) -> Json:
    """A reply as the description has it, so that one function can search both."""
    if kind_of(schema) == "array":
        return [{} if kind_of(schema.get("items", {})) in ("object", "array", "") else None]
    fields = fields_of(schema)[0] if depth < MAX_DEPTH else {}
    sample = {name: sample_of(field, depth + 1) for name, field in fields.items()}
    return sample if sample or kind_of(schema) == "object" else None


def schema_at(schema: Schema, path: Path) -> Schema:
    for key in path:
        schema = fields_of(schema)[0].get(key, {})
    return {**schema, "type": "array"}


def _is_aside(key: str) -> bool:
    return any(pattern.fullmatch(bare(key)) for pattern in (names.ASIDE, names.TOKEN, names.NEXT))


def _joined(parts: list[list[Json]]) -> list[Json]:
    joined, seen = [], set[str]()
    for part in parts:
        joined += [item for item in part if canonical(item) not in seen]
        seen.update(map(canonical, part))
    return joined
