"""Read a flow's code for what would make it right on its examples and wrong on the next task."""

import ast
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher, get_close_matches
from functools import cached_property
from itertools import combinations, permutations

from agent.runs.trace import Call, is_marked
from agent.values import Json, leaves
from agent.words import stands_in
from flows.language.argument_spans import Placing
from flows.language.parameters import Example, Parameter
from flows.language.words import stem
from flows.programs.conversions import Span, Words
from flows.programs.copied_ids import is_id
from flows.programs.generalize import FIRST_PERSON
from flows.programs.syntax import ancestors, callee, constants, feeding, parents_in, read_names

CONDITION = re.compile(r"\b(?:if|unless|otherwise)\b", re.IGNORECASE)
QUOTED = re.compile(r"(?<!\w)(['\"]).*?\1(?!\w)", re.DOTALL)


@dataclass(frozen=True)
class Witness:
    """An example, with the program and the calls of its solution if it has them."""

    example: Example
    words: Words
    placing: Placing  # where its arguments stand in its task
    program: str = ""
    calls: Sequence[Call] = ()

    def spans(self, parameter: str) -> tuple[Span, ...]:
        return tuple(span for span, name in self.placing if name == parameter)

    @cached_property
    def literals(self) -> set[Json]:
        return {node.value for node in constants(ast.parse(self.program))}

    def holds(self, value: Json) -> bool:
        """As a literal, or as the fixed part of a longer text."""
        texts = (each for each in self.literals if isinstance(each, str))
        return value in self.literals or (isinstance(value, str) and any(value in text for text in texts))

    @cached_property
    def learned(self) -> dict[Json, tuple[bool, bool]]:
        """Values that could only be known from a reply → whether each is an id, and whether a write returned it."""
        counts: Counter[Json] = Counter()
        found: dict[Json, tuple[bool, bool]] = {}
        sent: set[Json] = set()
        for call in {call.key: call for call in self.calls}.values():
            sent |= {value for _, value in leaves(call.arguments)}
            for path, value in leaves(call.reply):
                counts[value] += 1
                if value not in sent and (
                    is_id(path, value) or (isinstance(value, str | float) and len(str(value)) > 3)
                ):
                    found.setdefault(value, (is_id(path, value), call.writes))
        # A value that many records share describes them, as a status does.
        return {value: marks for value, marks in found.items() if marks[0] or counts[value] == 1}


def unused_parameters(function: ast.FunctionDef, tools: Collection[str]) -> list[str]:
    sinks = [node.value for node in ast.walk(function) if isinstance(node, ast.Return) and node.value]
    sinks += [node.test for node in ast.walk(function) if isinstance(node, ast.If | ast.While | ast.Assert)]
    sinks += [node for node in ast.walk(function) if isinstance(node, ast.Call) and callee(node) in tools]
    sinks += [node.iter for node in ast.walk(function) if isinstance(node, ast.For)]
    reaching = feeding(function, set().union(*map(read_names, sinks)))
    declared = [given.arg for given in [*function.args.args, *function.args.kwonlyargs]]
    return [f"The parameter {name} reaches no call, branch or result." for name in declared if name not in reaching]


def example_literals(function: ast.FunctionDef, parameters: Sequence[Parameter], seen: Sequence[Witness]) -> list[str]:
    parents, problems = parents_in(function), []
    recorded = all(witness.program for witness in seen)
    for parameter in (each for each in parameters if not each.choices):
        values = {_folded(value) for each in seen for _, value in leaves(each.example.arguments.get(parameter.name))}
        for node in body_constants(function) if len(values) > 1 else []:
            if _folded(node.value) not in values or node.value in (parameter.default, 0):
                continue
            parent = parents[node]
            arithmetic = not isinstance(node.value, str) and (isinstance(parent, ast.BinOp) or _is_offset(parent))
            # Code that a person wrote may well treat one value specially, but would not send it for all.
            suspect = (
                not all(node.value in each.literals for each in seen) if recorded else isinstance(parent, ast.keyword)
            )
            if suspect and not arithmetic and (recorded or parents[node].arg == parameter.name):  # type: ignore[attr-defined]
                problems.append(f"{node.value!r} belongs to one example. Use the parameter {parameter.name} there.")
    return list(dict.fromkeys(problems))


def copied_values(
    function: ast.FunctionDef, seen: Sequence[Witness], tools: Collection[str]
) -> tuple[list[str], list[Json]]:
    """The problems, and the ids that may stay because every example used them."""
    parents, problems, shared = parents_in(function), [], []
    for node in body_constants(function):
        selects = any(isinstance(outer, ast.Compare) or callee(outer) in tools for outer in ancestors(node, parents))
        if is_marked(node.value):
            problems.append(f"{node.value!r} is the stand-in of a dry run. Take the value from the write's reply.")
        for witness in seen:
            for value, (identifies, written) in _learned_in(node, witness, parents):
                common = len(seen) > 1 and all(each.holds(node.value) for each in seen) and not written
                if common and (selects or (identifies and isinstance(parents[node], ast.Assign))):
                    shared.append(value)
                elif identifies or not selects or len(seen) > 1:
                    problems.append(f"{value!r} was copied from a tool's reply. Compute it from the reply instead.")
    return list(dict.fromkeys(problems)), list(dict.fromkeys(shared))


