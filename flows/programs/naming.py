"""Names for parameters, from how the code uses them, and for flows, from their wording."""

import ast
import builtins
import keyword
import re
import unicodedata
from collections.abc import Collection, Sequence
from itertools import pairwise

from flows.programs.syntax import ancestors, callee, literal, unused_name

RESERVED = frozenset({*keyword.kwlist, *dir(builtins), "result"})
VAGUE = ("value", "new_value", "val", "x", "q", "key", "default", "result")
BY_KIND = {"number": "number", "ordinal": "position", "duration": "minutes", "list": "items", "choice": "option"}
FILLER = re.compile(
    r"an?|the|please|can|could|would|you|me|my|i|we|our|to|of|for|all|any|is|are|that|do|does|need|want"
)
LINKS = ("and", "at", "by", "from", "in", "on", "with", "about", "called")
NAME_WORDS = 6
SAFER = {"id": "record_id", "type": "kind", "from": "source", "in": "place", "reverse": "order", "max": "maximum"}


def name_at(node: ast.AST, parents: dict[ast.AST, ast.AST]) -> str:
    """What the code around a literal calls it; empty if it gives no hint."""
    inner = node
    for outer in ancestors(node, parents):
        if name := _name_in(outer, inner, parents):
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


def parameter_name(kind: str, hints: list[str], taken: set[str]) -> str:
    hints = [SAFER.get(hint, hint) for hint in hints if hint and hint not in VAGUE]
    if kind in ("date", "time") and hints:
        # One literal often holds both a date and a time, or bounds a range.
        stem = re.sub(r"_?(?:date_?time|date|time|at|min|max|from|to)$", "", hints[0]).removeprefix("time")
        hints = [hint for hint in hints if kind in hint.split("_")[-1:]] or [f"{stem}_{kind}".strip("_")]
    return unused_name(next(iter(hints), BY_KIND.get(kind, kind)), taken | RESERVED)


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
    return node.id if isinstance(node, ast.Name) else ""
