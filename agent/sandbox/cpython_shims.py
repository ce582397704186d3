"""Where Monty differs from CPython without an error, make it agree, or refuse the code."""

import ast
import builtins
import re
from collections.abc import Callable, Iterator
from datetime import date, datetime

from agent.sandbox.coverage import Insertion, with_insertions

# What `ast.parse` raises. MemoryError is how it says that its own stack is full.
UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
METHODS = {
    kind.__name__: " ".join(name for name in dir(kind) if name[0] != "_" or name in ("__iter__", "__len__"))
    for kind in (str, list, tuple, dict, set, date, datetime)
}
# Monty evaluates a generator, `zip` and `enumerate` to lists, and its `hasattr` sees no method. Its `re.sub` takes
# the "1_" of r"\1_" for a group's name and leaves r"\n" as it is, and its %Y reads "24" as the year 24.
DEFINITIONS = rf"""
_next, _hasattr = next, hasattr
def next(items, *default):
    return items.pop(0) if isinstance(items, list) and items else _next(iter(items), *default)
def hasattr(value, name):
    return _hasattr(value, name) or name in {METHODS!r}.get(type(value).__name__, "").split()
def _replacement(text):
    import re
    if not isinstance(text, str):
        return text
    escapes = {{r"\n": "\n", r"\r": "\r", r"\t": "\t"}}
    parts = re.findall(r"(?s)\\([1-9][0-9]?)|(\\.|.)", text)
    return "".join(r"\g<" + group + ">" if group else escapes.get(other, other) for group, other in parts)
def _with_whole_year(moment):
    if moment.year < 1000:
        raise ValueError("time data does not match format: %Y needs a year of four digits")
    return moment
"""
TAKE_EVERY_ITEM = {"list", "tuple", "set", "dict", "sum", "sorted", "min", "max", "len", "Counter", "join", "extend"}


def shimmed(code: str) -> str:
    """The code with calls to those definitions where they are needed. Every line keeps its number."""
    if not re.search(r"\.(sub|strptime)\(", code):
        return code
    try:
        return with_insertions(code, [each for node in ast.walk(ast.parse(code)) for each in _insertions(node, code)])
    except UNPARSABLE:
        return code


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
    takers = (node for node in nodes if isinstance(node, ast.Call) and _callee(node) in TAKE_EVERY_ITEM)
    whole = {given for node in takers for given in node.args}
    for node in nodes:
        if isinstance(node, ast.GeneratorExp) and node not in whole and (called := _calls(node, writers)):
            return f"this generator would call {called} for every item at once. Write a `for` loop, with `break`"
    return ""


def _insertions(node: ast.AST, code: str) -> Iterator[Insertion]:
    if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)):
        return
    if node.func.attr == "strptime":
        yield from _wrapped(node, "_with_whole_year", code)
    elif node.func.attr == "sub":
        named = [given.value for given in node.keywords if given.arg == "repl"]
        of_module = isinstance(node.func.value, ast.Name) and node.func.value.id == "re"
        for replacement in named or node.args[of_module:][:1]:
            yield from _wrapped(replacement, "_replacement", code)


def _wrapped(node: ast.expr, function: str, code: str) -> list[Insertion]:
    try:  # Python 3.11 misplaces some expressions inside f-strings
        placed = ast.dump(ast.parse(f"({ast.get_source_segment(code, node)})", mode="eval").body) == ast.dump(node)
    except (*UNPARSABLE, IndexError):
        return []
    end = (node.end_lineno or 0, node.end_col_offset or 0, ")")
    return [(node.lineno, node.col_offset, f"{function}("), end] if placed else []


def _callee(node: ast.AST) -> str:
    return getattr(node.func, "id", getattr(node.func, "attr", "")) if isinstance(node, ast.Call) else ""


def _calls(tree: ast.AST, names: set[str]) -> str:
    return next((name for name in map(_callee, ast.walk(tree)) if name in names), "")
