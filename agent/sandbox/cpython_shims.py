"""Where Monty differs from CPython without an error, make it agree, or refuse the code.

A shim wraps a piece of the code in a call of something that `prelude/` defines, so every line keeps its number.
"""

import ast
import builtins
import re
from collections import Counter, deque
from collections.abc import Callable, Iterator
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cache, lru_cache
from importlib.resources import files

from agent.sandbox.coverage import with_insertions
from agent.sandbox.iterators import Wrap, around, callee, lazy_iterators

# What `ast.parse` raises. MemoryError is how it says that its own stack is full.
UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
ATTRIBUTES = {
    kind.__name__: " ".join(name for name in dir(kind) if name[0] != "_" or name in ("__iter__", "__len__"))
    for kind in (str, int, float, list, tuple, dict, set, Counter, deque, Decimal, date, datetime, timedelta, re.Match)
}
TAKE_EVERY_ITEM = {"list", "tuple", "set", "dict", "sum", "sorted", "min", "max", "len", "Counter", "join", "extend"}


@cache
def prelude(name: str) -> str:
    return files("agent.sandbox.prelude").joinpath(f"{name}.py").read_text()


@lru_cache(maxsize=1024)
def shimmed(code: str) -> str:
    """Raises one of UNPARSABLE for code that cannot be made to agree, such as the syntax of a newer Python."""
    nodes = list(ast.walk(tree := ast.parse(code)))  # outer ones first
    if any(isinstance(node, ast.FunctionDef) and node.name in ("__bool__", "__len__") for node in nodes):
        raise SyntaxError("the sandbox never calls __bool__ or __len__. Write a method with a plain name")
    lazy = lazy_iterators(tree)
    formatted = {part for node in nodes if isinstance(node, ast.JoinedStr) for part in ast.walk(node)}
    found = {node: wraps for node in nodes if (wraps := [*lazy.get(node, ()), *_wraps(node)])}
    wraps = [wrap for node in found if node not in formatted or _is_placed(node, code) for wrap in found[node]]
    return with_insertions(code, [closing for _, closing in reversed(wraps)] + [opening for opening, _ in wraps])


def what_to_write(error: str) -> str:
    """Advice for an error that CPython would not have raised."""
    missing = re.search(r"(\w+)'(?: object)? has no attribute '(\w+)'$", error)
    if missing and missing[2] in ATTRIBUTES.get(missing[1], "").split():
        return ". The sandbox lacks it, or can only call it: do without it, or call it inside a lambda"
    if error.startswith("SyntaxError: f-string"):
        return ". Inside an f-string's braces, write the other kind of quote, and no backslash"
    return ". Call it in a `for` loop or a list comprehension" if "cannot suspend" in error else ""


def shadowed_builtins(code: str) -> set[str]:
    """At the top level, Monty reads `[id for id in ids]` as the built-in `id`, unless a global has that name."""
    targets = " ".join(re.findall(r"\bfor\b([\w\s,()\[\]*]{1,200}?)\bin\b", code))
    return {name for name in re.findall(r"[a-z]\w*", targets) if hasattr(builtins, name)}


def eager_write(code: str, library: str, writes: Callable[[str], bool]) -> str:
    """Why code may not run: `next` or `any` stop at the first hit, but Monty would have written for every item."""
    source = f"{library}\n{code}"
    writers = set(filter(writes, set(re.findall(r"\w+", source))))
    try:
        nodes = list(ast.walk(ast.parse(source))) if writers and "for" in code else []
    except UNPARSABLE:
        return ""
    functions = [node for node in nodes if isinstance(node, ast.FunctionDef)]
    while callers := {function.name for function in functions if _calls(function, writers)} - writers:
        writers |= callers
    takers = (node for node in nodes if isinstance(node, ast.Call) and callee(node) in TAKE_EVERY_ITEM)
    whole = {given for node in takers for given in node.args}
    for node in nodes:
        if isinstance(node, ast.GeneratorExp) and node not in whole and (called := _calls(node, writers)):
            return f"this generator would call {called} for every item at once. Write a `for` loop, with `break`"
    return ""


def _wraps(node: ast.AST) -> Iterator[Wrap]:
    match node:
        case ast.Import(names):
            yield from (around(node, "", f"; {each.asname or 're'} = _re") for each in names if each.name == "re")
        case ast.ImportFrom("re", names):
            yield from (around(node, "", f"; {each.asname or each.name} = _re.{each.name}") for each in names)
        case ast.Call(ast.Attribute(attr="strptime")):
            yield around(node, "_with_whole_year(", ")")
        case ast.Call(ast.Attribute(attr="fromisoformat"), [text]):
            yield around(text, "_plain_iso(", ")")
        case ast.ExceptHandler(None):
            after = (node.lineno, node.col_offset + len("except"))
            yield (*after, " _catching(BaseException)"), (*after, "")
        case ast.ExceptHandler(ast.expr() as kinds) if re.search("Exception|AttributeError", ast.unparse(kinds)):
            yield around(kinds, "_catching(", ")")


def _is_placed(node: ast.AST, code: str) -> bool:
    """Python 3.11 misplaces some expressions inside f-strings."""
    try:
        return ast.dump(ast.parse(f"({ast.get_source_segment(code, node)})", mode="eval").body) == ast.dump(node)
    except (*UNPARSABLE, IndexError):
        return False


def _calls(tree: ast.AST, names: set[str]) -> str:
    return next((name for name in map(callee, ast.walk(tree)) if name in names), "")