def author_literals(function: ast.FunctionDef, seen: Sequence[Witness], author: Mapping[str, str]) -> list[str]:
    tasks = [witness.example.task for witness in seen if FIRST_PERSON.search(witness.example.task)]
    texts = [str(node.value) for node in body_constants(function)]
    return [
        f"{author[key]!r} is this flow's author. Use current_user()[{key!r}], so that it means whoever runs it."
        for key in ("email", "name")
        if author.get(key) and any(stands_in(author[key], text) for text in texts)
        if any(not stands_in(author[key], task) for task in tasks)
    ]


def decided_by_eye(function: ast.FunctionDef, seen: Sequence[Witness], tools: Collection[str]) -> list[str]:
    """An agent may read printed data, and then write down only its conclusion."""
    recorded = [witness for witness in seen if witness.program]
    if not recorded:
        return []
    if not read_names(function) & set(tools):
        return ["The code calls no tool: its answer was copied from what the agent read. Compute it from the replies."]
    branches = (ast.If, ast.IfExp, ast.For, ast.While, ast.comprehension, ast.BoolOp, ast.Compare)
    conditional = any(CONDITION.search(QUOTED.sub("", witness.example.task)) for witness in recorded)
    writes = any(call.writes for witness in recorded for call in witness.calls)
    if conditional and writes and not any(isinstance(node, branches) for node in ast.walk(function)):
        return ["The task has a condition, and the code tests none. Test it in the code before writing."]
    return []


def ignored_values(seen: Sequence[Witness]) -> list[str]:
    """Tasks that differ only in a number or a name cannot both be right with the same arguments."""
    for first, second in combinations((witness.example for witness in seen if witness.program), 2):
        left, right = (re.findall(r"\w+", example.task) for example in (first, second))
        stems = ({word.lower().removesuffix("s") for word in words} for words in (left, right))
        differing = set.symmetric_difference(*stems)
        changed = [word for word in left[1:] + right[1:] if word.lower().removesuffix("s") in differing]
        only_values = len(changed) == len(differing) and all(word[0].isupper() or word[0].isdigit() for word in changed)
        if changed and only_values and first.arguments == second.arguments:
            return [f'"{first.task}" and "{second.task}" get the same arguments: the code ignores {changed[-1]}.']
    return []


def ignored_words(function: ast.FunctionDef, seen: Sequence[Witness]) -> list[str]:
    """A model may copy the first program, and so keep a value in whose place another task has a different one."""
    parents, examples = parents_in(function), [witness.example for witness in seen if witness.program]
    given = {word for each in examples for _, value in leaves(each.arguments) for word in _stems(str(value))}
    texts = [node for node in body_constants(function) if isinstance(node.value, str)]
    kept = {_stems(str(node.value)): node.value for node in texts if not is_key(node, parents[node])}
    for first, second in permutations(examples, 2):
        left, right = ([word for word in _stems(each.task) if word not in given] for each in (first, second))
        for change, start, end, other_start, other_end in SequenceMatcher(None, left, right, False).get_opcodes():
            was, now = tuple(left[start:end]), tuple(right[other_start:other_end])
            if change == "replace" and was in kept and now not in kept and not get_close_matches(was[0], right, 1, 0.8):
                return [f'"{second.task}" does not say {kept[was]!r}, and the code uses that for it too.']
    return []


def _stems(text: str) -> tuple[str, ...]:
    return tuple(stem(word) for word in re.findall(r"[^\W_]+", text.casefold()))


def is_key(node: ast.Constant, parent: ast.AST) -> bool:
    keys = getattr(parent, "keys", ())
    return isinstance(parent, ast.Subscript | ast.Slice) or node in keys or callee(parent) == "get"


def _learned_in(
    node: ast.Constant, witness: Witness, parents: dict[ast.AST, ast.AST]
) -> Iterator[tuple[Json, tuple[bool, bool]]]:
    parent = parents[node]
    if is_key(node, parent) or stands_in(node.value, witness.example.task):
        return
    if not isinstance(node.value, str):
        # Small numbers are counts and positions far more often than ids.
        named_id = isinstance(parent, ast.keyword) and is_id((parent.arg or "",), node.value)
        compared_id = isinstance(parent, ast.Compare) and any(is_id((str(key.value),), 1) for key in _keys(parent))
        plausible = named_id or compared_id or not isinstance(node.value, int) or node.value > 1000
        if plausible and node.value in witness.learned:
            yield node.value, witness.learned[node.value]
        return
    for value, marks in witness.learned.items():
        inside = len(str(value)) > 3 and str(value) in node.value and stands_in(value, node.value)
        if (value == node.value or inside) and not stands_in(value, witness.example.task):
            yield value, marks


def _keys(node: ast.AST) -> list[ast.Constant]:
    return [part for part in constants(node) if isinstance(part.value, str)]


def body_constants(function: ast.FunctionDef) -> list[ast.Constant]:
    return constants(ast.Module(function.body, []))


def _is_offset(parent: ast.AST) -> bool:
    return isinstance(parent, ast.keyword) and parent.arg in ("days", "day", "month")


def _folded(value: Json) -> Json:
    return value.casefold() if isinstance(value, str) else value
