"""Read what a person typed into a flow's form as the same words would be read in a task."""

import re
from collections.abc import Mapping

from agent.errors import Refused
from agent.values import Json, leaves, preview
from flows.language.parameters import Parameter
from flows.language.values.readings import items, unquoted
from flows.language.words import fold, quotations
from flows.models import FlowVersion
from flows.replay.arguments import typed_arguments


def read_form(version: FlowVersion, typed: Mapping[str, str], user_id: int) -> dict[str, Json]:
    """A program's arguments are taken as they come. A person's are tidied, unless they stand in quotes."""
    return {
        each.name: _read(version, each, typed[each.name], user_id) for each in version.signature if each.name in typed
    }


def _read(version: FlowVersion, parameter: Parameter, text: str, user_id: int) -> Json:
    name, text = parameter.name, text.strip()
    taught = [value for example in version.taught for _, value in leaves(example["arguments"].get(name))]
    known = version.known_to(user_id).get(name, {})
    allowed = {fold(value): value for value in known["values"]} if known.get("closed") else {}
    spellings = {fold(value): value for value in taught if isinstance(value, str)}

    def spelled(word: str) -> str:
        if allowed and fold(unquoted(word)) not in allowed | spellings:
            raise Refused(f"{name} is {preview(word, 80)}, but has to be one of: {', '.join(allowed.values())}.")
        if allowed or unquoted(word) != word:
            return (spellings | allowed)[fold(unquoted(word))] if allowed else unquoted(word)
        return spellings.get(fold(word), word) if word.islower() and word not in taught else word

    if not text:
        return None if parameter.required else text
    given: Json = text
    if parameter.type == "list[str]":
        given = [spelled(item) for item in _texts(text, {*spellings, *map(fold, known.get("values", ()))})]
    elif parameter.type.startswith("list["):
        given = [item for piece in re.split(r"[,;\n]", text) for item in items(f" {piece}") if item]
    elif parameter.type == "str":
        given = spelled(text)
    value = typed_arguments([parameter], {name: given})[name]
    if _has_negative(value) and not _has_negative([*taught, parameter.default]):
        raise Refused(f"{name} is {preview(value, 80)}, but the flow was only taught numbers from 0 up.")
    return value


def _texts(text: str, known: set[str]) -> list[str]:
    """Commas part the items. "And" may belong to one, so it parts only values that are known."""
    quoted = {position for start, end in quotations(text) for position in range(start, end)}
    cuts = [found.start() for found in re.finditer(r"[,;\n]", text) if found.start() not in quoted]
    found = []
    for start, end in zip([-1, *cuts], [*cuts, len(text)], strict=True):
        piece = text[start + 1 : end].strip()
        parts = [part for part in items(f" {piece}") if part]
        found += parts if fold(piece) not in known and all(fold(unquoted(part)) in known for part in parts) else [piece]
    return [piece for piece in found if piece]


def _has_negative(value: Json) -> bool:
    return any(isinstance(each, int | float) and each < 0 for _, each in leaves(value))
