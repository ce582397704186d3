"""Find a verified function for some examples: by comparing their programs, or else with the model."""

import ast
import contextlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict

from agent.errors import RunError
from agent.llm.client import Prompt, Reply
from agent.llm.prompts import code_in, render
from agent.runs.execution import Execution
from agent.sandbox.cpython_shims import UNPARSABLE
from agent.tools.tool import Toolbox
from agent.values import Json, shorten
from flows.models import FlowVersion, SavedFlow
from flows.programs.checks.literals import CONDITION
from flows.programs.compare import ShapesDiffer
from flows.programs.function import UNNAMED, Draft, InvalidFunction, read_function, renamed
from flows.programs.generalize import Solved, Untied, generalize
from flows.programs.quoting.templates import with_escapes
from flows.programs.rivals import in_each_order
from flows.programs.syntax import callee, read_names
from flows.programs.transplant import transplanted, unwrapping_single
from flows.saving.examples import NOT_WORK, Evidence
from flows.saving.questions import Case, ask_which, chosen_reading, telling_cases, unexplained_ids
from flows.saving.verify import Unverified, Verified, author_of, verify

CORRECTIONS = 3
SHAPES_DIFFER = "The programs differ in shape."


def draft_flow(
    execution: Execution, evidence: Sequence[Evidence], flow: SavedFlow | None = None
) -> tuple[Verified, str]:
    """The version and its origin. As a successor in `flow`, it keeps the names that callers use."""
    journal, toolbox = execution.journal, execution.toolbox
    looked_up: list[Json] = []  # ids that the user wants to have looked up each time

    def check(draft: Draft) -> Verified:
        draft = with_escapes(draft, toolbox.tools)
        if flow:
            draft = renamed(draft, flow.name, _former_names(draft, evidence, flow.version))
        verified = verify(draft, evidence, execution.run.owner, toolbox)
        if copied := [value for value in verified.fields["constants"] if value in looked_up]:
            raise Unverified(f"{copied[0]!r} was copied from a tool's reply. Compute it from the reply instead.")
        return verified

    def settle(name: str, readings: Callable[[], Iterable[list[Draft]]]) -> Verified | list[str]:
        outcome = _settled(execution, name, evidence, readings, check)
        if isinstance(outcome, list):
            return outcome
        agreed = flow.version.constants if flow else []
        for value in unexplained_ids([each for each in outcome.fields["constants"] if each not in agreed], evidence):
            text = f"In every example the agent picked {value} from a reply. Is that what it always has to be?"
            if ask_which(execution, text, [always := f"Always {value}", "It depends on the data"]) != always:
                looked_up.append(value)
                return [f"{value!r} has to be computed from the replies."]
        return outcome

    journal.note("Comparing the programs")
    outcome = settle("readings", lambda: _by_comparison(evidence, toolbox))
    if isinstance(outcome, Verified):
        return outcome, FlowVersion.Origin.COMPARED
    _refuse_different_tasks(execution, evidence, flow, same_shape=outcome != [SHAPES_DIFFER])
    journal.note(f"{outcome[0]} Asking the model to write the function")
    return _by_model(execution, evidence, flow, settle, outcome[0]), FlowVersion.Origin.WRITTEN


def attempt(execution: Execution, name: str, verified: Callable[[], Verified]) -> Verified | list[str]:
    """A verified version, or the problems. Journaled, since verifying may read live data."""

    def decide() -> Json:
        try:
            return asdict(verified())
        except Unverified as error:
            return error.problems

    outcome = execution.journal.decide(name, decide)
    return outcome if isinstance(outcome, list) else Verified(**outcome)


def _settled(
    execution: Execution,
    name: str,
    evidence: Sequence[Evidence],
    proposals: Callable[[], Iterable[list[Draft]]],
    check: Callable[[Draft], Verified],
) -> Verified | list[str]:
    """The first proposal that holds, in the reading that the user means. Or else the first one's problems."""

    def decide() -> Json:
        problems: list[str] = []
        try:
            for readings in proposals():
                drafts = [each for draft in readings for each in in_each_order(draft, evidence[0].words)]
                try:
                    first = asdict(check(drafts[0]))
                except Unverified as error:
                    problems = problems or error.problems
                    continue
                cases = telling_cases(drafts, evidence)
                return {"first": first, "drafts": list(map(asdict, drafts)), "cases": list(map(asdict, cases))}
        except (Unverified, InvalidFunction) as error:
            return getattr(error, "problems", [str(error)])
        return problems

    if isinstance(found := execution.journal.decide(name, decide), list):
        return found
    index = chosen_reading(execution, [Case(**case) for case in found["cases"]])
    if index:
        return attempt(execution, "chosen reading", lambda: check(Draft(**found["drafts"][index])))
    return Verified(**found["first"])


def _by_comparison(evidence: Sequence[Evidence], toolbox: Toolbox) -> Iterator[list[Draft]]:
    """The readings of the programs as they are, and then those of each program rewritten for the other examples."""
    examples = [Solved(given.words, given.program, given.result) for given in evidence]
    author, results, problem = author_of(toolbox), [example.result for example in examples], SHAPES_DIFFER
    try:
        if all(example.program for example in examples):
            yield generalize(examples, author, toolbox.tools)
            problem = ""
    except ShapesDiffer:
        pass
    except Untied as error:
        problem = str(error)
    for model in [example for example in reversed(examples) if example.program and len(examples) > 1]:
        with contextlib.suppress(ShapesDiffer, Untied):
            drafts = generalize(transplanted(model, examples), author, toolbox.tools)
            yield [unwrapping_single(draft, results) for draft in drafts]
    if problem:
        raise Unverified(problem)


