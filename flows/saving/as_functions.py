"""Saved flows as functions, for the agent and for other flows."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass

from django.contrib.auth.models import User

from agent.config import config
from agent.runs.assignment import Function
from agent.runs.execution import Execution
from agent.tools.tool import Toolbox
from flows.compatibility.names import under_name
from flows.models import FlowVersion, SavedFlow
from flows.programs.function import named_as, read_function
from flows.recognition.suggestions import fitting_flows


@dataclass(frozen=True)
class Library:
    """The flows that some code calls."""

    flows: tuple[SavedFlow, ...]

    @property
    def code(self) -> str:
        return "\n".join(definitions(flow.version) for flow in self.flows)

    def all_flows(self) -> list[SavedFlow]:
        indirect = SavedFlow.objects.filter(used_by__in=[flow.version for flow in self.flows]) if self.flows else []
        return list({*self.flows, *indirect})


def definitions(version: FlowVersion) -> str:
    return f"{version.library}\n{version.code}".lstrip("\n")


def library_for(user: User, names: Iterable[str]) -> Library:
    wanted = set(names)
    flows = SavedFlow.objects.visible_to(user).known_as(wanted).select_related("current")
    own_last = sorted(flows, key=lambda flow: flow.owner_id == user.pk)
    called = {name: under_name(flow, name) for flow in own_last for name in flow.names if name in wanted}
    return Library(tuple(called.values()))


def writers(user: User, toolbox: Toolbox) -> set[str]:
    """The names of the tools and flows that write."""
    flows = SavedFlow.objects.visible_to(user).filter(current__writes=True)
    return {name for name, tool in toolbox.tools.items() if tool.writes} | flows.all_names()


def functions_for(execution: Execution) -> list[Function]:
    """The flows that may do part of a run's task. None that the user or a replay has just turned down."""
    run = execution.run
    if not config().save_reuse or run.request.get("agent") or {"derailed", "declined"} & run.details.keys():
        return []

    def version_ids() -> list[int]:
        flows = SavedFlow.objects.filter(pk__in=fitting_flows(run.owner, run.task))
        return list(flows.values_list("current_id", flat=True))

    versions = FlowVersion.objects.filter(pk__in=execution.journal.decide("flows as functions", version_ids))
    offered = list(versions.select_related("flow").order_by("pk"))
    # The model's code calls them by the names that they had then.
    names = (
        execution.journal.decide("names of flows", lambda: {each.pk: each.flow.name for each in offered})
        if offered
        else {}
    )
    for version in offered:
        version.code = named_as(version.code, names.get(str(version.pk), version.flow.name))
    return list(map(as_function, offered))


def as_function(version: FlowVersion) -> Function:
    function = read_function(version.code)
    returns = f" -> {ast.unparse(function.returns)}" if function.returns else ""
    signature = f"{function.name}({ast.unparse(function.args)}){returns}"
    return Function(function.name, signature, version.flow.description or version.patterns[0], definitions(version))
