"""Where the examples fit several readings, the user settles it on one concrete case."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from agent.date_layouts import instant_of, stamps_in
from agent.runs.execution import Execution
from agent.runs.interruptions import Declined
from agent.tools.tool import Toolbox
from agent.values import Json, canonical, leaves, preview, shorten
from agent.words import stands_in
from flows.language.parameters import Example
from flows.programs.checks.clock import other_days
from flows.programs.checks.variations import Changes, Taught
from flows.programs.conversions import Words
from flows.programs.copied_ids import is_id
from flows.programs.dates.places import reads_clock
from flows.programs.function import Draft, parameters_of, read_function
from flows.replay.dry_run import try_out
from flows.saving.examples import Evidence

KIND = "reading"
NOT_SAVED = "Nothing was saved. Save it again with an example that shows what you mean."


@dataclass(frozen=True)
class Case:
    """A task on some day, and what each reading makes of it."""

    text: str
    outcomes: list[dict[str, Json]]
    zone: str


def telling_cases(drafts: Sequence[Draft], evidence: Sequence[Evidence]) -> list[Case]:
    """The cases on which the readings differ. If there is none, any of them will do."""
    if len(drafts) < 2:
        return []
    words, changes = evidence[0].words, Changes()
    readings = [_taught(draft, evidence) for draft in drafts]
    for reading in readings:
        changes = reading.fresh({}, besides=changes)
    is_timed = any(reads_clock(ast.parse(draft.peek)) for draft in drafts)
    days = [words.on(day) for day in other_days(words) if is_timed]
    cases: dict[tuple[int, ...], Case] = {}
    for changed, then in [(changes, words), *(({}, day) for day in days), *((changes, day) for day in days[:1])]:
        examples = [reading.with_changes(changed) for reading in readings]
        outcomes = [_outcome(draft, example, then) for draft, example in zip(drafts, examples, strict=True)]
        if len(kinds := list(map(canonical, outcomes))) > kinds.count(kinds[0]):
            when = (
                f"On {then.today:%A}, {then.today.day} {then.today:%B %Y}, you ask" if then is not words else "You ask"
            )
            split = tuple(map(kinds.index, kinds))
            cases.setdefault(
                split,
                Case(f"{when}: “{shorten(examples[0].task, 300)}”. Which is right?", outcomes, words.moment.time_zone),
            )
    return list(cases.values())


def chosen_reading(execution: Execution, cases: Sequence[Case]) -> int:
    """The index of the reading that the user means. Each question is about the case that tells the most apart."""
    left = list(range(len(cases[0].outcomes))) if cases else [0]
    while True:
        options = [_options(case, left) for case in cases]
        if not options or len(best := max(options, key=len)) < 2:
            return left[0]
        left = best[ask_which(execution, cases[options.index(best)].text, list(best))]


def ask_which(execution: Execution, text: str, options: Sequence[str]) -> str:
    choices = {str(number): option for number, option in enumerate(options, 1)}
    answered = execution.journal.ask(KIND, lambda: {"text": text, "choices": choices})
    if not answered.output["approve"]:
        raise Declined(NOT_SAVED)
    return choices[answered.output["text"]]


def unexplained_ids(constants: Sequence[Json], evidence: Sequence[Evidence]) -> list[Json]:
    """The ids that all examples took from a reply, where the tasks do not name what was looked up."""

    def is_picked(value: Json, given: Evidence) -> bool:
        for call in given.calls or ():
            found = list(leaves(call.reply))
            for path in (path for path, each in found if each == value and is_id(path, each)):
                beside = [each for other, each in found if other[:-1] == path[:-1]] + list(call.arguments.values())
                return not any(isinstance(each, str) and each and stands_in(each, given.task) for each in beside)
        return False

    return [value for value in constants if any(is_picked(value, given) for given in evidence)]


def _taught(draft: Draft, evidence: Sequence[Evidence]) -> Taught:
    examples = [
        Example(given.task, own, given.moment.today) for own, given in zip(draft.arguments, evidence, strict=True)
    ]
    return Taught.of(parameters_of(read_function(draft.code)), examples, 0)


def _outcome(draft: Draft, example: Example, words: Words) -> dict[str, Json]:
    if not draft.peek:
        return example.arguments
    outcome = try_out(draft.peek, "", example.arguments, words.moment, Toolbox({})).outcome
    return outcome.result or {"error": outcome.error}


def _options(case: Case, left: list[int]) -> dict[str, list[int]]:
    """What the readings that are left make of a case, as far as it differs, and which of them do."""
    outcomes, options = [case.outcomes[index] for index in left], dict[str, list[int]]()
    labels = dict.fromkeys(label for outcome in outcomes for label in outcome)
    differing = [label for label in labels if len({canonical(outcome.get(label)) for outcome in outcomes}) > 1]
    for index, outcome in zip(left, outcomes, strict=True):
        text = ", ".join(f"{label} = {_shown(outcome.get(label), case.zone)}" for label in differing)
        options.setdefault(text, []).append(index)
    return options


def _shown(value: Json, zone: str) -> str:
    """Nobody can read epoch seconds."""
    epochs = [stamp.text for stamp in stamps_in(str(value)) if stamp.layouts[0].pattern == "%s"]
    times = " and ".join(f"{instant_of(epoch).astimezone(ZoneInfo(zone)):%a %Y-%m-%d %H:%M}" for epoch in epochs)
    return preview(value, 400) + f" ({times})" * bool(times)
