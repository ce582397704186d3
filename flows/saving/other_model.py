"""Check a flow that asks the model on the model that is connected now."""

from agent.errors import RunError
from agent.llm.endpoint import model_name
from agent.runs.execution import Execution
from agent.runs.interruptions import Declined
from agent.runs.tool_calls import invoke
from agent.runs.trace import Call
from agent.tools.tool import MODEL_TOOLS, CallContext
from agent.values import Json, preview
from flows.saving.find_function import attempt
from flows.saving.save import flow_as_it_was, report, store_version
from flows.saving.verify import Verified, verify
from flows.saving.versions import draft_of, evidence_of

SHOWN = 20


def check_on_this_model(execution: Execution) -> None:
    """Its examples' questions are asked anew. The same code then becomes a version that names this model."""
    flow = flow_as_it_was(execution, execution.run.request["check_model"])
    version, evidence, toolbox = flow.version, evidence_of(flow), execution.toolbox
    model = execution.journal.decide("model", model_name)
    execution.journal.note(f"Asking {model} what {version.model} was asked for the examples")
    recorded = [call for given in evidence for call in given.calls or () if call.tool in MODEL_TOOLS and not call.error]
    answers = [each for call in recorded for each in _asked_anew(execution, call)]
    closed = [each for each in answers if each["choices"]]
    differing = [each for each in answers if each["before"] != each["now"]]
    if differing:
        text = f"{model} answers {len(differing)} of {len(answers)} questions otherwise than {version.model} did."
        question = {"text": f"{text} Are its answers right too?", "answers": differing[:SHOWN]}
        if not execution.journal.ask("other_model", lambda: question).output["approve"]:
            raise Declined(f"{flow.name} stays verified with {version.model} only. Its replays ask {model}.")
    outcome = attempt(
        execution, "present code", lambda: verify(draft_of(version), evidence, flow.owner, toolbox, version.patterns)
    )
    if not isinstance(outcome, Verified):
        raise RunError(" ".join(outcome))
    same = sum(each["before"] == each["now"] for each in closed)
    outcome = (
        outcome.having(f"{model} makes {same} of {len(closed)} choices as {version.model} did") if closed else outcome
    )
    outcome = outcome.having(f"You accepted {len(differing)} other answers of {model}") if differing else outcome
    outcome.fields["model"] = model
    report(execution, store_version(execution, flow, outcome, version.origin, evidence), outcome, "Checked")


def _asked_anew(execution: Execution, call: Call) -> list[dict[str, Json]]:
    now = invoke(execution.toolbox.tools[call.tool], call.arguments, CallContext(execution.run.owner_id))
    if now.error:
        raise RunError(f"The check ended, and the flow stays as it is. {call.tool} failed: {now.error}")
    given = call.arguments
    many = zip(given["records"], call.reply, now.reply, strict=True) if "records" in given else None
    return [
        {
            "question": given["question"],
            "choices": given.get("choices"),
            "data": preview(data),
            "before": old,
            "now": new,
        }
        for data, old, new in many or [(given.get("data"), call.reply, now.reply)]
    ]
