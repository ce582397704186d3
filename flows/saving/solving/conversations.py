"""Make one example of work that took several messages: one sentence, and one program that gives the same outcome."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass, replace

from agent.errors import RunError
from agent.llm.client import Prompt
from agent.llm.prompts import object_in, render, strict_schema
from agent.models import Run, Step, Write
from agent.runs.assignment import PREVIOUS
from agent.runs.earlier_runs import MOST_TURNS, earlier_runs, last_with_result
from agent.runs.execution import Execution
from agent.runs.interruptions import Declined
from agent.runs.stored_calls import blocks_of, call_of
from agent.runs.trace import Call, Trace, is_marked, listed, writes_made
from agent.tools.tool import Toolbox
from agent.values import canonical, preview, shorten
from flows.programs import function
from flows.programs.checks.follow_ups import Message, builds_on, inherited_values
from flows.programs.syntax import free_names
from flows.saving.as_functions import writers
from flows.saving.examples import Evidence
from flows.saving.solving.dry_runs import solve_again

SENTENCE, FEWER_WRITES = "sentence", "fewer_writes"
ASK_FOR_SENTENCE = "This answer builds on earlier messages. Say the whole task in one sentence."
NOT_SAVED = "Nothing was saved."
MESSAGES_COMPARED = 20


class Mismatch(RunError):
    """The sentence does not stand for the conversation."""


@dataclass(frozen=True)
class Turn:
    run: Run
    evidence: Evidence

    @property
    def message(self) -> Message:
        return _message(self.evidence)


def turns_behind(run: Run, evidence: Evidence, toolbox: Toolbox) -> list[Turn]:
    """The turns that a run builds on, directly or not, oldest first. A wrong turn that nothing uses is not one."""
    writing, needing, found = writers(run.owner, toolbox), [Turn(run, evidence)], list[Turn]()
    results = {_gave_result_to(needing[0])} - {None}
    for distance, earlier in enumerate(earlier_runs(run)[:MOST_TURNS].iterator(10)):
        if distance >= MESSAGES_COMPARED and not results:
            break
        if distance >= MESSAGES_COMPARED and earlier.pk not in results:
            continue
        turn = Turn(earlier, _evidence_of(earlier, writing))
        users = [each for each in needing if builds_on(each.message, turn.message, toolbox.tools)]
        if users or earlier.pk in results:
            found.insert(0, turn)
            needing = [*(each for each in needing if not _is_explained(each, turn, toolbox)), turn]
            results = (results | {_gave_result_to(turn)}) - {None, earlier.pk}
    if PREVIOUS in free_names(ast.parse(evidence.program)) and not found:
        raise RunError("This answer builds on an earlier one, which has been deleted. Send the whole task again.")
    return found


def retold(execution: Execution, turns: Sequence[Turn]) -> Evidence:
    """`turns` end with the run that is saved. The user can correct the sentence until it holds."""
    if sentence := execution.run.request.get("task"):
        return _solved_as(execution, sentence, turns)
    question = {"text": ASK_FOR_SENTENCE, "messages": [turn.run.task for turn in turns]}
    question["sentence"] = _proposed_sentence(execution, turns)
    while True:
        answer = execution.journal.ask(SENTENCE, question.copy).output
        if not answer["approve"]:
            raise Declined(NOT_SAVED)
        question["sentence"] = sentence = answer["text"] or question["sentence"]
        try:
            return _solved_as(execution, str(sentence), turns)
        except Mismatch as mismatch:
            question["text"] = f"{mismatch} Correct the sentence."


def _gave_result_to(turn: Turn) -> object:
    uses_it = PREVIOUS in free_names(ast.parse(turn.evidence.program))
    return last.pk if uses_it and (last := last_with_result(earlier_runs(turn.run))) else None


def _is_explained(later: Turn, earlier: Turn, toolbox: Toolbox) -> bool:
    """Whether the two messages together say all, so that still earlier ones, which may be corrected, are not needed."""
    both = replace(later.message, words=replace(later.message.words, task=f"{earlier.run.task}\n{later.run.task}"))
    return not builds_on(both, replace(later.message, result=None), toolbox.tools)


def _evidence_of(run: Run, writing: set[str]) -> Evidence:
    steps = list(run.steps.filter(kind__in=[Step.Kind.CODE, Step.Kind.CALL]))
    made = [Call(each.tool, each.arguments, each.reply, True) for each in run.writes.filter(state__in=Write.MADE)]
    if run.status != Run.Status.SUCCEEDED:
        return Evidence(run.task, run.moment, calls=tuple(made))
    if run.route == Run.Route.AGENT:
        return Evidence.of_trace(Trace(run.task, blocks_of(steps), run.result, run.moment), writing)
    calls = [function.call_of(each["flow"], each["arguments"]) for each in run.details.get("flows", ())]
    reads = [call_of(step) for step in steps if step.kind == Step.Kind.CALL and not (step.abridged or step.writes)]
    program = f"result = {calls[0] if len(calls) == 1 else '[' + ', '.join(calls) + ']'}"
    return Evidence(run.task, run.moment, program, (*reads, *made), run.result)


def _proposed_sentence(execution: Execution, turns: Sequence[Turn]) -> str:
    """The model hears all that was said meanwhile, since a correction may have needed no code."""
    last, tasks = turns[-1].run, [turn.run.task for turn in turns]
    said = earlier_runs(last).filter(created_at__gte=turns[0].run.created_at).values_list("task", flat=True)
    request = render("flows.saving", "one_sentence", messages=[*said.reverse(), last.task], code=_stitched(turns))
    prompt = Prompt([{"role": "user", "content": request}], 200, strict_schema(task={"type": "string"}))
    reply = execution.ask_model_if_possible("one sentence", prompt)
    sentence = None if reply.cut_off else object_in(reply.text).get("task")
    return " ".join(sentence.split()) if isinstance(sentence, str) and sentence.strip() else ", then ".join(tasks)


def _stitched(turns: Sequence[Turn]) -> str:
    programs = [turn.evidence.program for turn in turns if turn.evidence.program]
    handed_on = (
        f"{PREVIOUS} = result\n{each}" if PREVIOUS in free_names(ast.parse(each)) else each for each in programs
    )
    return "\n".join(handed_on)


def _solved_as(execution: Execution, sentence: str, turns: Sequence[Turn]) -> Evidence:
    last, calls = turns[-1].evidence, tuple(call for turn in turns for call in turn.evidence.calls or ())
    whole = replace(last, task="\n".join(turn.run.task for turn in turns), program=_stitched(turns), calls=calls)
    solved = solve_again(execution, sentence, whole, render("flows.saving", "one_program"))
    quoted, tools = f"“{shorten(sentence, 200)}”", execution.toolbox.tools
    for turn in turns:
        said = replace(turn.message, result=None) if turn is turns[-1] else turn.message
        if values := inherited_values(_message(solved), said, tools):
            raise Mismatch(f"The code for {quoted} holds {preview(values[0], 80)}, which only the conversation gave.")
    made, were_made = ({call.key: call for call in writes_made(each)} for each in (solved.calls or (), calls))
    if others := [call for key, call in made.items() if key not in were_made]:
        raise Mismatch(f"{quoted} leads to {listed(others)[0]}, which the conversation did not call.")
    if missing := [call for call in writes_made(last.calls or ()) if call.key not in made]:
        raise Mismatch(f"{quoted} does not lead to {listed(missing)[0]}, as the conversation did.")
    if not is_marked(last.result) and canonical(solved.result) != canonical(last.result):
        raise Mismatch(f"{quoted} gives {preview(solved.result)}, and the conversation gave {preview(last.result)}.")
    kept = {call.tool for call in made.values()}  # another call of such a tool was a wrong turn
    if left_out := [call.shown for call in were_made.values() if call.tool not in kept]:
        question = {"text": f"The conversation also made changes that {quoted} leaves out. Save it without them?"}
        if not execution.journal.ask(FEWER_WRITES, lambda: question | {"calls": left_out}).output["approve"]:
            raise Mismatch(f"{quoted} leaves out changes that the conversation made.")
    return solved


def _message(evidence: Evidence) -> Message:
    return Message(evidence.words, evidence.program, evidence.result)
