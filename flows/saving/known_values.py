"""The values that a parameter can take, as far as its tools tell: their enums, and what they have returned."""

from collections import defaultdict
from collections.abc import Sequence

from agent.runs.trace import Call
from agent.tools.tool import Toolbox
from agent.values import Json, leaves
from flows.language.parameters import Example, Parameter

MAX_VALUES = 1000
MAX_LENGTH = 80


def known_values(
    parameters: Sequence[Parameter], examples: Sequence[Example], calls: Sequence[Sequence[Call]], toolbox: Toolbox
) -> dict[str, Json]:
    """`calls` holds those of each example."""
    texts = [each.name for each in parameters if each.type in ("str", "list[str]") and not each.choices]
    columns = _columns([call for own in calls for call in own]) if texts else []
    known = {}
    for name in texts:
        given = [
            (value, own) for each, own in zip(examples, calls, strict=True) for _, value in leaves(each.arguments[name])
        ]
        if not (taught := [_folded(value) for value, _ in given]):
            continue
        enums = [_enums_given(_folded(value), own, toolbox) for value, own in given]
        if shared := [enum for enum in enums[0] if all(enum in others for others in enums)]:
            # Where the examples said "in review" for IN_REVIEW, so will the next task.
            spaced = any(" " in str(value) for value, _ in given)
            known[name] = {"values": [_spoken(value, spaced) for value in shared[0]], "closed": True}
        elif fitting := [values for values in columns if set(taught) <= set(map(_folded, values))]:
            narrowest = min(fitting, key=len)
            known[name] = {"values": sorted(narrowest)[:MAX_VALUES], "closed": False}
    return known


def _enums_given(value: str, calls: Sequence[Call], toolbox: Toolbox) -> list[list[str]]:
    return [
        [choice for choice in parameter.schema["enum"] if isinstance(choice, str)]
        for call in calls
        if call.tool in toolbox.tools
        for parameter in toolbox.tools[call.tool].parameters
        if "enum" in parameter.schema and _folded(call.arguments.get(parameter.name)) == value
    ]


def _columns(calls: Sequence[Call]) -> list[set[str]]:
    """The texts under each field of each tool's replies, and the names of those fields."""
    columns: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for call in {call.key: call for call in calls if not call.stand_in}.values():
        for path, value in leaves(call.reply):
            fields = [step for step in path if isinstance(step, str)]
            columns[call.tool, ""].update(fields[-1:])
            if isinstance(value, str) and 0 < len(value) <= MAX_LENGTH:
                columns[(call.tool, *fields)].add(value)
    return list(columns.values())


def _spoken(value: str, spaced: bool) -> str:
    return value.replace("_", " ").replace("-", " ") if spaced else value


def _folded(value: Json) -> str:
    return _spoken(str(value).casefold(), spaced=True)
