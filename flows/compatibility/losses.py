"""What a new version would do less than the old one, and how it can be kept from that."""

import ast
from collections.abc import Sequence

from agent.values import preview, shorten
from flows.language.learn_patterns import check_patterns
from flows.language.parameters import Parameter
from flows.language.templates import PatternError, parse
from flows.models import FlowVersion
from flows.programs.function import read_function, source_of
from flows.programs.syntax import expression


def losses(old: FlowVersion, new: FlowVersion) -> list[str]:
    """In sentences for the flow's owner."""
    before, after = ({each.name: each for each in version.signature} for version in (old, new))
    found = [loss for name, each in before.items() if (loss := _change(each, after.get(name)))]
    added = (name for name, each in after.items() if name not in before and each.required)
    found += [f"It needs a new argument, {name}, which its callers do not give." for name in added]
    wordings = set(map(_wording, new.patterns))
    found += [pattern_lost(pattern) for pattern in old.patterns if _wording(pattern) not in wordings]
    tasks = {example["task"] for example in new.taught}
    found += [example_lost(example["task"]) for example in old.taught if example["task"] not in tasks]
    gone = (name for name, relied in old.tools.items() if relied.get("writes") and name not in new.tools)
    return found + [f"It no longer calls {name}." for name in gone]


def pattern_lost(pattern: str) -> str:
    return f"It no longer has the pattern “{pattern}”."


def example_lost(task: str) -> str:
    return f"It is no longer checked on the example “{shorten(task, 120)}”."


def with_former_declarations(old: FlowVersion, new: FlowVersion) -> str:
    """The new code, with the types, the defaults and the order that its parameters had.

    A value that was fixed and is now a parameter becomes that parameter's default.
    """
    code, tasks = new.code, {example["task"] for example in old.taught}
    tree, former = ast.parse(code), read_function(old.code).args
    function = next(node for node in tree.body if isinstance(node, ast.FunctionDef))
    declared, had = _declared(function.args), _declared(former)
    order = [*(name for name in had if name in declared), *(name for name in declared if name not in had)]
    choices = {each.name for each in old.signature if each.choices}  # a new example may have added to those
    for name in declared.keys() & had.keys():
        (parameter, default), (old_parameter, old_default) = declared[name], had[name]
        declared[name] = parameter if name in choices else old_parameter, old_default or default
    for name in declared.keys() - had.keys():
        values = {repr(example["arguments"][name]) for example in new.taught if example["task"] in tasks}
        if len(values) == 1 and not declared[name][1]:
            declared[name] = declared[name][0], expression(values.pop())
    pairs = sorted((declared[name] for name in order), key=lambda pair: pair[1] is not None)
    defaults = [default for _, default in pairs if default]
    function.args = ast.arguments([], [parameter for parameter, _ in pairs], None, [], [], None, defaults)
    return code if ast.dump(tree) == ast.dump(ast.parse(code)) else source_of(tree)


def with_former_patterns(old: FlowVersion, new: FlowVersion) -> list[str]:
    """The old patterns that still fit the function and its examples, and then the new ones."""
    parameters, examples = new.signature, new.examples

    def merged(former: Sequence[str]) -> list[str]:
        wordings = set(map(_wording, former))
        return [*former, *(each for each in new.patterns if each not in former and _wording(each) not in wordings)]

    def fit(former: Sequence[str]) -> bool:
        return not check_patterns(parameters, examples, merged(former))

    if fit(old.patterns):
        return merged(old.patterns)
    kept: list[str] = []
    for pattern in old.patterns:
        kept += [pattern] * fit([*kept, pattern])
    return merged(kept)


def _change(old: Parameter, new: Parameter | None) -> str:
    if new is None:
        return f"It no longer takes {old.name}."
    if new.type != old.type and new.type != old.type.replace("int", "float"):
        return f"It takes {old.name} as {new.type}, and no longer as {old.type}."
    if new.choices and not (old.choices and set(old.choices) <= set(new.choices)):
        return f"It takes only these as {old.name}: {', '.join(map(str, new.choices))}."
    if not old.required and (new.required or new.default != old.default):
        return f"{old.name} no longer has the default {preview(old.default, 80)}."
    return ""


def _declared(given: ast.arguments) -> dict[str, tuple[ast.arg, ast.expr | None]]:
    defaults = [*[None] * (len(given.args) - len(given.defaults)), *given.defaults, *given.kw_defaults]
    return {each.arg: (each, default) for each, default in zip([*given.args, *given.kwonlyargs], defaults, strict=True)}


def _wording(pattern: str) -> object:
    try:
        return parse(pattern).key
    except PatternError:
        return pattern
