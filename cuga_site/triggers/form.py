"""The form for a schedule or a webhook: what it shows, and what comes back."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice

from django.utils import timezone

from agent.errors import Refused
from agent.values import Json, leaves, preview, storable
from cuga_site.chat.argument_forms import changed_arguments, fields_of
from cuga_site.triggers.arguments import as_taught
from cuga_site.triggers.models import MOST_SKIP_HOURS, Trigger
from flows.models import FlowVersion
from flows.replay.typed_values import read_form

REPEATS = {"minutes": "Every few minutes", "daily": "Daily", "weekdays": "On weekdays", "monthly": "Monthly"}
REPEATS["cron"] = "By a cron expression"
MINUTES = ("1", "2", "5", "10", "15", "20", "30")  # only what divides an hour keeps even gaps
DAYS = (*map(str, range(1, 29)), "L")  # the days that each month has
USUAL = re.compile(r"(\d\d?) (\d\d?) (\w+|\*) \* (\*|1-5)")
SHOWN_FIELDS = 400


def timing_of(cron: str) -> dict[str, str]:
    """The form's choices that give this expression."""
    timing = {"repeat": "cron", "minutes": "15", "time": "09:00", "day": "1", "cron": cron}
    if usual := USUAL.fullmatch(cron):
        timing |= {"time": f"{int(usual[2]):02}:{int(usual[1]):02}", "day": usual[3] if usual[3] in DAYS else "1"}
    tried = (timing | {"repeat": repeat, "minutes": minutes} for repeat in REPEATS for minutes in ("15", *MINUTES))
    return next(choices for choices in tried if cron_of(choices) == cron)


def cron_of(posted: Mapping[str, Json]) -> str:
    repeat = posted.get("repeat")
    if repeat == "minutes":
        return f"*/{posted.get('minutes')} * * * *".replace("*/1 ", "* ")
    if repeat not in ("daily", "weekdays", "monthly"):
        return " ".join(storable(posted.get("cron", "")).split())[:200]
    if not (time := re.fullmatch(r"([0-9]{2}):([0-9]{2})", posted.get("time", ""))):
        raise Refused("Choose a time of day.")
    days = {"daily": "* * *", "weekdays": "* * 1-5", "monthly": f"{posted.get('day')} * *"}
    return f"{int(time[2])} {int(time[1])} {days[repeat]}"


def rows_of(trigger: Trigger, version: FlowVersion) -> list[dict[str, Json]]:
    """A parameter has a fixed value, or a field of the payload, or the time of the last success."""
    rows = []
    for field in fields_of(version.parameters, trigger.arguments, version.taught):
        name = field.parameter.name
        source = "payload" if name in trigger.from_payload else "success" if name == trigger.last_success else "value"
        row = {"field": field, "name": name, "source": source, "path": trigger.from_payload.get(name, "")}
        rows.append(row | {"takes_time": as_taught(version, name, timezone.now()) is not None})
    return rows


def choices_of(posted: Mapping[str, Json], trigger: Trigger, version: FlowVersion, webhook: bool) -> dict[str, Json]:
    sources = {each.name: posted.get(f"source.{each.name}", "value") for each in version.signature}
    timed = [name for name, source in sources.items() if source == "success"]
    if len(timed) > 1:
        raise Refused("Only one parameter can take the time of the last success.")
    paths = {name: _text(posted, f"path.{name}") for name, source in sources.items() if source == "payload"}
    edited = read_form(
        version, changed_arguments(fields_of(version.parameters, trigger.arguments), posted), trigger.owner_id
    )
    # The value beside a field or a time is hidden, so only one that was stored with it, over REST, stays.
    was = {row["name"]: row["source"] for row in rows_of(trigger, version)}
    kept = {
        name: value
        for name, value in trigger.arguments.items()
        if name in was and sources[name] in (was[name], "value")
    }
    arguments = kept | {name: value for name, value in edited.items() if sources[name] == "value"}
    choices = {
        "arguments": {name: value for name, value in arguments.items() if value is not None},
        "last_success": "".join(timed),
        "time_zone": _text(posted, "time_zone"),
        "notify": posted["notify"] if posted.get("notify") in Trigger.Notify.values else Trigger.Notify.NEVER,
    }
    if version.writes:
        choices |= {name: name in posted for name in ("approve_writes", "skip_repeats")}
        choices["max_writes"] = int(_number(posted, "max_writes", "The number of changes", 1, 10**6))
        choices["skip_hours"] = _number(posted, "skip_days", "The number of days", 0.0001, MOST_SKIP_HOURS // 24) * 24
    return choices | (
        {"from_payload": paths, "condition": _text(posted, "condition")} if webhook else {"cron": cron_of(posted)}
    )


def fields_in(payload: Json) -> list[tuple[str, str]]:
    """The JMESPath of each value in a payload, with a glimpse of it."""

    def step(key: str | int) -> str:
        if isinstance(key, int):
            return f"[{key}]"
        return f".{key if key.isascii() and key.isidentifier() else json.dumps(key, ensure_ascii=False)}"

    found = islice((leaf for leaf in leaves(payload) if leaf[1] not in (None, "")), SHOWN_FIELDS)
    return [("".join(map(step, path)).removeprefix(".") or "@", preview(value, 60)) for path, value in found]


def _text(posted: Mapping[str, Json], name: str) -> str:
    if len(text := storable(posted.get(name, "")).strip()) > 1000:
        raise Refused("An expression can have 1,000 characters at most.")
    return text


def _number(posted: Mapping[str, Json], name: str, label: str, least: float, most: float) -> float:
    with suppress(ValueError):
        if least <= (number := float(posted.get(name, ""))) <= most:
            return number
    raise Refused(f"{label} has to be above 0, and {most:,} at most.")
