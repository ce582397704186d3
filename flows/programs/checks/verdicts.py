"""Find code that holds the agent's verdicts on records that it has looked at. Tomorrow's records would get the same."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from agent.runs.trace import Trace
from agent.tools.tool import MODEL_TOOLS, Tool
from agent.values import Json, leaves
from agent.words import stands_in, stems
from flows.programs.checks.typed_values import Typed, is_said, typed_values
from flows.programs.conversions import Words
from flows.programs.copied_ids import is_id
from flows.programs.syntax import callee, literal

Record = dict[str, Json]
PROSE_WORDS = 4


def verdicts_in(program: str, trace: Trace, words: Words, tools: Mapping[str, Tool]) -> list[Json]:
    """The literals of a run's program that came from what its earlier blocks showed, and not from its task."""
    looks = [block for block in trace.blocks[:-1] if block.calls and (block.output or not block.error)]
    replies = [call.reply for block in looks for call in block.calls if not (call.writes or call.error)]
    if not replies:
        return []
    blind = trace.blocks[0].code  # written before anything was seen
    typed = [each for each in typed_values(program, tools) if not _is_for_the_model(each, tools)]
    unsaid = [each for each in typed if not (is_said(each.value, words) or _is_in_code(each.value, blind))]
    lists = [records for reply in replies for records in _lists_in(reply)]
    found = [value for records in lists for value in _picked(unsaid, records, words)]
    found += _read_off(unsaid, replies, words) + _by_position(ast.parse(program), lists, words, tools)
    return list(dict.fromkeys(found or _one_of_several(typed, words, program)))


def _is_for_the_model(typed: Typed, tools: Mapping[str, Tool]) -> bool:
    asking = (each for name in MODEL_TOOLS if name in tools for each in tools[name].parameters)
    return any(typed.argument is each and each.name in ("question", "choices") for each in asking)


def _is_in_code(value: Json, code: str) -> bool:
    return isinstance(value, str) and (repr(value) in code or f'"{value}"' in code)


def _lists_in(reply: Json) -> Iterator[list[Record]]:
    for value in [reply, *(reply.values() if isinstance(reply, dict) else ())]:
        if isinstance(value, list) and len(value) > 1:
            yield [item if isinstance(item, dict) else {"id": item} for item in value]


def _picked(unsaid: Sequence[Typed], records: Sequence[Record], words: Words) -> list[Json]:
    """Records that the code names and the task does not."""
    counts = Counter(pair for record in records for pair in record.items() if isinstance(pair[1], str | int))
    picks: dict[int, Typed] = {}
    for typed in (each for each in unsaid if each.selects and not each.is_prescribed):
        fields = [field for field, value in counts if value == typed.value and counts[field, value] == 1]
        naming = [field for field in fields if is_id((field,), typed.value) or isinstance(typed.value, str)]
        holders = [at for at, record in enumerate(records) if any(record.get(f) == typed.value for f in naming)]
        if holders and not any(_is_named(records[at], counts, words) for at in holders):
            picks.setdefault(holders[0], typed)
    # One id may be meant to stay, such as that of a default board. Where verifying sees it, the user is asked.
    is_seen = all(
        any(isinstance(user, ast.keyword | ast.Compare) for user in each.users[:1]) or len(str(each.value)) > 3
        for each in picks.values()
    )
    is_table = any(isinstance(user, ast.Dict) for each in picks.values() for user in each.users)
    return [] if len(picks) == 1 and is_seen and not is_table else [each.value for each in picks.values()]


def _is_named(record: Record, counts: Counter[tuple[str, Json]], words: Words) -> bool:
    return any(
        isinstance(value, str) and counts[field, value] == 1 and is_said(value, words)
        for field, value in record.items()
    )


def _read_off(unsaid: Sequence[Typed], replies: Sequence[Json], words: Words) -> list[Json]:
    """Prose that retells the records' texts, and keywords that were taken from them to sort them by."""
    values = Counter(value for _, value in leaves(list(replies)) if isinstance(value, str))
    texts = " ".join(value for value, count in values.items() if count == 1 and " " in value)
    fields = " ".join({str(step) for path, _ in leaves(list(replies)) for step in path})
    theirs = stems(texts) - stems(words.task) - stems(fields)
    strings = [each for each in unsaid if isinstance(each.value, str) and each.value not in values]
    prose = [
        each.value for each in strings if len(each.value.split()) >= PROSE_WORDS and len(stems(each.value) & theirs) > 1
    ]
    keywords = {
        each.value: None for each in strings if each.selects and not each.argument and stems(each.value) & theirs
    }
    found = [word for word in keywords if stands_in(word, texts)]
    return prose + (found if len(found) > 1 else [])


def _by_position(
    tree: ast.Module, lists: Sequence[list[Record]], words: Words, tools: Mapping[str, Tool]
) -> list[Json]:
    """A list with one verdict for each record, or records that are taken by their places in a reply."""
    assigned = {
        node.targets[0].id: node.value
        for node in ast.walk(tree)
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
    }

    def meant(node: ast.expr) -> ast.expr:
        return assigned.get(node.id, node) if isinstance(node, ast.Name) else node

    found: list[Json] = []
    for node in ast.walk(tree):
        match node:
            case ast.Call(args=columns) if callee(node) == "zip":
                written = (literal(meant(column)) for column in columns)
                found += [
                    each
                    for column in written
                    if isinstance(column, list) and len(column) in map(len, lists)
                    for each in column
                ]
            case ast.Subscript(value=whole, slice=ast.Constant(int(at))) if (
                at and lists and callee(meant(whole)) in tools
            ):
                ordinals = [value for _, value in words.read("number")]
                found += [] if at + 1 in ordinals or re.search(r"\d(st|nd|rd|th)\b|second|third", words.task) else [at]
    return found


def _one_of_several(typed: Sequence[Typed], words: Words, program: str) -> list[Json]:
    """The task leaves a choice, as in "label it bug or question", and the code knows only one side."""
    sent = {str(each.value).casefold() for each in typed if each.argument and not each.is_compared}
    for either in words.matches(re.compile(r"([^\W\d]+),? or (?:as |an? )*([^\W\d]+)")):
        for chosen, other in (either.groups(), either.groups()[::-1]):
            if chosen.casefold() in sent and not stands_in(other, program):
                return [chosen]
    return []
