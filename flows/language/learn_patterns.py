"""Patterns from examples, and checks on patterns that people have edited."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace

from agent.values import Json
from flows.language.argument_spans import Placing, place, value_of
from flows.language.matching import Budget
from flows.language.parameters import Example, Parameter
from flows.language.patterns import compile_pattern, compile_patterns
from flows.language.tasks import Task
from flows.language.templates import PatternError, Template, cut, parse
from flows.language.words import fold


def patterns_from(parameters: Sequence[Parameter], examples: Sequence[Example]) -> list[str]:
    """One template for each distinct wording, those with the most slots first."""
    wordings: dict[str, tuple[Template, Example]] = {}
    for example, placing in zip(examples, place(parameters, examples), strict=True):
        template = parse(cut(example.task, placing))
        if not template.fixed:
            raise PatternError(f"“{example.task}” has no words besides its arguments. Say what is to be done.")
        _, earlier = wordings.setdefault(template.key, (template, example))
        for parameter in _absent(parameters, placing):
            _check_implied(parameter, example, earlier, examples)
    templates = sorted((template for template, _ in wordings.values()), key=lambda found: -len(set(found.names)))
    return [template.text for template in templates]


def pattern_for(
    parameters: Sequence[Parameter], examples: Sequence[Example], added: Example, said: Mapping[str, str]
) -> str:
    """The template that one more example teaches; nothing if its words do not account for its arguments.

    `said` holds the words that were taken for each argument. They mark its place if the value itself is not there.
    """
    placing = place(parameters, [*examples, added])[-1]
    if replaced := [each.name for each in _absent(parameters, placing) if each.name in said]:
        as_text = [Parameter(each.name, "str") if each.name in replaced else each for each in parameters]
        as_said = replace(added, arguments=added.arguments | {name: said[name] for name in replaced})
        placing = place(as_text, [as_said])[0]
    template = parse(cut(added.task, placing))
    for parameter in _absent(parameters, placing):
        if not _may_go_unsaid(parameter, value_of(parameter, added)):
            return ""
    return template.text if template.subject else ""


def check_patterns(parameters: Sequence[Parameter], examples: Sequence[Example], patterns: Sequence[str]) -> list[str]:
    """What is wrong with these patterns, in sentences for the person who wrote them."""
    compiled, problems = compile_patterns(parameters, examples, patterns), []
    usable = {pattern.template.text for pattern in compiled.patterns}
    for text in patterns:
        try:
            if text not in usable:
                compile_pattern(text, compiled.slots, examples, {})
        except PatternError as error:
            problems.append(str(error))
    for example in examples:
        found = compiled.fit(Task(example.task, example.today), Budget())
        expected = {parameter.name: value_of(parameter, example) for parameter in parameters}
        if not found or found[1].refused:
            problems.append(f"No pattern matches the example “{example.task}”.")
        elif fold(_shown(found[1].arguments)) != fold(_shown(expected)) and found[1].arguments != expected:
            read, meant = _shown(found[1].arguments), _shown(expected)
            problems.append(f"“{found[0].template.text}” reads “{example.task}” as {read}, but it meant {meant}.")
    return problems


def _absent(parameters: Sequence[Parameter], placing: Placing) -> list[Parameter]:
    return [parameter for parameter in parameters if all(name != parameter.name for _, name in placing)]


def _may_go_unsaid(parameter: Parameter, value: Json) -> bool:
    return value in (1, True, False, *parameter.choices) or (not parameter.required and value == parameter.default)


def _check_implied(parameter: Parameter, example: Example, same_wording: Example, examples: Sequence[Example]) -> None:
    """An argument may be missing from its task only if the wording alone decides it."""
    value = value_of(parameter, example)
    if value == value_of(parameter, same_wording) and (
        all(value_of(parameter, other) == value for other in examples)
        or _may_go_unsaid(parameter, value)
        or (isinstance(value, str) and fold(value) in fold(example.task))
    ):
        return
    raise PatternError(
        f"The argument {parameter.name} = {_shown(value)} cannot be found in “{example.task}”. "
        "Put its value in the task, or give the parameter that default."
    )


def _shown(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False)
