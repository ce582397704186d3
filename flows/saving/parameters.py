"""What a version says about each parameter besides its type: its meaning, an example, its case and its limits."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from agent.tools.tool import Toolbox
from agent.values import Json, shorten
from flows.language.parameters import Parameter
from flows.programs.checks.literals import Witness
from flows.programs.conversions import ISO_DATE
from flows.programs.quoting.templates import Hole

CASES = {
    "upper": re.compile(r"(?=.*[A-Z])[A-Z0-9_-]+"),
    "lower": re.compile(r"[a-z]+(?:[_-][a-z]+)*"),
    "title": re.compile(r"[A-Z][a-z]+(?:[ -][A-Z][a-z]+){0,2}"),
}


def described(parameter: Parameter, seen: Sequence[Witness], toolbox: Toolbox) -> Parameter:
    witness = next((each for each in seen if each.spans(parameter.name)), seen[0])
    task, value = witness.example.task, witness.example.arguments[parameter.name]
    said = [f"“{shorten(task[slice(*span)], 60)}” in “{shorten(task, 120)}”" for span in witness.spans(parameter.name)]
    is_date = isinstance(value, str) and bool(ISO_DATE.fullmatch(value))
    sentences = [_meaning(parameter, seen, toolbox), "A date." * is_date, f"It was {said[0]}." if said else ""]
    return replace(parameter, description=" ".join(filter(None, sentences)), example=value)


def guarded(
    parameter: Parameter, seen: Sequence[Witness], holes: Sequence[Hole], known: Mapping[str, Json]
) -> Parameter:
    refused = {mark: hole.landing.place for hole in holes if hole.parameter == parameter.name for mark in hole.refused}
    return replace(parameter, refused=refused, case=_case(parameter, seen, known.get(parameter.name, {})))


def _meaning(parameter: Parameter, seen: Sequence[Witness], toolbox: Toolbox) -> str:
    """What a tool says of the argument that is this parameter in every example."""

    def receivers(witness: Witness) -> list[tuple[str, str]]:
        value = witness.example.arguments[parameter.name]
        return [(call.tool, name) for call in witness.calls for name, sent in call.arguments.items() if sent == value]

    shared = [each for each in receivers(seen[0]) if all(each in receivers(other) for other in seen[1:3])]
    for tool, name in sorted(shared, key=lambda each: each[1] != parameter.name)[:1]:
        declared = toolbox.tools[tool].parameters if tool in toolbox.tools else ()
        text = next((str(each.schema.get("description", "")) for each in declared if each.name == name), "")
        return f"{shorten(' '.join(text.split()), 200).rstrip('.')}." if text.strip() else f"The {name} for {tool}."
    return ""


def _case(parameter: Parameter, seen: Sequence[Witness], known: Mapping[str, Json]) -> str:
    """The case that all its values have had, unless they were quoted, which keeps a text as it is typed."""
    if parameter.type != "str" or parameter.choices or not all(each.program for each in seen):
        return ""
    values = {each.example.arguments[parameter.name] for each in seen}
    starts = {(each, start - 1) for each in range(len(seen)) for start, _ in seen[each].spans(parameter.name)}
    quoted = {(each, start) for each in range(len(seen)) for (start, _), _ in seen[each].words.read("quoted")}
    if len(values) < 2 or starts & quoted:
        return ""
    fitting = [case for case, form in CASES.items() if all(map(form.fullmatch, values))]
    changed = {"upper": str.upper, "lower": str.lower, "title": str.title}
    return next((case for case in fitting if all(changed[case](each) == each for each in known.get("values", ()))), "")
