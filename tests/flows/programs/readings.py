"""Generalize programs on one day, and run what comes out in the sandbox on another."""

from datetime import datetime
from zoneinfo import ZoneInfo

from agent.clock import Moment
from agent.sandbox.interpreter import Program, execute
from agent.tools.tool import Parameter, Tool
from flows.programs.conversions import Words
from flows.programs.function import call_of
from flows.programs.generalize import Solved, generalize
from flows.programs.quoting.templates import with_escapes
from flows.programs.rivals import in_each_order

VERSION = Parameter("version", {"enum": ["2026-05-01"]})
TOOLS = {"send": Tool("send", "", (VERSION,), {}, True, lambda given, _: given)}


def moment(day, zone="UTC"):
    return Moment(datetime.fromisoformat(f"{day}T10:20").replace(tzinfo=ZoneInfo(zone)), zone, 0)


def readings(arguments, day="2026-06-10", zone="UTC"):
    """For {task: the arguments of send}."""
    examples = [Solved(Words(task, moment(day, zone)), f"result = send({given})") for task, given in arguments.items()]
    drafts = (with_escapes(draft, TOOLS) for draft in generalize(examples, {}, TOOLS))
    return [each for draft in drafts for each in in_each_order(draft, examples[0].words)]


def sent(draft, *values, day="2026-06-10", zone="UTC"):
    call = call_of("flow", dict(zip(draft.arguments[0], values, strict=True)))
    outcome = execute(Program(f"{draft.code}\nresult = {call}", moment(day, zone)), lambda asked: asked.keywords, TOOLS)
    assert not outcome.error, draft.code
    return outcome.result
