"""The run that is saved, as an example that stands by itself and holds no verdict on today's records."""

from agent.errors import RunError
from agent.llm.prompts import render
from agent.models import Run
from agent.runs.execution import Execution
from agent.runs.interruptions import Declined
from agent.values import leaves
from flows.programs.checks.verdicts import is_prose
from flows.saving.as_functions import writers
from flows.saving.examples import Evidence, HoldsVerdicts, refuse_verdicts, trace_of
from flows.saving.solving.conversations import Turn, retold, turns_behind
from flows.saving.solving.dry_runs import solve_again

OFFER = "Solve it again in a dry run, so that the flow asks the model about each record whenever it runs?"
CHOICES = {"again": "Solve it again", "keep": "Keep it: this text fits any record"}


def first_example(execution: Execution, source: Run) -> Evidence:
    toolbox = execution.toolbox
    if (trace := trace_of(source)) is None:
        raise RunError("A flow had made some of this run's writes before the agent took over, so it cannot be saved.")
    evidence = Evidence.of_trace(trace, writers(source.owner, toolbox))
    behind = turns_behind(source, evidence, toolbox)
    if behind or execution.run.request.get("task", source.task) != source.task:
        return retold(execution, [*behind, Turn(source, evidence)])
    try:
        refuse_verdicts(trace, evidence, toolbox)
    except HoldsVerdicts as found:
        if not _is_meant_to_stay(execution, found, evidence):
            return solve_again(execution, source.task, evidence, render("flows.saving", "with_model_steps"))
    return evidence


def _is_meant_to_stay(execution: Execution, found: HoldsVerdicts, evidence: Evidence) -> bool:
    """A standard message may share words with the records by chance, which only the user can tell."""
    replied = {value for call in evidence.calls or () if not call.writes for _, value in leaves(call.reply)}
    is_wording = all(is_prose(value) and value not in replied for value in found.values)
    question = {"text": f"{found} {OFFER}", **({"choices": CHOICES} if is_wording else {})}
    answer = execution.journal.ask("verdicts", lambda: question).output
    if not answer["approve"]:
        raise Declined("Nothing was saved.")
    return is_wording and answer["text"] == "keep"
