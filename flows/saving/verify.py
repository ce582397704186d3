"""Nothing is saved unverified. Every version passes through `verify`, and states the checks that it passed."""

import ast
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.contrib.auth.models import User

from agent.errors import Refused, RunError
from agent.runs.execution import Trial
from agent.runs.trace import Call, is_marked, writes_made
from agent.tools.builtin.user import CURRENT_USER
from agent.tools.connections.secrets import redact
from agent.tools.tool import MODEL_TOOLS, Toolbox
from agent.values import Json, canonical, preview, shorten
from flows.language.learn_patterns import check_patterns, patterns_from
from flows.language.parameters import Example, Parameter
from flows.language.templates import PatternError
from flows.programs.checks import literals
from flows.programs.function import Draft, InvalidFunction, fingerprint, parameters_of, read_function
from flows.programs.plan import plan_of
from flows.programs.syntax import free_names
from flows.replay import value_checks
from flows.replay.arguments import typed_arguments
from flows.replay.drift import expectations
from flows.replay.dry_run import try_out
from flows.saving.as_functions import Library, library_for
from flows.saving.examples import Evidence
from flows.saving.known_values import known_values
from flows.saving.parameters import described, guarded
from flows.saving.scrutiny import reason_for, scrutinise, witnesses
from flows.saving.type_check import type_problems


class Unverified(Refused):
    def __init__(self, *problems: str) -> None:
        super().__init__(" ".join(problems))
        self.problems = list(problems)


@dataclass(frozen=True)
class Verified:
    """A version that is ready to be stored. All of it is JSON, so that a save can journal it."""

    fields: dict[str, Json]  # of FlowVersion
    uses: list[int]
    trials: list[dict[str, Json]]  # for each example: task, arguments, result and writes

    def having(self, check: str) -> "Verified":
        return replace(self, fields={**self.fields, "checks": [*self.fields["checks"], check]})


class Coincidental(Unverified):
    """The function reproduces its examples, and would be wrong on other values or days."""

    def __init__(self, version: Verified, faults: list[str]) -> None:
        super().__init__(*faults)
        self.version = version


def verify(
    draft: Draft, evidence: Sequence[Evidence], user: User, toolbox: Toolbox, patterns: Sequence[str] = ()
) -> Verified:
    """Check a function on its examples, writing nothing. Without `patterns`, they are learned. Raises Unverified."""
    try:
        function = read_function(draft.code)
        parameters = parameters_of(function)
        examples = _examples(parameters, draft, evidence)
        library = library_for(user, free_names(ast.parse(draft.code)) - toolbox.tools.keys())
        used = library.all_flows()
        if function.name in free_names(ast.Module(function.body, [])) | {flow.name for flow in used}:
            raise Unverified(f"{function.name} would call itself, directly or through another flow.")
        callable_names = {*toolbox.tools, *(flow.name for flow in library.flows)}
        seen = witnesses(parameters, examples, evidence)
        constants = _read(function, parameters, seen, callable_names, author_of(toolbox))
        _check_types(draft, evidence, toolbox, library)
        trials = [
            try_out(draft.code, library.code, example.arguments, given.moment, toolbox, given.calls or ())
            for example, given in zip(examples, evidence, strict=True)
        ]
        _fail_on([problem for pair in zip(trials, evidence, strict=True) for problem in differences(*pair)])
        _refuse_secrets(draft.code, *(example.task for example in examples))
        patterns = patterns or patterns_from(parameters, examples)
        _fail_on(check_patterns(parameters, examples, patterns))
    except (InvalidFunction, PatternError, RunError) as error:
        raise Unverified(str(error)) from None

    tools = expectations(f"{library.code}\n{draft.code}", toolbox, [call for trial in trials for call in trial.calls])
    verbs = {name: "Call" if toolbox.tools[name].writes or name in MODEL_TOOLS else "Read" for name in tools}
    calls = [[*trial.calls, *(given.calls or ())] for trial, given in zip(trials, evidence, strict=True)]
    shown = [(each.arguments, own) for each, own in zip(examples, calls, strict=True)]
    tools = {name: own | value_checks.learned(toolbox.tools[name], shown) for name, own in tools.items()}
    known = known_values(parameters, examples, calls, toolbox)
    seen = [replace(witness, calls=trial.calls) for witness, trial in zip(seen, trials, strict=True)]
    typed = replace(draft, arguments=[each.arguments for each in examples], fixed=(*draft.fixed, *map(str, constants)))
    found = scrutinise(typed, parameters, seen, toolbox, library.code, used)
    dates = [text for text in draft.fixed if text in draft.code and text not in map(str, constants)]
    fields = {
        "code": draft.code,
        "library": library.code,
        "fingerprint": fingerprint(draft.code),
        "parameters": [
            guarded(described(each, seen, toolbox), seen, found.holes, known).stored() for each in parameters
        ],
        "patterns": list(patterns),
        "taught": [example.stored() for example in examples],
        "known_values": known,
        "plan": plan_of(function, verbs | {flow.name: "Run the flow" for flow in library.flows}),
        "tools": tools,
        "writes": any(toolbox.tools[name].writes for name in tools),
        "checks": _passed(evidence, parameters) + found.checks,
        "constants": constants + dates,
        "sources": found.sources,
        "untried": found.untried,
        "examined": True,
        "fault": reason_for(found.faults),
    }
    verified = Verified(fields, [flow.pk for flow in used], list(map(_shown, examples, trials)))
    if found.faults:
        raise Coincidental(verified, found.faults)
    return verified


