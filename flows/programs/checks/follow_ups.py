"""Tell from where a program's values came whether it builds on an earlier message."""

import ast
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from agent.tools.tool import Tool
from agent.values import Json, leaves
from agent.words import stands_in, stems
from flows.programs.checks.typed_values import Typed, is_said, typed_values
from flows.programs.conversions import Words
from flows.programs.syntax import read_names

LARGEST_COUNT = 31  # up to this, a number in the code is more often a count or a day than a value from the data


@dataclass(frozen=True)
class Message:
    """A message of a conversation, with the program and the result of its answer."""

    words: Words
    program: str
    result: Json = None


def inherited_values(later: Message, earlier: Message, tools: Mapping[str, Tool]) -> list[Json]:
    """What a program holds that its own message does not say, and that an earlier one said or was answered with."""
    shown = Counter(value for _, value in leaves(earlier.result))
    unsaid = _unsaid(later, tools)
    found = [each.value for each in unsaid if is_said(each.value, earlier.words) or _was_shown(each, shown)]
    used = [each.value for each in typed_values(earlier.program, tools) if is_said(each.value, earlier.words)]
    parts = [value for value in used if len(str(value)) > 2 and not is_said(value, later.words)]
    found += [part for part in parts if any(stands_in(part, str(each.value)) for each in unsaid)]
    return list(dict.fromkeys(found))


def builds_on(later: Message, earlier: Message, tools: Mapping[str, Tool]) -> bool:
    """Also where it only repeats a value of the earlier code, or works on records that only that message names."""
    before = {each.value for each in typed_values(earlier.program, tools) if not each.is_prescribed}
    repeats = any(each.value in before and not _is_label(each) for each in _unsaid(later, tools))
    called = [tools[name] for name in read_names(ast.parse(later.program)) & tools.keys() if tools[name].server]
    subjects = {stem for tool in called for stem in stems(tool.name.removeprefix(tool.server))}
    same_subject = not subjects & stems(later.words.task) and bool(subjects & stems(earlier.words.task))
    return repeats or same_subject or bool(inherited_values(later, earlier, tools))


def _unsaid(message: Message, tools: Mapping[str, Tool]) -> list[Typed]:
    typed = typed_values(message.program, tools)
    return [each for each in typed if not is_said(each.value, message.words) and not _is_heading(each)]


def _is_heading(typed: Typed) -> bool:
    keys = [key for user in typed.users if isinstance(user, ast.Dict) for key in user.keys]
    return str(typed.value).isidentifier() and any(getattr(key, "value", None) == typed.value for key in keys)


def _is_label(typed: Typed) -> bool:
    """Punctuation, and texts that only go into the answer."""
    is_text = isinstance(typed.value, str)
    return is_text and not (re.search(r"\w", typed.value) and (typed.argument or typed.selects))


def _was_shown(typed: Typed, shown: Counter[Json]) -> bool:
    value, is_the_answer = typed.value, shown.total() <= 2
    if isinstance(value, str):  # one that many records share describes them, as a status does
        whole = shown[value] == 1 and (is_the_answer or not typed.is_prescribed)
        named = (
            each for each, count in shown.items() if count == 1 and len(str(each)) > 3 and each not in (None, True)
        )
        return whole or (" " in value and any(str(each) in value and stands_in(each, value) for each in named))
    numbers = [each for each in shown if type(each) in (int, float)]
    if typed.selects or is_the_answer or isinstance(value, float):
        return any(value in (round(each, digits) for digits in (0, 1, 2, 9)) for each in numbers)
    return value > LARGEST_COUNT and value % 10 != 0 and value in numbers
