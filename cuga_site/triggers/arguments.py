"""The arguments of a triggered run: fixed ones, those from a payload, and the time of the last success."""

import math
import re
from contextlib import suppress
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import jmespath

from agent.errors import Refused
from agent.models import Run
from agent.models.runs import current_instant
from agent.values import Json, preview, shorten, storable
from cuga_site.triggers.models import Trigger
from flows.language.values.readings import readings
from flows.models import FlowVersion
from flows.programs.conversions import ISO_DATE
from flows.replay.arguments import checked_arguments, typed_arguments

MILLISECONDS_FROM = 10**11  # a larger number is no time in seconds
MOST_GROWTH, COPYING = 100, {"to_string": 2, "join": 4}
LOCAL_TIME = re.compile(r"\d{4}-\d\d-\d\d([ T])\d\d:\d\d(:\d\d)?")


def arguments_for(trigger: Trigger, version: FlowVersion, taken: dict[str, Json]) -> dict[str, Json]:
    given = trigger.arguments | _since(trigger, version) | taken
    return checked_arguments(version, given, _today(trigger), trigger.owner_id)


def check_arguments(trigger: Trigger, version: FlowVersion) -> None:
    """Refuse a trigger that no payload could make run."""
    parameters = {parameter.name: parameter for parameter in version.signature}
    for name in {*trigger.from_payload, *filter(None, [trigger.last_success])} - parameters.keys():
        typed_arguments(version.signature, {name: None})  # which refuses it, and lists those that there are
    if trigger.last_success in trigger.from_payload:
        raise Refused(f"{trigger.last_success} cannot take both a field of the payload and the last success.")
    for expression in [*trigger.from_payload.values(), *filter(None, [trigger.condition])]:
        _check(expression)
    unknown, taught = trigger.from_payload.keys() - trigger.arguments.keys(), _taught(version)
    arguments_for(trigger, version, {name: taught.get(name, parameters[name].example) for name in unknown})


def is_wanted(trigger: Trigger, payload: Json) -> bool:
    return not trigger.condition or _search(f"!!({trigger.condition})", payload)


def taken_from(trigger: Trigger, payload: Json) -> dict[str, Json]:
    """A missing field leaves the fixed argument, but never the flow's default, which is some example's value."""
    found = {name: _search(expression, payload) for name, expression in trigger.from_payload.items()}
    for name, value in found.items():
        if value is None and name not in trigger.arguments:
            raise Refused(f"The payload has nothing at {trigger.from_payload[name]}, which is to give {name}.")
    return {name: value for name, value in found.items() if value is not None}


def as_worded(run: Run, arguments: dict[str, Json]) -> dict[str, Json]:
    """A run's arguments, with each date as its task put it, so that "yesterday" stays yesterday."""
    dates = [each for each in readings(run.task, run.moment.today) if each.kind == "date"]
    worded = {each.value: run.task[each.start : each.end] for each in dates}
    return {name: worded.get(value, value) if isinstance(value, str) else value for name, value in arguments.items()}


def as_taught(version: FlowVersion, name: str, local: datetime) -> Json:
    """A time in the form of a parameter's examples, or None if those are no times."""
    taught = _taught(version).get(name)
    if isinstance(taught, int | float):
        unit = 1000 if taught >= MILLISECONDS_FROM else 1
        return int(local.timestamp()) * unit if taught >= MILLISECONDS_FROM / 1000 else None
    if ISO_DATE.fullmatch(text := str(taught)):
        return local.date().isoformat()
    if found := LOCAL_TIME.fullmatch(text):
        return local.replace(tzinfo=None).isoformat(found[1], "seconds" if found[2] else "minutes")
    with suppress(ValueError):
        datetime.fromisoformat(text)
        return local.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return None


def _today(trigger: Trigger) -> date:
    return current_instant().astimezone(ZoneInfo(trigger.time_zone)).date()


def _taught(version: FlowVersion) -> dict[str, Json]:
    return {name: value for each in version.taught for name, value in each["arguments"].items()}


def _since(trigger: Trigger, version: FlowVersion) -> dict[str, Json]:
    """Before any success it is the fixed argument, or else the trigger's start."""
    if not (name := trigger.last_success):
        return {}
    local = (trigger.succeeded_at or trigger.created_at).astimezone(ZoneInfo(trigger.time_zone))
    if (value := as_taught(version, name, local)) is None:
        raise Refused(f"{name} is no date or time, so it cannot take the time of the last success.")
    return {} if name in trigger.arguments and not trigger.succeeded_at else {name: value}


def _check(expression: str) -> None:
    try:
        if _growth(jmespath.compile(expression).parsed) > MOST_GROWTH:
            raise Refused(f"{preview(expression, 80)} could multiply a payload's size. Do that work in the flow.")
        jmespath.search(expression, {})
    except jmespath.exceptions.JMESPathTypeError:  # a real payload may have what it needs
        return
    except (ValueError, RecursionError):
        raise Refused(f"{preview(expression, 80)} is no JMESPath expression, such as issue.number.") from None


def _growth(node: Json) -> int:
    """How many copies of its input an expression can make. It runs in the server, with no limit on its memory."""
    children = [_growth(child) for child in node["children"] if isinstance(child, dict)]
    if node["type"] in ("multi_select_list", "multi_select_dict"):
        return sum(children)
    return math.prod(children) * COPYING.get(node["value"] if node["type"] == "function_expression" else "", 1)


def _search(expression: str, payload: Json) -> Json:
    try:
        return jmespath.search(expression, payload)
    except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
        cause = shorten(storable(str(error)), 200)
        raise Refused(f"{preview(expression, 80)} does not fit the payload: {cause}") from None
