"""What code does to its data, in a few plain phrases: what it keeps, sorts, picks and adds up."""

import ast
from collections import Counter
from collections.abc import Iterator, Mapping

from agent.values import Json, shorten
from flows.programs.syntax import bound_names, callee, literal

COMPARISONS = {
    ast.Eq: "is",
    ast.NotEq: "is not",
    ast.Is: "is",
    ast.IsNot: "is not",
    ast.In: "is in",
    ast.NotIn: "is not in",
    ast.Gt: "is over",
    ast.GtE: "is at least",
    ast.Lt: "is under",
    ast.LtE: "is at most",
}
TOTALS = {"sum": "added up", "mean": "averaged", "fmean": "averaged", "median": "took the median of"}
TOTALS |= {"max": "took the highest", "min": "took the lowest", "Counter": "counted by"}
UNCHANGING = ("lower", "casefold", "upper", "strip", "str", "int", "float", "list", "set", "isoformat")
LONGEST_PHRASE = 120


def phrases_for(code: str, arguments: Mapping[str, Json]) -> list[str]:
    """In the order in which they happen. `arguments` are those of a flow."""
    tree = ast.parse(code)
    once = {name for name, count in Counter(bound_names(tree)).items() if count == 1}
    values = {name: ast.parse(repr(value), mode="eval").body for name, value in arguments.items()}
    for node in ast.walk(tree):
        match node:
            case ast.Assign([ast.Name(name)], value) if name in once and not _goes_over_records(value):
                values[name] = value
    return list(dict.fromkeys(shorten(phrase, LONGEST_PHRASE) for phrase in _Teller(values).phrases(tree)))


def _goes_over_records(node: ast.expr) -> bool:
    return any(isinstance(part, ast.comprehension) or "_" in callee(part) for part in ast.walk(node))


class _Teller:
    def __init__(self, values: dict[str, ast.expr]) -> None:
        self.values = values

    def phrases(self, node: ast.AST) -> Iterator[str]:
        if callee(node) == "print" or isinstance(node, ast.Lambda):
            return
        if isinstance(node, ast.If):
            skips = isinstance(node.body[0], ast.Continue)
            yield f"{'skipped those where' if skips else 'checked whether'} {self._words(node.test)}"
        for child in ast.iter_child_nodes(node):
            if child is not getattr(node, "test", None):
                yield from self.phrases(child)
        if phrase := self._phrase(node):
            yield phrase

    def _phrase(self, node: ast.AST) -> str:
        match node:
            case ast.comprehension(ifs=[_, *_] as tests):
                return f"kept those where {' and '.join(map(self._words, tests))}"
            case ast.Call(args=[ast.Lambda(body=test), _]) if callee(node) == "filter":
                return f"kept those where {self._words(test)}"
            case ast.Call() if callee(node) in ("sorted", "sort"):
                return self._sorting({given.arg: given.value for given in node.keywords})
            case ast.Call(func=ast.Name("len"), args=[_]):
                return "counted them"
            case ast.Call(args=[subject], keywords=options) if callee(node) in TOTALS:
                key = next((given.value for given in options if given.arg == "key"), getattr(subject, "elt", subject))
                return "counted them" if literal(key) == 1 else f"{TOTALS[callee(node)]} {self._words(key)}"
            case ast.Subscript(ast.Name() | ast.Call() | ast.ListComp(), ast.Slice(None, ast.expr() as count)):
                return f"took the first {self._words(count)}"
            case ast.Subscript(ast.Name() | ast.Call(), ast.Slice(ast.UnaryOp(ast.USub(), count), None)):
                return f"took the last {self._words(count)}"
            case ast.Subscript(ast.Call() | ast.ListComp(), at) if literal(at) in (0, -1):
                return "took the last" if literal(at) else "took the first"
        return ""

    def _sorting(self, options: Mapping[str | None, ast.expr]) -> str:
        key, order = options.get("key"), self._words(options.get("reverse", ast.Constant(False)))
        key = key.body if isinstance(key, ast.Lambda) else key
        negated = isinstance(key, ast.UnaryOp) and isinstance(key.op, ast.USub)
        by = f" by {self._words(key.operand if isinstance(key, ast.UnaryOp) and negated else key)}" if key else ""
        if order not in ("True", "False"):
            return f"sorted{by}, in reverse if {order}"
        return f"sorted{by}, {'highest' if (order == 'True') != negated else 'lowest'} first"

    def _words(self, node: ast.AST) -> str:
        match node:
            case ast.Name(name) if name in self.values:
                return _Teller({key: value for key, value in self.values.items() if key != name})._words(
                    self.values[name]
                )
            case ast.Constant(str(text)):
                return f"“{text}”"
            case ast.Subscript(whole, ast.Constant(str(field))) | ast.Call(
                ast.Attribute(whole, "get"), [ast.Constant(str(field)), *_]
            ):
                return field if isinstance(whole, ast.Name) else f"{self._words(whole)} {field}"
            case ast.Call(ast.Attribute(subject, name), []) | ast.Call(ast.Name(name), [subject]) if name in UNCHANGING:
                return self._words(subject)
            case ast.Call(func=ast.Attribute(attr="today" | "now" as name)):
                return name
            case ast.Call(keywords=[ast.keyword(unit, amount)]) if callee(node) == "timedelta":
                return f"{self._words(amount)} {unit}"
            case ast.Call(ast.Name("len"), [subject]):
                return f"the number of {self._words(subject)}"
            case ast.BinOp(left, ast.Add() | ast.Sub() as sign, right):
                return f"{self._words(left)} {'plus' if isinstance(sign, ast.Add) else 'minus'} {self._words(right)}"
            case ast.Compare(left, [operator], [right]):
                return f"{self._words(left)} {COMPARISONS[type(operator)]} {self._words(right)}"
            case (
                ast.BoolOp(ast.Or(), [subject, ast.Constant() | ast.List([]) | ast.Dict([])]) | ast.Lambda(body=subject)
            ):
                return self._words(subject)
            case ast.BoolOp(operator, parts):
                return f" {type(operator).__name__.lower()} ".join(map(self._words, parts))
            case ast.UnaryOp(ast.Not(), subject):
                return f"not {self._words(subject)}"
            case ast.Tuple(parts) | ast.List(parts) | ast.Set(parts):
                return ", ".join(map(self._words, parts))
        return ast.unparse(node)
