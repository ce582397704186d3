"""Each version that an earlier release verified is put once through the checks that it has not had."""

import logging

from django.db import transaction

from agent.background import Queue, chore, job, submit
from agent.errors import Refused
from agent.tools.registry import toolbox_for
from flows.models import FlowVersion, SavedFlow
from flows.replay import drift, value_checks
from flows.saving.parameters import described
from flows.saving.scrutiny import reason_for, scrutinise, witnesses
from flows.saving.versions import draft_of, evidence_of

log = logging.getLogger(__name__)


@chore(seconds=300)
def look_for_unexamined_flows() -> None:
    if SavedFlow.objects.filter(current__examined=False).exists():
        submit(Queue.AGENT, examine_flows)


@job
def examine_flows() -> None:
    flows = SavedFlow.objects.filter(current__examined=False).select_related("current", "owner")
    for flow in sorted(flows, key=lambda flow: len(flow.version.library)):  # a flow before those that call it
        try:
            _examine(flow)
        except Refused as error:
            log.info("%s is checked later: %s", flow.name, error)
        except Exception:  # one odd flow must not keep the others unchecked
            log.exception("%s could not be checked", flow.name)


def _examine(flow: SavedFlow) -> None:
    """It calls no tool, and changes neither the code nor what it takes."""
    version, toolbox, evidence = flow.version, toolbox_for(flow.owner), evidence_of(flow)
    if reason := drift.unavailable(version.tools, toolbox):
        raise Refused(reason)
    seen = witnesses(version.signature, version.examples, evidence)
    found = scrutinise(draft_of(version), version.signature, seen, toolbox, version.library, list(version.uses.all()))
    unsafe = [
        f"{hole.parameter} goes into {hole.landing.place} as it is, so a value can change what that does."
        for hole in found.holes
        if hole.refused and not hole.is_escaped
    ]
    fault = reason_for([*found.faults, *unsafe])
    calls = [call for given in evidence for call in given.calls or ()]
    now = drift.expectations(f"{version.library}\n{version.code}", toolbox, calls)
    shown = [(each.arguments, given.calls or ()) for each, given in zip(version.examples, evidence, strict=True)]
    now = {
        name: {"described": own["described"]} | value_checks.learned(toolbox.tools[name], shown)
        for name, own in now.items()
    }
    notes = {
        "tools": {name: own | now.get(name, {"described": {}}) for name, own in version.tools.items()},
        "parameters": [described(parameter, seen, toolbox).stored() for parameter in version.signature],
        "sources": found.sources,
        "untried": found.untried if all(given.calls is not None for given in evidence) else [],
    }
    with transaction.atomic():
        FlowVersion.objects.filter(pk=version.pk).update(examined=True, fault=fault, **notes)
        in_use = SavedFlow.objects.select_for_update().filter(pk=flow.pk, current=version, drift="").first()
        if fault and in_use:
            in_use.drift = fault
            in_use.save(update_fields=["drift", "updated_at"])
            log.warning("%s of %s is set aside until it is repaired. %s", flow.name, flow.owner, fault)
