"""A flow's code is one typed function. Build one, and read one."""

import ast
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from agent.values import Json, digest
from flows.language.parameters import TYPES, Parameter
from flows.programs.conversions import DATES, Words
from flows.programs.naming import identifier, parameter_name, plain_name
from flows.programs.slots import Slot, Slots
from flows.programs.syntax import bound_names, expression, free_names, read_names, rename, unused_name

MAX_CODE_CHARACTERS = 100_000
UNNAMED = "flow"


class InvalidFunction(Exception):
    """The message says what a flow's code has to look like."""


@dataclass(frozen=True)
class Draft:
    """A function that is not verified yet, and the arguments that it takes for each example."""

    code: str
    arguments: list[dict[str, Json]]
    fixed: tuple[str, ...] = ()  # dates and ids that are meant to stay as they are
    peek: str = ""  # a function with the same parameters, which gives the values that took the place of literals


def build_function(
    body: ast.Module, ties: Slots, hints: Mapping[str, list[str]], results: list[Json], watched: Mapping[str, str]
) -> Draft:
    """`watched` has the code of the values to peek at, by their labels."""
    slots, names = ties.slots, _name_slots(body, ties, hints)
    peek = expression("{" + ", ".join(f"{label!r}: {code}" for label, code in watched.items()) + "}")
    taken = read_names(body) | set(bound_names(body)) | set(names.values())
    imports = ["from typing import Literal\n\n"] if any(slot.kind == "choice" for slot in slots) else []
    if DATES in taken:
        alias = unused_name("dt", taken)
        body.body.insert(0, ast.parse(f"import datetime as {alias}").body[0])
        rename(body, {DATES: alias})
    rename(body, names)
    rename(peek, names)

    named = list(zip(names.values(), slots, strict=True))
    in_task_order = sorted(named, key=lambda pair: (pair[1].default is not None, pair[1].spans[-1][pair[1].twin :][:1]))
    signature = ", ".join(_declaration(name, slot, ast.unparse(body)) for name, slot in in_task_order)
    function = ast.parse(f"def {UNNAMED}({signature}) -> {_result_type(results)}: pass").body[0]
    assert isinstance(function, ast.FunctionDef)
    function.body = _returning(body.body)
    arguments = [{name: slot.arguments[index] for name, slot in in_task_order} for index in range(len(results))]
    peeking = f"import datetime as {DATES}\ndef peek({', '.join(names.values())}):\n    return {ast.unparse(peek)}\n"
    return Draft("".join(imports) + source_of(ast.fix_missing_locations(function)), arguments, peek=peeking)


def read_function(code: str) -> ast.FunctionDef:
    if len(code) > MAX_CODE_CHARACTERS:
        raise InvalidFunction(f"A flow's code may have at most {MAX_CODE_CHARACTERS:,} characters.")
    try:
        body = ast.parse(code).body
    except SyntaxError as error:
        raise InvalidFunction(f"The code has a syntax error on line {error.lineno}: {error.msg}.") from None
    except (ValueError, RecursionError, MemoryError):
        raise InvalidFunction("The code cannot be read as Python.") from None
    definitions = [node for node in body if not isinstance(node, ast.Import | ast.ImportFrom)]
    if len(definitions) != 1 or not isinstance(definitions[0], ast.FunctionDef):
        raise InvalidFunction("A flow's code is one function, with nothing around it but imports.")
    return definitions[0]


def parameters_of(function: ast.FunctionDef) -> list[Parameter]:
    given = function.args
    if given.vararg or given.kwarg or given.posonlyargs:
        raise InvalidFunction("A flow takes named parameters only: no *args, **kwargs or /.")
    defaults = [*[None] * (len(given.args) - len(given.defaults)), *given.defaults, *given.kw_defaults]
    return [_parameter(*pair) for pair in zip([*given.args, *given.kwonlyargs], defaults, strict=True)]


def renamed(draft: Draft, name: str, parameters: Mapping[str, str] | None = None) -> Draft:
    """The same function under another name, and with other names for parameters where those are free."""
    tree, function = ast.parse(draft.code), read_function(draft.code)
    taken = (read_names(tree) | set(bound_names(tree))) - set(parameters or ())
    names = {old: new for old, new in (parameters or {}).items() if new not in taken}
    rename(tree, names)
    next(node for node in tree.body if isinstance(node, ast.FunctionDef)).name = name
    code = draft.code if function.name == name and not names else source_of(tree)
    arguments = [{names.get(key, key): value for key, value in given.items()} for given in draft.arguments]
    rename(peek := ast.parse(draft.peek), names)
    return replace(draft, code=code, arguments=arguments, peek=ast.unparse(peek))


def named_as(code: str, name: str) -> str:
    """The code with another name for its function, and with its comments and lines as they are."""
    function, lines = read_function(code), code.split("\n")
    start = function.lineno - 1
    rest = re.sub(rf"(?<=def)([\s\\]+){function.name}\b", rf"\g<1>{name}", "\n".join(lines[start:]), count=1)
    return "\n".join([*lines[:start], rest])


def calling(code: str, names: Mapping[str, str]) -> str:
    """The same, with other names for the functions that it calls."""
    tree, lines = ast.parse(code), [line.encode() for line in code.split("\n")]  # columns count bytes
    called = free_names(tree) & names.keys()
    found = [node for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id in called]
    for node in sorted(found, key=lambda node: -node.col_offset):
        line = lines[node.lineno - 1]
        lines[node.lineno - 1] = line[: node.col_offset] + names[node.id].encode() + line[node.end_col_offset :]
    return b"\n".join(lines).decode()


