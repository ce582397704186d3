"""A run that resumes goes through its journal again, also past calls of tools that have changed or gone since."""

from dataclasses import replace

from agent.tools.tool import Parameter, Tool, Toolbox, ToolError
from agent.values import Json
from flows.replay import drift


def with_departed(toolbox: Toolbox, expected: drift.Expected) -> Toolbox:
    """Each such tool takes the arguments that it took, so that its recorded calls answer. A new call fails."""

    def departed(name: str, why: str) -> Tool:
        def perform(*_: object) -> Json:
            raise ToolError(why)

        relied = expected[name]
        parameters = tuple(map(Parameter, relied["arguments"]))
        return Tool(name, "", parameters, {}, relied["writes"], perform, relied["server"], takes_more=True)

    if drift.unavailable(expected, toolbox):
        return toolbox
    changes = {name: drift.changed_description({name: relied}, toolbox) for name, relied in expected.items()}
    return replace(
        toolbox, tools={**toolbox.tools, **{name: departed(name, why) for name, why in changes.items() if why}}
    )