def _refuse_different_tasks(
    execution: Execution, evidence: Sequence[Evidence], flow: SavedFlow | None, same_shape: bool
) -> None:
    tools = {name: tool for name, tool in execution.toolbox.tools.items() if name not in NOT_WORK}

    def used(given: Evidence) -> set[str]:
        return (read_names(ast.parse(given.program)) | {call.tool for call in given.calls or ()}) & tools.keys()

    def words(given: Evidence) -> set[str]:
        return {word.removesuffix("s") for word in re.findall(r"[a-z]{4,}", given.task.lower())}

    first, *others = [given for given in evidence if given.program] or [evidence[0]]

    def differs(other: Evidence) -> bool:
        writes = [{name for name in used(given) if tools[name].writes} for given in (first, other)]
        other_writes = writes[0] != writes[1] and not CONDITION.search(first.task)
        other_words = len(words(first) & words(other)) * 3 <= min(len(words(first)), len(words(other)))
        worded_apart = other_words and not same_shape and bool(words(first) and words(other))
        return other_writes or worded_apart or not used(first) & used(other)

    for other in filter(differs, _suspects(execution, evidence, flow, others) if any(map(differs, others)) else ()):
        raise RunError(
            f'"{shorten(first.task, 80)}" and "{shorten(other.task, 80)}" are different tasks, not variations of '
            "one. Save them as separate flows, each with examples that change only its values."
        )


def _suspects(
    execution: Execution, evidence: Sequence[Evidence], flow: SavedFlow | None, among: Sequence[Evidence]
) -> list[Evidence]:
    """Those that may be to blame for a refusal: none that a flow already does, or that agree with each other."""
    taught = {example["task"] for example in flow.version.taught} if flow and not flow.drift else set()
    suspects, toolbox = [given for given in among if given.task not in taught], execution.toolbox

    def agree(others: list[Evidence]) -> bool:
        with contextlib.suppress(Unverified, InvalidFunction):
            for readings in _by_comparison(others, toolbox):
                with contextlib.suppress(Unverified):
                    return bool(verify(with_escapes(readings[0], toolbox.tools), others, execution.run.owner, toolbox))
        return False

    def find() -> list[str]:
        tried = suspects if len(suspects) > 1 and len(evidence) > 2 else []
        return [odd.task for odd in tried if agree([given for given in evidence if given is not odd])]

    odd = execution.journal.decide("odd examples", find)
    return [given for given in suspects if given.task in odd] or suspects


def _by_model(
    execution: Execution,
    evidence: Sequence[Evidence],
    flow: SavedFlow | None,
    settle: Callable[[str, Callable[[], Iterable[list[Draft]]]], Verified | list[str]],
    why: str,
) -> Verified:
    request = render(
        "flows.saving", "write_function", examples=evidence, function=UNNAMED, version=flow and flow.version
    )
    first = messages = [{"role": "user", "content": request}]
    for _ in range(1 + CORRECTIONS):
        reply = execution.ask_model("write function", Prompt(messages))
        outcome = settle("written function", lambda: [[_draft_in(reply, len(evidence))]])  # noqa: B023
        if isinstance(outcome, Verified):
            return outcome
        problems = outcome
        execution.journal.note(f"The function failed verification. {problems[0]}")
        correction = render("flows.saving", "correct_function", problems=problems)
        messages = [*first, {"role": "assistant", "content": reply.text}, {"role": "user", "content": correction}]
    if len(odd := _suspects(execution, evidence, flow, evidence)) < len(evidence):
        named = ", ".join(f'"{shorten(given.task, 80)}"' for given in odd)
        raise RunError(
            f"The other examples agree, but no function was found that also does {named}, so nothing was saved. "
            "Leave that out, word it like the others, or save it as a flow of its own."
        )
    raise RunError(
        f"No flow gave the results of all examples, so nothing was saved. {why} "
        f"The model's function failed too: {' '.join(problems[:2])} "
        "Try examples that are worded like the first task and change only its values."
    )


def _draft_in(reply: Reply, count: int) -> Draft:
    """The function in a reply, and the arguments of the calls that follow it."""
    if reply.cut_off:
        raise Unverified("The reply was cut off. Write a shorter one.")
    try:
        body = ast.parse(code_in(reply.text)).body
        definitions = [node for node in body if isinstance(node, ast.Import | ast.ImportFrom | ast.FunctionDef)]
        code = ast.unparse(ast.Module(list(definitions), [])) + "\n"
        function = read_function(code)
        outside = (part for node in body if node not in definitions for part in ast.walk(node))
        calls = [part for part in outside if isinstance(part, ast.Call) and callee(part) == function.name]
        arguments = [
            dict(zip([given.arg for given in function.args.args], map(ast.literal_eval, call.args), strict=False))
            | {str(given.arg): ast.literal_eval(given.value) for given in call.keywords}
            for call in calls
        ]
    except (*UNPARSABLE, InvalidFunction) as error:
        raise Unverified(f"The reply holds no usable function with calls on plain values ({error}).") from None
    if len(arguments) != count:
        raise Unverified(f"After the function, write exactly {count} calls of it: one for each task, in order.")
    return renamed(Draft(code, arguments), UNNAMED)


def _former_names(draft: Draft, evidence: Sequence[Evidence], version: FlowVersion) -> dict[str, str]:
    """A parameter that takes the values of a former one, on the examples of both, is that one."""
    former = {example["task"]: example["arguments"] for example in version.taught}
    pairs = [
        (new, former[given.task]) for new, given in zip(draft.arguments, evidence, strict=True) if given.task in former
    ]
    names: dict[str, str] = {}
    for name in pairs[0][0] if pairs else ():
        same = (old for old in pairs[0][1] if all(new.get(name) == known.get(old) for new, known in pairs))
        if old_name := next((old for old in same if old not in names.values()), None):
            names[name] = old_name
    return names
