"""Names for parameters, from how the code uses them, and for flows, from their wording."""

import ast
import builtins
import keyword
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise

from agent.sandbox.prelude import HELPERS
from agent.tools.tool import Parameter, Tool
from flows.language.grammar import FUNCTION_WORDS
from flows.programs.syntax import ancestors, callee, literal, unused_name

RESERVED = frozenset({*keyword.kwlist, *dir(builtins), *HELPERS, "result"})
VAGUE = ("value", "new_value", "val", "x", "q", "key", "default", "result")
BY_KIND = {"number": "number", "ordinal": "position", "duration": "minutes", "list": "items", "choice": "option"}
FILLER = re.compile(
    r"an?|the|please|can|could|would|you|me|my|i|we|our|to|of|for|all|any|is|are|that|do|does|need|want"
)
LINKS = ("and", "at", "by", "from", "in", "on", "with", "about", "called")
NAME_WORDS = 6
ORDINALS = ("second", "third", "fourth", "fifth")
LABEL = re.compile(r"([A-Za-z]\w*)[\"'`\]]?(?:\s*[=:<>~!]+\s*\[?[\"']?|\s\w{1,8}\s+\(?[\"']|,\s*'|(?<=\w\w)/|>)[%*]?$")
SAFER = {"id": "record_id", "type": "kind", "from": "source", "in": "place", "reverse": "order", "max": "maximum"}


def name_at(node: ast.AST, parents: dict[ast.AST, ast.AST], tools: Mapping[str, Tool]) -> str:
    """What the code around a literal calls it; empty if it gives no hint."""
    inner = node
    for outer in ancestors(node, parents):
        if name := _name_in(outer, inner, parents) or getattr(_argument_in(outer, inner, tools), "name", ""):
            return identifier(name)
        if isinstance(outer, ast.stmt):
            break
        inner = outer
    return ""


def role_at(node: ast.AST, parents: dict[ast.AST, ast.AST]) -> str:
    """What tells a literal from another of the same name: the variable that it helps to set, or that it is new."""
    for outer in ancestors(node, parents):
        match outer:
            case ast.keyword(arg="new_value"):
                return "new"
            case ast.Assign(targets=[ast.Name(id=name)]) if name != "result" and not name.endswith("s"):
                return identifier(name)
    return ""


def argument_at(node: ast.AST, parents: dict[ast.AST, ast.AST], tools: Mapping[str, Tool]) -> Parameter | None:
    """The argument of a tool that a literal is, or is a part of."""
    pairs = pairwise([node, *ancestors(node, parents)])
    return next(filter(None, (_argument_in(outer, inner, tools) for inner, outer in pairs)), None)


def label_in(text: str) -> str:
    """What a query, a path or a document calls the value that follows this part of it."""
    found = LABEL.search(text)
    return identifier(found[1].removesuffix("s") if text.endswith("/") else found[1]) if found else ""


def parameter_name(
    kind: str, hints: list[str], taken: set[str], before: Sequence[str] = (), shared: bool = False
) -> str:
    """`before` has the task's words up to the value. A name that is `shared` with another takes one of them on."""
    return next((name for name in _names(kind, hints, before, shared) if name not in taken | RESERVED), "") or (
        unused_name(kind, taken | RESERVED)
    )


def plain_name(kind: str, hints: list[str], before: Sequence[str]) -> str:
    return next(_names(kind, hints, before, shared=False))


def noun_in(before: Sequence[str]) -> str:
    """The word that a value follows, as in "room 12", unless that is the verb with which the task starts."""
    return before[-1] if len(before) > 1 and before[-1] not in FUNCTION_WORDS and len(before[-1]) > 2 else ""


def _names(kind: str, hints: list[str], before: Sequence[str], shared: bool) -> Iterator[str]:
    hints = [SAFER.get(hint, hint) for hint in hints if hint not in VAGUE and (len(hint) > 1 or hint == "n")]
    if kind in ("date", "time") and hints:
        # One literal often holds both a date and a time, or bounds a range.
        stem = re.sub(r"_?(?:date_?time|date|time|at|min|max|from|to)$", "", hints[0]).removeprefix("time")
        hints = [hint for hint in hints if kind in hint.split("_")[-1:]] or [f"{stem}_{kind}".strip("_")]
    nouns = [noun_in(before)] if noun_in(before) and kind not in ("date", "time", "choice") else []
    names = [*hints, *nouns] or [BY_KIND.get(kind, kind)]
    leads = [word for word in reversed(before[1:][-2:]) if word not in ("a", "an", "the", *names[0].split("_"))]
    yield from [f"{lead}_{names[0]}" for lead in leads[:1] if shared]
    yield from names
    yield from (f"{lead}_{names[0]}" for lead in [*leads, *(ORDINALS if shared else ["given"])])


