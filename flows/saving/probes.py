"""Try to break a function: run it against its recordings with other values and on other days. No tool is called."""

import ast
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

from agent.runs.execution import Trial, dry_run
from agent.runs.trace import Call
from agent.sandbox.interpreter import Program
from agent.tools.tool import Tool, Toolbox, ToolError
from agent.values import Json, leaves, shorten
from flows.language.parameters import Parameter
from flows.programs.checks.clock import clock_slice, other_days, stuck_periods
from flows.programs.checks.literals import Witness
from flows.programs.checks.parts import outermost, parts_of
from flows.programs.checks.variations import Taught, renamed_in
from flows.programs.conversions import Words
from flows.programs.function import call_of, read_function
from flows.programs.syntax import read_names
from flows.replay.untried import empty_list_from, watched

PROBED_EXAMPLES = 2


@dataclass(frozen=True)
class Findings:
    faults: list[str]
    checks: list[str]  # what was tried, in plain words


@dataclass(frozen=True)
class Prober:
    code: str
    library: str
    callables: Collection[str]  # the tools, and the flows that it calls
    toolbox: Toolbox
    seen: Sequence[Witness]

    def with_other_values(self, parameters: Sequence[Parameter]) -> Findings:
        """Each parameter is moved alone. What another one says must stay."""
        examples, tried = [each.example for each in self.seen], dict[str, None]()
        spills: list[dict[tuple[Json, ...], str]] = []
        for index, witness in enumerate(self.seen[:PROBED_EXAMPLES] if parameters else ()):
            taught, given = Taught.of(parameters, examples, index), witness.example.arguments
            other, before = taught.with_changes(taught.fresh({})).arguments, self._run(witness, given)
            spills.append({})
            for name in (name for name in given if other[name] != given[name]):
                calls = [
                    replace(call, reply=renamed_in(call.reply, given[name], other[name])) for call in witness.calls
                ]
                after = self._run(replace(witness, calls=calls), given | {name: other[name]})
                tried[name] = None
                sent = _sent(after)
                for place, value in _sent(before).items():
                    owners = [each for each in given if given[each] == value]
                    if owners and name not in owners and sent.get(place, value) != value:
                        spills[-1][name, owners[0], *place] = (
                            f"Another {name} also changes {owners[0]} where it is sent to {place[0]}."
                        )
        # In one example, a value may equal another parameter's by chance.
        faults = (
            [text for key, text in spills[0].items() if all(key in each for each in spills)] if len(spills) > 1 else []
        )
        done = f"Ran against the recordings with other values ({', '.join(tried)}), and none changes what another says"
        return Findings(faults, [done] if tried else [])

    def on_other_days(self) -> Findings:
        if not (reckoning := clock_slice(self.code, self.callables)):
            return Findings([], [])
        witness, values, faults = self.seen[0], dict[date, list[Json]](), []
        words, arguments = witness.words, witness.example.arguments
        days = other_days(words)
        for day in [words.today, *days]:
            then = replace(witness, words=words.on(day))
            outcome = self._run(replace(then, calls=()), arguments, reckoning).outcome
            values[day] = outcome.result or []
            stumbles = outcome.error or any(isinstance(value, dict) and "error" in value for value in values[day])
            # The recordings may hold nothing for that day, so an error counts only if the reckoning fails too.
            if (error := self._run(then, arguments).outcome.error) and stumbles:
                faults.append(f'For "{shorten(words.task, 80)}" on {day:%A} {day}, the code fails: {error}.')
        kinds = list(dict.fromkeys(days.values()))
        done = (
            f"Ran on {len(days)} other days, and its dates move with the clock: {', '.join(kinds[:-1])} and {kinds[-1]}"
        )
        return Findings(faults[:1] or stuck_periods(words, values), [done])

    def untried(self, writers: Collection[str]) -> list[dict[str, Json]]:
        """The parts that no example entered, as {key, text, shown}."""
        tree, entered = ast.parse(self.code), set[str]()
        parts = parts_of(tree, writers)
        for witness in self.seen if parts else ():
            program = self._program(self.code, witness.example.arguments, witness.words)
            dry_run(
                watched(program, [part.key for part in parts], entered.add), self._offline(witness.calls), witness.calls
            )
        left = [part for part in parts if part.key not in entered]
        shown = outermost(left)
        found = [{"key": part.key, "text": f"No example {part.text}.", "shown": part in shown} for part in left]
        lists = [
            call for witness in self.seen for call in witness.calls if isinstance(call.reply, list) and not call.writes
        ]
        never_empty = {call.tool for call in lists} - {call.tool for call in lists if not call.reply}
        return found + [
            {"key": empty_list_from(tool), "text": f"No example got an empty list from {tool}.", "shown": True}
            for tool in sorted(never_empty & read_names(tree))
        ]

    def _run(self, witness: Witness, arguments: dict[str, Json], code: str = "") -> Trial:
        return dry_run(
            self._program(code or self.code, arguments, witness.words), self._offline(witness.calls), witness.calls
        )

    def _program(self, code: str, arguments: dict[str, Json], words: Words) -> Program:
        return Program(f"{code}\nresult = {call_of(self._name, arguments)}", words.moment, self.library)

    def _offline(self, calls: Sequence[Call]) -> Toolbox:
        """Tools that answer any arguments as they answered in the recording."""
        replies = {call.tool: call.reply for call in reversed(calls) if not call.error}

        def recorded(tool: Tool) -> Tool:
            def perform(*_: object) -> Json:
                if tool.name not in replies:
                    raise ToolError("no reply is recorded")
                return replies[tool.name]

            return replace(tool, perform=perform)

        return replace(self.toolbox, tools={tool.name: recorded(tool) for tool in self._tools})

    @cached_property
    def _tools(self) -> list[Tool]:
        used = read_names(ast.parse(f"{self.library}\n{self.code}"))
        return [tool for name, tool in self.toolbox.tools.items() if name in used]

    @cached_property
    def _name(self) -> str:
        return read_function(self.code).name


def _sent(trial: Trial) -> dict[tuple[Json, ...], Json]:
    """The arguments of each tool's first call, by their place."""
    first = {call.tool: call for call in reversed(trial.calls)}
    return {(tool, *path): value for tool, call in first.items() for path, value in leaves(call.arguments)}
