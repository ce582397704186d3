"""Find, by program, each error that was followed by its fix. Tips are made of our words, never of a tool's."""

import ast
import re
from collections.abc import Iterator, Sequence

from agent.sandbox.cpython_shims import UNPARSABLE
from agent.tools.connections.secrets import SECRET_NAME
from agent.values import Json, digest
from memory.learning.changes import literal, rule_for
from memory.learning.events import Called, Event, Ran, Said, calls_in
from memory.learning.tip import Tip

NAME = re.compile(r"[A-Za-z_][\w.-]{0,39}")
KEYWORD = re.compile(r"[A-Za-z][A-Za-z_-]{0,19}|v\d{1,2}")
PERSONAL = re.compile(r"name|user|mail|owner|assignee|city|address|title|text|body|query|(^|_)(id|to|q|pin)$", re.I)
PAGE_SIZE = re.compile(r"limit|size|per_page|max|count|top")
CONVERSIONS = ("float", "int", "str", "len")
LOOK_AHEAD = 30  # calls or blocks within which a fix is sought


def fixes_in(events: Sequence[Event], succeeded: bool) -> list[Tip]:
    """A call that merely stopped failing may have become the wrong call, so some fixes need the task's success."""
    calls, blocks = calls_in(events), [event for event in events if isinstance(event, Ran)]
    asked = " ".join(event.text for event in events if isinstance(event, Said) and event.role == "user")
    found: list[Tip] = []
    for index, call in enumerate(calls):
        if call.error and not call.outage:
            later = [each for each in calls[index + 1 :][:LOOK_AHEAD] if each.turn > call.turn]
            found += _of_call(call, later, asked, succeeded)
    for index, block in enumerate(blocks):
        fixed = next((each for each in blocks[index + 1 :][:LOOK_AHEAD] if not each.error), None)
        if block.error and fixed and succeeded and not any(call.error for call in block.calls):
            before = [call for each in blocks[: index + 1] for call in each.calls]
            found += _of_code(block, fixed, before)
    return found


def _of_call(failed: Called, later: Sequence[Called], asked: str, succeeded: bool) -> Iterator[Tip]:
    tool = failed.tool
    fixed = next((call for call in later if call.tool == tool and call.worked), None)
    if fixed is None:
        other = next((call for call in later if call.worked), None)
        if other and succeeded and failed.arguments and other.arguments == failed.arguments:
            yield _tip(f"Call {other.tool} instead of {tool}.", tool, "another tool", "api_shortlist", other.tool)
    elif fixed.arguments == failed.arguments:
        between = [
            call for call in later if call.worked and call.tool != tool and later.index(call) < later.index(fixed)
        ]
        if between:
            first = between[-1].tool
            yield _tip(f"Call {first} before {tool}, which fails otherwise.", tool, "order", "", first)
    else:
        yield from _of_arguments(failed, fixed, asked, succeeded)


def _of_arguments(failed: Called, fixed: Called, asked: str, succeeded: bool) -> Iterator[Tip]:
    tool, old, new = failed.tool, _given(failed), _given(fixed)
    changed = [name for name in {**old, **new} if repr(old.get(name)) != repr(new.get(name))]
    blamed = [name for name in changed if is_named_in(name, failed.error)]
    for name in blamed or changed:
        sure = name in blamed or len(changed) == 1
        renamed = next((other for other in changed if other not in old and new[other] == old.get(name)), None)
        if name in old and name in new and (rule := rule_for(name, old[name], new[name])):
            yield rule_tip(tool, name, rule)
        elif name not in new and renamed:
            yield _tip(f"{tool} needs {renamed}= in place of {name}=.", tool, name)
        elif name not in old and sure and not any(new[name] == old[other] for other in old.keys() - new.keys()):
            value = literal(new[name]) if is_constant(name, new[name], asked) else "..."
            yield missing_tip(tool, name, value)
        elif name not in new and name in blamed and succeeded:
            yield _tip(f"{tool} fails with {name}=. Call it without, and do that part in code.", tool, name)
        elif name in old and name in new and sure:
            yield from _of_value(tool, name, old[name], new[name], asked, succeeded)