def flow_name(patterns: Sequence[str], taken: Collection[str]) -> str:
    """From the plainest of the wordings that have all slots."""
    pattern = min(patterns, key=lambda each: (-each.count("{"), len(each)))
    fixed = re.sub(r"\{[^}]*\}|(?<!\w)(['\"]).*?\1(?!\w)|(?<=[\w}])['’]\w+", " ", re.sub(r"n['’]t\b", " not", pattern))
    said = [word for word in identifier(fixed.lower()).split("_") if word and not FILLER.fullmatch(word)]
    # A link whose object was a slot would dangle.
    words = [word for word, after in pairwise([*said, ""]) if word not in LINKS or after not in LINKS][:NAME_WORDS]
    while len(words) > 1 and words[-1] in LINKS:
        words.pop()
    if len(words) == 1:
        words += re.findall(r"\{(\w+)", pattern)[:1]
    name = "_".join(words)[:60]
    return unused_name(name if name[:1].isalpha() else f"flow_{name}".strip("_"), {*taken, *RESERVED})


def identifier(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub(r"^[\d_]+", "", "_".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", plain)).lower())


def _argument_in(outer: ast.AST, inner: ast.AST, tools: Mapping[str, Tool]) -> Parameter | None:
    if not (isinstance(outer, ast.Call) and callee(outer) in tools):
        return None
    parameters = tools[callee(outer)].parameters
    if isinstance(inner, ast.keyword):
        return next((each for each in parameters if each.name == inner.arg), None)
    in_order = zip(outer.args, (each for each in parameters if not each.paging), strict=False)
    return next((parameter for given, parameter in in_order if given is inner), None)


def _name_in(outer: ast.AST, inner: ast.AST, parents: dict[ast.AST, ast.AST]) -> str:
    match outer:
        case ast.Slice():
            return "n"
        case ast.Subscript() if inner is outer.slice:
            return "field" if isinstance(literal(inner), str) else "position"
        case ast.Call() if callee(outer) == "get" and inner in outer.args[:1]:
            return "field"
        case ast.Call() if callee(outer) in ("startswith", "endswith") and inner in outer.args:
            return _field_in(outer.func)
        case ast.keyword(arg=str(name)):
            siblings = getattr(parents[outer], "keywords", [])
            named = [literal(given.value) for given in siblings if given.arg == "field"]
            return named[0] if name in VAGUE and named and isinstance(named[0], str) else name
        case ast.Dict() if inner in outer.values:
            key = outer.keys[outer.values.index(inner)]
            return str(key.value) if isinstance(key, ast.Constant) else ""
        case ast.Compare():
            sides = (_field_in(side) for side in [outer.left, *outer.comparators] if side is not inner)
            field = next(filter(None, sides), "")
            return _sought_by(outer, parents) or field if field == "name" else field
        case ast.For(target=ast.Name(id=name)) if inner is outer.iter and isinstance(inner, ast.List):
            return f"{name}s"
        case ast.Assign(targets=[ast.Name(id=name)]):
            return name if inner is outer.value and not isinstance(inner, ast.Call) else ""
    return ""


def _sought_by(test: ast.AST, parents: dict[ast.AST, ast.AST]) -> str:
    """The name of a record that is looked up by it: `label_name` in `label = next(... if x["name"] == "bug")`."""
    for outer in ancestors(test, parents):
        match outer:
            case ast.Assign(targets=[ast.Name(id=name)]) if name != "result" and len(name) > 2:
                return "" if name.endswith("s") else f"{name}_name"
    return ""


def _field_in(node: ast.AST) -> str:
    for part in ast.walk(node):
        if isinstance(part, ast.Subscript) and isinstance(key := literal(part.slice), str):
            return key
        if isinstance(part, ast.Call) and callee(part) == "get" and part.args:
            return key if isinstance(key := literal(part.args[0]), str) else ""
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""