def author_of(toolbox: Toolbox) -> dict[str, str]:
    return toolbox.tools[CURRENT_USER].invoke({})


def _examples(parameters: list[Parameter], draft: Draft, evidence: Sequence[Evidence]) -> list[Example]:
    if not evidence:
        raise Unverified("A flow needs at least one example.")
    examples = []
    for arguments, given in zip(draft.arguments, evidence, strict=True):
        try:
            examples.append(Example(given.task, typed_arguments(parameters, arguments), given.moment.today))
        except Refused as error:
            raise Unverified(f"{_on(given)}: {error}") from None
    return examples


def _read(
    function: ast.FunctionDef,
    parameters: list[Parameter],
    seen: Sequence[literals.Witness],
    callable_names: set[str],
    author: dict[str, str],
) -> list[Json]:
    """The checks that need no run. Returns the ids that stay as constants."""
    copied, constants = literals.copied_values(function, seen, callable_names)
    _fail_on(
        literals.unused_parameters(function, callable_names)
        + literals.example_literals(function, parameters, seen)
        + copied
        + literals.author_literals(function, seen, author)
        + literals.decided_by_eye(function, seen, callable_names)
        + literals.ignored_values(seen)
        + literals.ignored_words(function, seen)
    )
    return constants


def _check_types(draft: Draft, evidence: Sequence[Evidence], toolbox: Toolbox, library: Library) -> None:
    names = free_names(ast.parse(draft.code))
    _fail_on(
        [f"{name} is unavailable: {why}" for name in names - toolbox.tools.keys() if (why := toolbox.outage_of(name))]
    )
    if any(given.calls is None for given in evidence):
        tools = [toolbox.tools[name] for name in names & toolbox.tools.keys()]
        _fail_on(type_problems(draft.code, tools, [flow.name for flow in library.flows]))


def _refuse_secrets(*texts: str) -> None:
    if any(redact(text) != text for text in texts):
        raise Unverified("The code or an example holds a server's credential, which may not be saved in a flow.")


def differences(trial: Trial, evidence: Evidence) -> list[str]:
    if trial.outcome.error:
        return [f"{_on(evidence)} the code fails: {trial.outcome.error.rstrip('.')}."]
    if evidence.calls is None:
        return []
    made, wanted = writes_made(trial.calls), writes_made(evidence.calls)
    problems = [f"{_on(evidence)} the code does not call {shorten(str(call), 300)}." for call in _missing(wanted, made)]
    problems += [f"{_on(evidence)} the code also calls {shorten(str(call), 300)}." for call in _missing(made, wanted)]
    # A result that holds stand-ins says nothing, so such an example is compared by its writes alone.
    if (
        not problems
        and not is_marked(evidence.result)
        and canonical(trial.outcome.result) != canonical(evidence.result)
    ):
        return [
            f"{_on(evidence)} the code gives {preview(trial.outcome.result)} instead of {preview(evidence.result)}."
        ]
    return problems[:4]


def _missing(wanted: list[Call], made: list[Call]) -> list[Call]:
    lacking = Counter(call.key for call in wanted) - Counter(call.key for call in made)
    return list({call.key: call for call in wanted if call.key in lacking}.values())


def _passed(evidence: Sequence[Evidence], parameters: list[Parameter]) -> list[str]:
    def count(number: int) -> str:
        return f"{number} example{'s' * (number != 1)}"

    recorded = sum(given.calls is not None for given in evidence)
    checks = {
        f"Reproduces the result and the writes of {count(recorded)} from recorded replies": recorded,
        f"Type-checks, and dry-runs cleanly on {count(len(evidence) - recorded)}": recorded < len(evidence),
        "Each parameter reaches a call, a branch or the result": parameters,
        "No value of one example and no frozen date is left in the code": True,
        "No id or answer is copied from a tool's reply": recorded,
        "Each example matches a pattern and gives its own arguments back": True,
    }
    return [check for check, applies in checks.items() if applies]


def _shown(example: Example, trial: Trial) -> dict[str, Json]:
    writes = [shorten(str(call), 300) for call in writes_made(trial.calls)]
    return {
        "task": example.task,
        "arguments": example.arguments,
        "result": preview(trial.outcome.result, 600),
        "writes": writes,
    }


def _on(evidence: Evidence) -> str:
    return f'For "{shorten(evidence.task, 80)}"'


def _fail_on(problems: list[str]) -> None:
    if problems:
        raise Unverified(*problems)
