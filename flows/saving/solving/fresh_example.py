"""A second opinion: the agent solves one example whose values share no coincidence, and the flow has to agree."""

import ast
from collections.abc import Callable, Sequence

from agent.errors import RunError
from agent.runs.execution import Execution
from agent.runs.trace import Call, writes_made
from agent.values import Json, leaves, preview, shorten
from flows.language.parameters import Example, Parameter
from flows.programs.checks.variations import Taught
from flows.programs.syntax import constants
from flows.replay.dry_run import try_out
from flows.saving.examples import Evidence
from flows.saving.questions import ask_which
from flows.saving.verify import Verified, differences

SHOWN_WRITES = 3


def second_opinion(
    execution: Execution, verified: Verified, evidence: Sequence[Evidence], solve: Callable[[str, Evidence], Evidence]
) -> Verified | Evidence:
    """The version with a word on how it went, or else the example, if the user says that the agent is right."""
    fields, journal = verified.fields, execution.journal
    precedent = next((given for given in evidence if given.program), None)
    if not (precedent and (fresh := journal.decide("fresh example", lambda: _fresh(execution, verified, evidence)))):
        return verified
    task = shorten(fresh["task"], 120)
    try:
        solved = solve(fresh["task"], precedent)
    except RunError:
        solved = None
    if solved is None or not _is_usable(solved, evidence, verified):
        return verified.having(f"The model gave no usable answer for a fresh example, “{task}”, so none was compared")

    def compare() -> list[str]:
        trial = try_out(
            fields["code"], fields["library"], fresh["arguments"], solved.moment, execution.toolbox, solved.calls or ()
        )
        by_flow = f"fails: {trial.outcome.error}" if trial.outcome.error else _done(trial.calls, trial.outcome.result)
        return (
            [f"The flow {by_flow}", f"The agent {_done(solved.calls or (), solved.result)}"]
            if differences(trial, solved)
            else []
        )

    if not (options := journal.decide("second opinion", compare)):
        return verified.having(f"Agrees with the agent on a fresh example, “{task}”")
    text = f"On a fresh example, “{shorten(fresh['task'], 300)}”, the flow and the agent differ. Which is right?"
    if ask_which(execution, text, options) == options[0]:
        return verified.having(f"Differs from the agent on “{task}”, where you chose the flow's outcome")
    return solved


def _fresh(execution: Execution, verified: Verified, evidence: Sequence[Evidence]) -> dict[str, Json] | None:
    """The first variation that finds something to work on, so that the model is not asked in vain."""
    fields, tasks = verified.fields, {given.task for given in evidence}
    taught = Taught.of(list(map(Parameter.load, fields["parameters"])), list(map(Example.load, fields["taught"])))
    reads = [call for given in evidence for call in given.calls or () if not call.writes]
    for changes in (taught.fresh(fields["known_values"]), taught.crossed()):
        example = taught.with_changes(changes)
        if example.task not in tasks:
            trial = try_out(
                fields["code"], fields["library"], example.arguments, execution.run.moment, execution.toolbox, reads
            )
            if not trial.outcome.error:
                return example.stored()
    return None


def _is_usable(solved: Evidence, evidence: Sequence[Evidence], verified: Verified) -> bool:
    """A model that repeats an earlier example, or does something else altogether, has not solved this task."""

    def literals(given: Evidence) -> set[Json]:
        return {node.value for node in constants(ast.parse(given.program))}

    def sent(given: Evidence) -> set[Json]:
        return {value for call in given.calls or () for _, value in leaves(call.arguments)}

    is_repeated = any(literals(solved) <= literals(given) | sent(given) for given in evidence)
    return not is_repeated and any(call.tool in verified.fields["tools"] for call in solved.calls or ())


def _done(calls: Sequence[Call], result: Json) -> str:
    writes = [shorten(str(call), 200) for call in writes_made(calls)]
    more = f" and {len(writes) - SHOWN_WRITES} more" * (len(writes) > SHOWN_WRITES)
    return f"calls {', '.join(writes[:SHOWN_WRITES])}{more}" if writes else f"gives {preview(result)}"
