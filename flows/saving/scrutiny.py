"""Reproducing its examples does not make a function right. This looks for what is right only by coincidence."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass

from agent.tools.tool import Toolbox
from agent.values import Json
from flows.language.argument_spans import place
from flows.language.parameters import Example, Parameter
from flows.models import SavedFlow
from flows.programs.checks import sources
from flows.programs.checks.clock import frozen_dates
from flows.programs.checks.literals import Witness
from flows.programs.function import Draft, read_function
from flows.programs.quoting.templates import Hole, holes_in
from flows.saving.examples import Evidence
from flows.saving.probes import Prober


@dataclass(frozen=True)
class Scrutiny:
    faults: list[str]
    checks: list[str]
    holes: list[Hole]
    sources: list[dict[str, str]]
    untried: list[dict[str, Json]]


def witnesses(
    parameters: Sequence[Parameter], examples: Sequence[Example], evidence: Sequence[Evidence]
) -> list[Witness]:
    return [
        Witness(example, given.words, placing, given.program, given.calls or ())
        for example, placing, given in zip(examples, place(parameters, examples), evidence, strict=True)
    ]


def scrutinise(
    draft: Draft,
    parameters: Sequence[Parameter],
    seen: Sequence[Witness],
    toolbox: Toolbox,
    library: str,
    called: Sequence[SavedFlow],
) -> Scrutiny:
    """It calls no tool. `library` is the code of the flows that are `called`."""
    function, tools = read_function(draft.code), toolbox.tools
    prober = Prober(draft.code, library, {*tools, *(flow.name for flow in called)}, toolbox, seen)
    values, days = prober.with_other_values(parameters), prober.on_other_days()
    unsound = [flow for flow in called for version in flow.versions.exclude(fault="") if version.code in library]
    faults = [
        *frozen_dates(function, parameters, seen, tools, draft.fixed),
        *sources.derived_values(function, seen),
        *sources.halves_of_values(function, parameters, seen, draft.fixed),
        *sources.split_values(parameters, seen),
        *values.faults,
        *days.faults,
        *(f"It holds a version of {flow.name} that is set aside. Repair that flow first." for flow in unsound),
    ]
    holes = holes_in(ast.parse(f"{library}\n{draft.code}"), draft.arguments, tools)
    writers = [name for name, tool in tools.items() if tool.writes] + [
        flow.name for flow in called if flow.version.writes
    ]
    return Scrutiny(
        faults,
        [*values.checks, *days.checks, *_kept_whole(holes)],
        holes,
        sources.sources_of(function, seen, tools, draft.fixed),
        prober.untried(writers),
    )


def reason_for(faults: Sequence[str]) -> str:
    """Why a version is set aside; empty if it has no fault."""
    return f"It is right only on what it was taught. {faults[0]}" if faults else ""


def _kept_whole(holes: Sequence[Hole]) -> list[str]:
    return list(
        dict.fromkeys(
            f"{hole.parameter} stays one value in {hole.landing.place}: "
            + ("it is escaped" if hole.is_escaped else "what would end it is refused")
            for hole in holes
        )
    )
