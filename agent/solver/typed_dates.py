"""Code in which the model has typed a date that it worked out from today is sent back once, before it runs."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date

from agent.date_layouts import Stamp, stamps_in
from agent.runs.assignment import Attempt
from agent.sandbox.cpython_shims import UNPARSABLE
from agent.solver.prompt import Briefing
from agent.words import stands_in

SENT_BACK = "Nothing ran, because this code would be wrong on another day."
ADVICE = (
    "Compute {} from date.today() or datetime.now(), or with period_start(), period_end() or add_months(). "
    "If it does not depend on today, send the same code again."
)


def objection_to(code: str, briefing: Briefing, attempt: Attempt) -> str:
    brief, today = briefing.brief, briefing.moment.today
    followed = [block.code for block in brief.precedent.blocks] if brief.precedent else []
    if any(SENT_BACK in told for told in attempt.told) or any(any(_dates_in(each, today)) for each in followed):
        return ""
    if not (typed := list(_dates_in(code, today))):
        return ""
    said = " ".join([brief.task, *(f"{turn.task} {turn.answer}" for turn in brief.history)])
    given = [call.reply for call in attempt.calls] + [tool.parameters for tool in briefing.tools]
    shown = f"{given} {brief.previous} {brief.guidelines}"
    unexplained = [
        stamp.text
        for stamp in typed
        if not (_is_said(stamp, said) or re.search(rf"{re.escape(stamp.text)}(?![\d-])", shown))
    ]
    return f"{SENT_BACK} {ADVICE.format(' and '.join(dict.fromkeys(unexplained)))}" if unexplained else ""


def _dates_in(code: str, today: date) -> Iterator[Stamp]:
    with suppress(*UNPARSABLE):
        for node in ast.walk(ast.parse(code)):
            match node:
                case ast.Call(args=[ast.Constant(int(year)), ast.Constant(int(month)), ast.Constant(int(day)), *_]):
                    text = f"{year}-{month:02}-{day:02}"
                case ast.Constant(str() | int() as value):
                    text = str(value)
                case _:
                    continue
            yield from (stamp for stamp in stamps_in(text) if stamp.is_near(today))


def _is_said(stamp: Stamp, text: str) -> bool:
    """Whether a text gives the date in any layout, if only by its day and month. A bound may be a day beside it."""
    if stands_in(stamp.text, text):
        return True
    days = [layout.day for layout in stamp.layouts if layout.day]
    named = [layout for other in stamps_in(text) for layout in other.layouts if layout.day or "%B" in layout.pattern]
    return bool(named) or any(stands_in(f"{day:%b}", text) or stands_in(f"{day:%B}", text) for day in days)
