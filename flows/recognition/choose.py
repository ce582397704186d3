"""Choose the flows that will do a run's task: unasked if a pattern is sure, and otherwise if the user confirms."""

from dataclasses import asdict, replace
from datetime import date

from agent.config import config
from agent.errors import Refused
from agent.models import Run, Step
from agent.runs.execution import Execution
from agent.values import Json
from flows.models import FlowVersion
from flows.recognition.decision import Match
from flows.recognition.recognise import recognise
from flows.recognition.wordings import accept, decline
from flows.replay.arguments import checked_arguments
from flows.replay.replay import Use


def chosen_flows(execution: Execution) -> tuple[Use, ...]:
    run, journal = execution.run, execution.journal
    if run.request.get("agent") or not config().save_reuse:
        return ()
    match = _loaded(journal.decide("match", lambda: asdict(recognise(run.owner, run.task, run.moment.today))))
    if later := journal.recorded(Step.Kind.DECISION, "match"):  # a run of release 0.1.0 may hold a model's second look
        match = _loaded(later.output) if later.output["uses"] else match
    run.details["match"] = match.reason
    return _confirmed(execution, match) if match.decision == "confirm" else match.uses


def edited_arguments(question: dict[str, Json], edits: dict[str, Json], today: date, user_id: int) -> dict[str, Json]:
    version = FlowVersion.objects.filter(pk=question["uses"][0]["version_id"]).first()
    if version is None or len(question["uses"]) > 1:
        raise Refused("The arguments of this offer cannot be edited. Accept or decline it as it is.")
    return checked_arguments(version, question["arguments"] | edits, today, user_id)


def uses_of(run: Run) -> tuple[Use, ...]:
    """The flows that a stored run's task was matched with."""
    decisions = run.steps.filter(kind=Step.Kind.DECISION, name="match")
    return _loaded(step.output).uses if (step := decisions.last()) else ()


def _confirmed(execution: Execution, match: Match) -> tuple[Use, ...]:
    run, journal = execution.run, execution.journal
    answer = journal.ask("confirm", lambda: _offer(match)).output
    uses = (replace(match.uses[0], arguments=answer["arguments"]),) if "arguments" in answer else match.uses

    def learn() -> None:
        for use in uses:
            accept(run.owner, use, run.moment.today) if answer["approve"] else decline(run.owner, use)

    journal.decide("wording", learn)
    if not answer["approve"]:
        run.details["declined"] = match.uses[0].flow
    return uses if answer["approve"] else ()


def _offer(match: Match) -> dict[str, Json]:
    first = match.uses[0]
    version = FlowVersion.objects.filter(pk=first.version_id).first()
    return {
        "text": f"Use the saved flow {', then '.join(use.flow for use in match.uses)}?",
        "reason": match.reason,
        "flow": first.flow,
        "arguments": first.arguments,
        "parameters": version.parameters if version else [],
        "pattern": version.patterns[0] if version else "",
        "uses": [asdict(use) for use in match.uses],
    }


def _loaded(stored: dict[str, Json]) -> Match:
    return Match(stored["decision"], stored["reason"], tuple(Use(**use) for use in stored["uses"]))
