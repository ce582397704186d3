"""What a tool's description, and its operator, say about its paging."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from agent.tools.entries.keys import DeclaredPaging
from agent.tools.naming import identifier
from agent.tools.paging import names
from agent.tools.paging.names import bare, nouns_in
from agent.tools.paging.wrappers import Path, find_list, holds_only, is_about_the_page, sample_of, schema_at
from agent.tools.schemas import fields_of, is_shapeless, kind_of
from agent.tools.tool import Parameter, Schema
from agent.values import leaves

POSITIONS = ("cursor", "offset", "page")
OF_PAGING = re.compile(r"cursor|pagina|paging|continuation|next page|previous (call|response|request)", re.I)


@dataclass(frozen=True)
class Slot:
    """An argument, or a field of one, that may have to do with paging."""

    path: Path
    schema: Schema
    required: bool
    # One of POSITIONS or "size"; or what may as well be a filter: "after", "before", "start", "token" or "other".
    role: str

    @property
    def name(self) -> str:
        return ".".join(self.path)

    @property
    def largest(self) -> int:
        """Of a size. 0 where the description does not say."""
        return int(self.schema.get("maximum") or max((int(n) for n in self.schema.get("enum", ()) if n), default=0))

    @property
    def is_number(self) -> bool:
        return kind_of(self.schema) in ("integer", "number")


@dataclass(frozen=True)
class Paging:
    slots: tuple[Slot, ...]
    nouns: frozenset[str]  # of the operation's name and path
    declared: DeclaredPaging
    reply: Schema  # as described
    path: Path | None  # of the list in the reply, where that is known
    plain: bool | None  # whether the list is given without its wrapper; None where only a reply can tell
    announced: bool  # the description has a field for the next page, so a reply without it is the last
    expects_list: bool
    filters: tuple[str, ...]

    def having(self, *roles: str) -> list[Slot]:
        return [slot for role in roles for slot in self.slots if slot.role == role]

    @property
    def size(self) -> Slot | None:
        return next(iter(self.having("size")), None)

    @property
    def has_arguments(self) -> bool:
        return bool(self.having(*POSITIONS, "size"))

    @property
    def hidden(self) -> set[str]:
        """The arguments that the model need not see."""
        managed = self.expects_list and self.having(*POSITIONS)
        return {slot.name for slot in self.having(*POSITIONS, "size")} if managed else set()

    @property
    def returns(self) -> Schema:
        if self.plain and self.path is not None:
            return schema_at(self.reply, self.path)
        return {} if self.plain is None else self.reply

    def __str__(self) -> str:
        ways = {"after": "the last id", "before": "the last id", "page": "page number", "start": "offset"}
        found = [
            f"by {ways.get(s.role, s.role)} in {s.name}" for s in self.having(*POSITIONS, "after", "before", "start")
        ]
        found += [f"by {self.declared.next or 'the link or token'} in its reply"] * (self.announced and not found)
        found += [f"size in {slot.name}" for slot in self.having("size")[:1]]
        return ", ".join(found + ([f"list in {'.'.join(self.path)}"] if found and self.path else []))


def paging_of(
    title: str, parameters: Sequence[Parameter], reply: Schema, declared: DeclaredPaging, gives_data: bool = True
) -> Paging:
    """`gives_data` is false where a reply that is not described may as well be prose."""
    nouns, sample = nouns_in(title), sample_of(reply)
    slots = _slots(parameters, declared)
    path = tuple(declared.items.split(".")) if declared.items else find_list(sample, nouns)
    positioned = any(slot.role in POSITIONS for slot in slots)
    # Some descriptions give only what all their replies share, such as `ok`.
    vague = is_shapeless(reply) or (path is None and isinstance(sample, dict) and all(map(is_about_the_page, sample)))
    vague = vague and kind_of(reply) != "array" and (positioned or is_shapeless(reply))
    own = {
        bare(slot.path[-1]) for slot in slots if slot.role in POSITIONS and not slot.is_number and slot.role != "page"
    }
    keys = {bare(str(key)) for found, _ in leaves(sample) if 0 not in found for key in found}
    leads_on = any(map(names.NEXT.fullmatch, keys))
    paged = positioned or leads_on or bool(keys & {"paging", "pagination", "links"})
    plain = None if vague else path is not None and (not path or (paged and holds_only(sample, path, nouns)))
    expects_list = path is not None or (vague and gives_data)
    taken = {slot.name for slot in slots if slot.role in (*POSITIONS, "size")}
    filters = tuple(each.name for each in parameters if not (each.required or each.name in taken))
    announced = bool(declared.next) or leads_on or any(key in own or names.TOKEN.fullmatch(key) for key in keys)
    return Paging(tuple(slots), nouns, declared, reply, path, plain, announced, expects_list, filters)


def _slots(parameters: Sequence[Parameter], declared: DeclaredPaging) -> list[Slot]:
    given = list(_arguments(parameters))
    sizes = [slot for pattern in (names.SIZE, names.MAYBE_SIZE) for slot in given if _is_size(slot, pattern)]
    slots = [replace(slot, role=_role(slot, bool(sizes))) for slot in given if slot not in sizes]
    slots += [replace(slot, role="size") for slot in sizes[:1]]
    for role, name in declared.arguments.items():
        first, *inner = name.split(".")
        path = (identifier(first), *inner)
        known = next((slot for slot in given if slot.path == path), Slot((first, *inner), {}, False, role))
        replaced = ("size",) if role == "size" else (*POSITIONS, "after", "before", "start", "token", "other")
        slots = [slot for slot in slots if slot.role not in replaced and slot.path != path]
        slots.append(replace(known, role=role))
    return [slot for slot in slots if slot.role]


def _arguments(parameters: Sequence[Parameter]) -> Iterator[Slot]:
    for each in parameters:
        fields, required = fields_of(each.schema)
        if not fields or not names.PAGE.fullmatch(bare(each.name)):
            yield Slot((each.name,), each.schema, each.required, "")
        yield from (Slot((each.name, name), field, name in required, "") for name, field in fields.items())


def _is_size(slot: Slot, pattern: re.Pattern[str]) -> bool:
    numbers = all(str(choice).isdecimal() for choice in slot.schema.get("enum", ()) if choice is not None)
    fits = kind_of(slot.schema) in ("integer", "number", "string", "") and numbers
    return fits and bool(pattern.fullmatch(bare(slot.path[-1])))


def _role(slot: Slot, sized: bool) -> str:
    name, said = bare(slot.path[-1]), str(slot.schema.get("description", ""))
    kind, is_time = kind_of(slot.schema), str(slot.schema.get("format")).startswith("date")
    if kind == "boolean" or is_time or "enum" in slot.schema:
        return ""
    if names.CURSOR.fullmatch(name) or (name == "after" and OF_PAGING.search(said)) or slot.path[-1] == "_token":
        return "cursor"
    if names.OFFSET.fullmatch(name):
        return "offset" if slot.is_number or sized or name == "offset" else ""
    if names.PAGE.fullmatch(name) or (name == "number" and bare(slot.path[0]) == "page"):
        return "page" if slot.is_number or sized else ""
    if name in ("start", "from") and slot.is_number:  # as often a time as a position
        surely = sized and (slot.schema.get("default") == 0 or re.search("offset|index|pag", said, re.I))
        return "offset" if surely else "start"
    if names.AFTER.fullmatch(name) or names.BEFORE.fullmatch(name):
        return "after" if names.AFTER.fullmatch(name) else "before"
    if slot.required or names.ELSEWHERE.fullmatch(name):
        return ""
    return "token" if name in ("token", "start", "from") or OF_PAGING.search(said) else "other"