def source_of(tree: ast.AST) -> str:
    """Like `ast.unparse`, which writes `n: int=1`, but with that default spaced as people write it."""
    lines = [line.encode() for line in ast.unparse(tree).split("\n")]  # columns count bytes
    for function in (node for node in ast.parse(b"\n".join(lines)).body if isinstance(node, ast.FunctionDef)):
        for default in filter(None, reversed([*function.args.defaults, *function.args.kw_defaults])):
            line, column = lines[default.lineno - 1], default.col_offset
            if line[column - 1 : column] == b"=":
                lines[default.lineno - 1] = line[: column - 1] + b" = " + line[column:]
    return b"\n".join(lines).decode() + "\n"


def fingerprint(code: str) -> str:
    """Equal for functions that differ only in their names, defaults and result type."""
    function = read_function(code)
    function.name, function.returns, function.args.defaults = UNNAMED, None, []
    rename(function, {name: f"_{index}" for index, name in enumerate(dict.fromkeys(bound_names(function)))})
    return digest(ast.unparse(function))


def call_of(name: str, arguments: Mapping[str, Json]) -> str:
    return f"{name}({', '.join(f'{key}={value!r}' for key, value in arguments.items())})"


def _name_slots(body: ast.Module, ties: Slots, hints: Mapping[str, list[str]]) -> dict[str, str]:
    """Name each placeholder. A variable that does nothing but hold one becomes the parameter itself."""
    counts, names = Counter(bound_names(body)), {}
    for node in list(body.body):
        match node:
            case ast.Assign(targets=[ast.Name(id=variable)], value=ast.Name(id=held)):
                if held in hints and held not in names and counts[variable] == 1 and _says_something(variable):
                    names[held] = variable
                    body.body.remove(node)
    taken = set(counts) | free_names(body)
    slots = {ties.placeholder(slot): slot for slot in ties.slots}
    before = {held: words_before(slot, ties.tasks[-1]) for held, slot in slots.items()}
    plain = Counter(plain_name(slot.kind, hints.get(held, []), before[held]) for held, slot in slots.items())
    for held in sorted(slots.keys() - names.keys(), key=lambda each: (slots[each].spans[-1], each)):
        kind, own = slots[held].kind, hints.get(held, [])
        shared = plain[plain_name(kind, own, before[held])] > 1
        names[held] = parameter_name(kind, own, taken | set(names.values()), before[held], shared)
    return {held: names[held] for held in slots}


def _says_something(variable: str) -> bool:
    return variable != "result" and (len(variable) > 1 or variable == "n")


def words_before(slot: Slot, words: Words) -> list[str]:
    """Nothing where the value stands twice, since either place may be another's."""
    if len(slot.spans[-1]) != 1:
        return []
    said = re.findall(r"[^\W_]+", words.task[: slot.spans[-1][0][0]])
    return [(word.islower() and identifier(word)) or "the" for word in said if len(word) > 1]


def _declaration(name: str, slot: Slot, code: str) -> str:
    if slot.kind == "choice":
        return f"{name}: Literal[{', '.join(map(repr, dict.fromkeys(slot.arguments)))}]"
    items = [item for value in slot.arguments for item in (value if isinstance(value, list) else [value])]
    scalar = next(kind.__name__ for kind in (str, float, int) if any(isinstance(item, kind) for item in items))
    scalar = "float" if f"round({name} * 100)" in code else scalar  # whole dollars say nothing of the next price
    declared = f"{name}: list[{scalar}]" if slot.kind == "list" else f"{name}: {scalar}"
    return declared if slot.default is None else f"{declared} = {slot.default!r}"


def _result_type(results: Sequence[Json]) -> str:
    kinds = {type(result) for result in results}
    if kinds <= {int, float} and float in kinds:
        return "float"
    return kinds.pop().__name__ if len(kinds) == 1 and type(None) not in kinds else "object"


def _returning(body: list[ast.stmt]) -> list[ast.stmt]:
    for node in ast.walk(ast.Module(body, [])):
        if isinstance(node, ast.Global):  # the program's globals have become the function's variables
            node.__class__ = ast.Nonlocal  # type: ignore[assignment]
    match body[-1:]:
        case [ast.Assign(targets=[ast.Name(id="result")], value=value)]:
            return [*body[:-1], ast.Return(value)]
    return [*body, ast.Return(ast.Name("result", ast.Load()))]


def _parameter(declared: ast.arg, default: ast.expr | None) -> Parameter:
    name, annotation, choices = declared.arg, declared.annotation, tuple[Json, ...]()
    kind = ast.unparse(annotation).removesuffix(" | None") if annotation else ""
    try:
        if kind.startswith(("Literal[", "typing.Literal[")):
            choices = tuple(ast.literal_eval(kind[kind.index("[") :]))
            kind = type(choices[0]).__name__
        value = ast.literal_eval(default) if default else None
    except (ValueError, SyntaxError, IndexError):
        raise InvalidFunction(f"The choices and the default of {name} have to be plain values.") from None
    kind = "list[str]" if kind == "list" else kind
    if kind not in TYPES:
        raise InvalidFunction(f"The parameter {name} needs one of these types: {', '.join(TYPES)} or Literal[...].")
    return Parameter(name, kind, default is None, value, choices)
