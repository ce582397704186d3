"""The run that is saved, as an example that stands by itself and holds no verdict on today's records."""

from agent.errors import RunError
from agent.llm.prompts import render
from agent.models import Run
from agent.runs.execution import Execution
from agent.runs.interruptions import Declined
from flows.saving.as_functions import writers
from flows.saving.examples import Evidence, HoldsVerdicts, refuse_verdicts, trace_of
from flows.saving.solving.conversations import Turn, retold, turns_behind
from flows.saving.solving.dry_runs import solve_again

OFFER = "Solve it again in a dry run, so that the flow asks the model about each record whenever it runs?"


def first_example(execution: Execution, source: Run) -> Evidence:
    toolbox = execution.toolbox
    if (trace := trace_of(source)) is None:
        raise RunError(
            "A flow had made some of this run's writes before the agent took over, so its code is not whole."
        )
    evidence = Evidence.of_trace(trace, writers(source.owner, toolbox))
    behind = turns_behind(source, evidence, toolbox)
    if behind or execution.run.request.get("task", source.task) != source.task:
        return retold(execution, [*behind, Turn(source, evidence)])
    try:
        refuse_verdicts(trace, evidence, toolbox)
    except HoldsVerdicts as found:
        question = {"text": f"{found} {OFFER}"}
        if not execution.journal.ask("verdicts", lambda: question).output["approve"]:
            raise Declined("Nothing was saved.") from None
        return solve_again(execution, source.task, evidence, render("flows.saving", "with_model_steps"))
    return evidence
