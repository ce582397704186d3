"""Work out, by program, what would have mended an error that the agent never got past.

An error's text only chooses among our own rules, and may supply a short prefix or keyword. Such a tip is untried, so
it is one to retire if its uses fail.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches

from agent.values import Json
from memory.learning.changes import ISO_DAY, date_rule, literal, rule_for
from memory.learning.events import Called, Event, Ran, Said, calls_in
from memory.learning.fixes import (
    NAME,
    field_tip,
    field_uses,
    holder_of,
    is_constant,
    is_named_in,
    missing_tip,
    rule_tip,
)
from memory.learning.tip import Tip

UNTRIED = "The error, or the data, showed what was wanted. The run did not get to try it."
QUOTED = re.compile(r"""["'`]([\w#:/+-]{1,20})\\?["'`]""")
REQUIRED = re.compile(r"""(\w+)\W{0,3} is (?:required|missing)|missing (?:required )?\w*:? \W{0,2}(\w+)""", re.I)
DATE_FORM = re.compile(r"\b(?:YYYY|MM|DD)(?:[-/.]?(?:YYYY|MM|DD)){2}\b", re.I)
MIXES_TEXT_AND_NUMBER = re.compile(r"TypeError(?=.*\bstr\b)(?=.*\b(int|float|number)\b)")


def diagnoses_in(events: Sequence[Event]) -> list[Tip]:
    calls, blocks = calls_in(events), [event for event in events if isinstance(event, Ran)]
    asked = " ".join(event.text for event in events if isinstance(event, Said) and event.role == "user")
    tips = [tip for call in calls if call.error and not call.outage for tip in _of_call(call, asked)]
    tips += [tip for block in blocks if block.error for tip in _of_code(block, calls)]
    return [replace(tip, rationale=UNTRIED) for tip in tips]


def _of_call(call: Called, asked: str) -> Iterator[Tip]:
    error = call.error[:1000]
    blamed = [name for name in call.arguments if NAME.fullmatch(name) and is_named_in(name, error)]
    for name in blamed if len(blamed) == 1 else ():
        value = call.arguments[name]
        if ISO_DAY.fullmatch(str(value)) and (form := DATE_FORM.search(error)) and form[0].upper() != "YYYY-MM-DD":
            yield rule_tip(call.tool, name, date_rule(name, form[0].upper()))
        elif rule := next(filter(None, (rule_for(name, *pair) for pair in _wanted(value, error))), ""):
            yield rule_tip(call.tool, name, rule)
    if (found := REQUIRED.search(error)) and call.arguments.get(name := found[1] or found[2]) is None:
        words = [word for word in dict.fromkeys(QUOTED.findall(error[found.end() :])) if word != name]
        if NAME.fullmatch(name) and len(words) == 1 and is_constant(name, words[0], asked):
            yield missing_tip(call.tool, name, literal(words[0]))


def _wanted(value: Json, error: str) -> Iterator[tuple[Json, Json]]:
    """The value as it was, and as the error suggests."""
    text = str(value)
    if case := re.search(r"\b(upper|lower)[ -]?case", error, re.I):
        yield value, text.upper() if case[1].lower() == "upper" else text.lower()
    for example in QUOTED.findall(error) if text.isdigit() else ():
        if shape := re.fullmatch(r"(\D*)(\d*)", example):
            padded = text.zfill(len(shape[2])) if shape[2].startswith("0") else text
            if shape[2] or not example[-1].isalnum():
                yield value, shape[1] + padded


def _of_code(block: Ran, calls: Sequence[Called]) -> Iterator[Tip]:
    uses = field_uses(block.code)
    replies = [call.reply or "" for call in calls if call.worked]
    if (missing := re.match(r"KeyError: ['\"](.+?)['\"]", block.error)) and missing[1] in uses:
        fields = {name for reply in replies for name in re.findall(r'"(\w{1,40})":', reply)}
        alike = [] if missing[1] in fields else get_close_matches(missing[1], fields, 2, 0.5)
        if len(alike) == 1:
            yield field_tip(holder_of(alike[0], calls), missing[1], f'x["{missing[1]}"]', f'x["{alike[0]}"]')
    elif MIXES_TEXT_AND_NUMBER.match(block.error):
        bare = [name for name, use in uses.items() if use == f'x["{name}"]']
        texts = [name for name in bare if any(re.search(rf'"{re.escape(name)}": "-?[\d.]+"', each) for each in replies)]
        for name in texts if len(texts) == 1 else ():
            yield field_tip(holder_of(name, calls), name, uses[name], f"float({uses[name]})")
