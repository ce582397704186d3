"""A user's flows as MCP tools. None of them answers a question, so a caller cannot approve its own writes."""

from collections.abc import Awaitable
from functools import partial
from uuid import UUID

from django.urls import reverse

from agent.errors import Refused
from agent.models import Run
from agent.runs.approval import LEFT_OUT
from agent.values import Json, storable
from cuga_site.mcp.endpoints import StreamableHttp
from cuga_site.mcp.tools import Caller, ServedTool
from cuga_site.runs.await_run import Waiter
from cuga_site.runs.start import start_flow
from flows.language.parameters import Parameter
from flows.models import SavedFlow

OUTCOME = "get-run-outcome"  # no flow's name has a hyphen
WAIT_SECONDS = 45  # clients commonly give up after 60
TYPES = {"str": "string", "int": "integer", "float": "number", "bool": "boolean"}
OUTCOME_ABOUT = "Fetch the outcome of a flow that was still running, or was waiting for its user's approval."
OUTCOME_SCHEMA = {"type": "object", "properties": {"run": {"type": "string", "format": "uuid"}}, "required": ["run"]}
PARTIAL = "The user left out these changes, which were not made, though the result may count them."
LATER = f"Do not call the flow again: call {OUTCOME} with this run's id."


def flow_tools(caller: Caller) -> list[ServedTool]:
    flows = SavedFlow.objects.visible_to(caller.user).select_related("current")
    if caller.wanted is not None:
        flows = flows.known_as([storable(caller.wanted)])
    by_name = {
        caller.wanted or flow.name: flow for flow in sorted(flows, key=lambda flow: flow.owner_id == caller.user.pk)
    }
    # One that cannot run is not listed, but a call to it is told why.
    tools = [_tool(caller, *each) for each in by_name.items() if caller.wanted or each[1].status == "in use"]
    return [*tools, ServedTool(OUTCOME, OUTCOME_ABOUT, OUTCOME_SCHEMA, partial(_fetch, caller), read_only=True)]


def _tool(caller: Caller, name: str, flow: SavedFlow) -> ServedTool:
    def call(arguments: dict[str, Json]) -> Awaitable[Json]:
        waiter = _waiter(caller)
        return waiter.outcome(start_flow(caller.user, flow, arguments, waiter.begin).pk)

    version = flow.version
    about = [flow.description, *(f"For tasks like: {pattern}" for pattern in version.patterns[:3])]
    about += ["It changes data, and may wait for its user's approval."] * version.writes
    schema = {
        "type": "object",
        "properties": {parameter.name: _schema_of(parameter) for parameter in version.signature},
        "required": [parameter.name for parameter in version.signature if parameter.required],
        "additionalProperties": False,
    }
    return ServedTool(name, "\n".join(filter(None, about)), schema, call, read_only=not version.writes)


def _schema_of(parameter: Parameter) -> dict[str, Json]:
    schema: dict[str, Json] = {"type": TYPES[parameter.type.removeprefix("list[").removesuffix("]")]}
    if parameter.choices:
        schema["enum"] = list(parameter.choices)
    if parameter.type.startswith("list["):
        schema = {"type": "array", "items": schema}
    examples = None if parameter.example is None else [parameter.example]
    notes = {"description": parameter.description or None, "examples": examples, "default": parameter.default}
    return schema | {key: note for key, note in notes.items() if note is not None}


def _fetch(caller: Caller, arguments: dict[str, Json]) -> Awaitable[Json]:
    try:
        run = Run.objects.only("pk").get(pk=UUID(str(arguments.get("run"))), owner=caller.user)
    except (ValueError, Run.DoesNotExist):
        raise Refused("You have no such run. Give `run` from the reply of a flow.") from None
    return _waiter(caller).outcome(run.pk)


def _waiter(caller: Caller) -> Waiter[Json]:
    return Waiter(WAIT_SECONDS, partial(_presented, caller.site))


def _presented(site: str, run: Run) -> dict[str, Json]:
    page = site + reverse("run", args=[run.pk])
    common = {"status": run.status, "run": str(run.pk), "page": page}
    if run.status == Run.Status.SUCCEEDED:
        partly = {"message": PARTIAL, LEFT_OUT: run.details[LEFT_OUT]} if LEFT_OUT in run.details else {}
        return {"result": run.result, **common, **partly}
    if run.status == Run.Status.WAITING:
        message = f"Only the user can answer this question. Ask them to open {page}. {LATER}"
        return {**common, "question": run.question["text"], "calls": run.question.get("calls", []), "message": message}
    if run.status in Run.BUSY:
        return {**common, "message": f"The flow has not ended yet. {LATER}"}
    raise Refused(f"The run {'failed' if run.status == Run.Status.FAILED else 'was stopped'}. {run.error} See {page}")


ENDPOINTS = {"/mcp": StreamableHttp("cuga-flows", flow_tools)}