def _of_value(tool: str, name: str, wrong: Json, right: Json, asked: str, succeeded: bool) -> Iterator[Tip]:
    if type(wrong) is type(right) is int and right < wrong and PAGE_SIZE.search(name):
        yield _tip(f"{tool} refuses a large {name}: write {name}={right} at most.", tool, name)
    elif succeeded and is_constant(name, wrong, "") and is_constant(name, right, asked):
        yield _tip(
            f"{tool} has its own word: for {literal(wrong)} write {name}={literal(right)}.", tool, f"{name}={wrong}"
        )


def _given(call: Called) -> dict[str, Json]:
    return {name: value for name, value in call.arguments.items() if value is not None and NAME.fullmatch(name)}


def is_constant(name: str, value: Json, asked: str) -> bool:
    """Whether a value belongs to the service's vocabulary, and neither to one task nor to one person."""
    if SECRET_NAME.search(name) or PERSONAL.search(name):
        return False
    if isinstance(value, str):
        return bool(KEYWORD.fullmatch(value)) and not re.search(rf"\b{value}\b", asked, re.I)
    return isinstance(value, bool) or (type(value) is int and 0 <= value <= 10 and str(value) not in asked)


def _of_code(failed: Ran, fixed: Ran, calls: Sequence[Called]) -> Iterator[Tip]:
    """Fields of a reply that the mended code reads in another way."""
    old, new = field_uses(failed.code), field_uses(fixed.code)
    missing = re.match(r"KeyError: ['\"](.+?)['\"]", failed.error)
    added = [name for name in new if name not in old and holder_of(name, calls)]
    if missing and missing[1] in old and missing[1] not in new and len(added) == 1:
        changes = [(missing[1], added[0])]
    else:
        changes = [(name, name) for name in old if name in new and old[name] == f'x["{name}"]' != new[name]]
    for before, after in changes:
        if tool := holder_of(after, calls):
            yield field_tip(tool, before, old[before], new[after])


def holder_of(field: str, calls: Sequence[Called]) -> str:
    return next((call.tool for call in reversed(calls) if call.worked and f'"{field}":' in (call.reply or "")), "")


def field_uses(code: str) -> dict[str, str]:
    """Each field that is read, with what is done to it at once, such as `float(x["price"])`."""
    try:
        nodes = list(ast.walk(ast.parse(code)))
    except UNPARSABLE:
        return {}
    uses: dict[str, str] = {}
    for node in nodes:  # outer nodes come first
        if (use := _use(node)) and NAME.fullmatch(use[0]):
            uses.setdefault(*use)
    return uses


def _use(node: ast.AST) -> tuple[str, str] | None:
    match node:
        case ast.Subscript(inner, ast.Constant(str(name))) if NAME.fullmatch(name):
            outer = _use(inner)
            return (outer[0], f'{outer[1]}["{name}"]') if outer else (name, f'x["{name}"]')
        case ast.Call(ast.Attribute(ast.Name(), "get"), [ast.Constant(str(name)), *rest]):
            return name, f'x.get("{name}"{", 0" if rest and ast.unparse(rest[0]) == "0" else ""})'
        case ast.Call(ast.Name(function), [inner]) if function in CONVERSIONS and (use := _use(inner)):
            return use[0], f"{function}({use[1]})"
        case ast.BoolOp(ast.Or(), [inner, ast.Constant(0 | "") as default]) if use := _use(inner):
            return use[0], f"({use[1]} or {literal(default.value)})"
    return None


def is_named_in(name: str, error: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", error, re.I))


def rule_tip(tool: str, name: str, rule: str) -> Tip:
    return _tip(f"{tool} needs {name} {rule}.", tool, name)


def missing_tip(tool: str, name: str, value: str) -> Tip:
    return _tip(f"{tool} fails without {name}: always write {tool}({name}={value}).", tool, name)


def field_tip(tool: str, field: str, wrong: str, right: str) -> Tip:
    return _tip(f"For a record x from {tool}, write {right}, not {wrong}.", tool, f"reply {field}")


def _tip(content: str, tool: str, about: str, stage: str = "code_agent", *others: str) -> Tip:
    rationale = "It failed as first written, and worked after this change."
    return Tip(content, "", rationale, "recovery", stage, (tool, *others), digest([tool, about]))
