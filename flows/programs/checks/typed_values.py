"""The values that the agent typed into a program, and what each is used for."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass

from agent.tools.tool import Parameter, Tool
from agent.values import Json
from flows.programs.conversions import Words
from flows.programs.copied_ids import is_id
from flows.programs.dates.places import prescribed
from flows.programs.naming import argument_at
from flows.programs.syntax import callee, constants, parents_in

COLLECTIONS = ast.List | ast.Tuple | ast.Set | ast.Dict
EQUALITY = ast.Eq | ast.NotEq | ast.In | ast.NotIn


@dataclass(frozen=True)
class Typed:
    value: Json
    users: tuple[ast.AST, ...]  # what holds it, and what holds each use of a variable that it is assigned to
    argument: Parameter | None  # of a tool, if it goes straight into one

    @property
    def is_listed(self) -> bool:
        return any(isinstance(user, COLLECTIONS) for user in self.users)

    @property
    def is_compared(self) -> bool:
        return any(isinstance(user, ast.Compare) and isinstance(user.ops[0], EQUALITY) for user in self.users)

    @property
    def selects(self) -> bool:
        """Whether it may stand for a record. A number may as well be a count, a bound or a factor."""
        if self.argument:
            return self.argument.identifies or is_id((self.argument.name,), self.value) or self.is_listed
        return self.is_listed or self.is_compared

    @property
    def is_prescribed(self) -> bool:
        """Whether a tool's description names it, so that the agent could know it without any data."""
        return self.argument is not None and self.value in prescribed(self.argument.schema)


def typed_values(program: str, tools: Mapping[str, Tool]) -> list[Typed]:
    """Without the names of fields, positions, and the numbers that arithmetic always needs."""
    tree, found = ast.parse(program), []
    parents = parents_in(tree)
    for node in constants(tree):
        places: list[ast.AST] = [node]
        match parent := parents[node]:
            case ast.Subscript():
                continue
            case ast.Call(args=[first, *_]) if callee(parent) == "round" or (callee(parent), first) == ("get", node):
                continue
            case ast.Assign(targets=[ast.Name(name)]):
                places += [each for each in ast.walk(tree) if isinstance(each, ast.Name) and each.id == name]
        users = tuple(parents[place] for place in places)
        direct = (place for place in places if not isinstance(parents[place], ast.BinOp | ast.Slice))
        argument = next(filter(None, (argument_at(place, parents, tools) for place in direct)), None)
        typed = Typed(node.value, users, argument)
        counts = any(isinstance(user, ast.Compare) and callee(user.left) == "len" for user in users)
        if str(node.value).strip() and node.value != 0 and (node.value != 1 or (typed.selects and not counts)):
            found.append(typed)
    return found


def is_said(value: Json, words: Words) -> bool:
    """In any form: "five", "5k" and "issues" say 5, 5000 and "issue"."""
    if any(value == meant for kind in ("number", "date") for _, meant in words.read(kind)):
        return True
    return bool(words.find(text := str(value).strip()) or (not re.search(r"\d", text) and words.find(f"{text}s")))
