"""What the code of an answer, beside that of the run before it, shows of a remark."""

import ast
from contextlib import suppress

from agent.models import Run, Step
from agent.runs.assignment import PREVIOUS
from agent.runs.trace import AGENT
from agent.sandbox.cpython_shims import UNPARSABLE
from agent.words import stands_in
from memory.models import Remark


def swaps_one_value(remark: Remark) -> bool:
    """The same code, with another value where the task named one, as after "no, 1002". "By X I mean Y" names both."""
    before, after = _nodes(remark.about), _nodes(remark.answer)
    if not remark.about or list(map(type, before)) != list(map(type, after)):
        return False
    values = ([node.value for node in nodes if isinstance(node, ast.Constant)] for nodes in (before, after))
    swapped = [*{old for old, new in zip(*values, strict=True) if old != new}]
    return len(swapped) == 1 and stands_in(swapped[0], remark.about.task) and not stands_in(swapped[0], remark.text)


def does_it_again(remark: Remark) -> bool:
    """The answer calls the same tools anew, and does not go on from the earlier result."""
    goes_on = any(isinstance(node, ast.Name) and node.id == PREVIOUS for node in _nodes(remark.answer))
    return not goes_on and set() < _tools(remark.about) <= _tools(remark.answer)


def _nodes(run: Run | None) -> list[ast.AST]:
    last = Step.objects.filter(run=run, kind=Step.Kind.CODE, name=AGENT).last()
    with suppress(*UNPARSABLE):
        return list(ast.walk(ast.parse(str(last.input)))) if last else []
    return []


def _tools(run: Run | None) -> set[str]:
    return set(Step.objects.filter(run=run, kind=Step.Kind.CALL).values_list("name", flat=True))
