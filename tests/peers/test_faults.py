"""A short, seeded pass of the fault harness, and proof that its audit can fail."""

from contextlib import ExitStack

import pytest

from benchmarks.faults import audit
from benchmarks.faults.harness import Harness, endure
from benchmarks.faults.plan import KINDS, REFUSE, plan
from tests.peers.programs import needs
from tests.support.servers import PROGRAMS

pytestmark = pytest.mark.peers


@pytest.mark.parametrize("way", KINDS)
def test_each_kind_of_fault_leaves_no_write_repeated_and_no_run_lost(way, home):
    needs(*PROGRAMS)
    report = endure(way, plan(way, len(KINDS[way]), seed=2), home)
    assert report.violations == []
    assert report.faults.keys() == set(KINDS[way])
    assert report.figures["outcomes put to a person"] >= 1


@pytest.mark.parametrize("way", KINDS)
def test_each_kind_of_fault_leaves_each_tick_and_delivery_with_one_run(way, home):
    needs(*PROGRAMS)
    report = endure(way, plan(way, len(KINDS[way]) + 1, seed=2, triggers=True), home)
    assert report.violations == [] and report.faults.keys() == {*KINDS[way], REFUSE}


def test_the_audit_notices_each_broken_promise(home):
    with ExitStack() as started:
        harness = Harness("default", home, started)
        service, person = harness.service, harness.person
        service.writes += [("/tickets/1001/comments", {"text": "twice"})] * 2
        service.unanswered.add("in doubt")
        person.runs["vanished"] = ["never made"]
        person.saves.append("vanished")
        kinds = {found.split(":")[0] for found in audit.violations(harness.query, service, person)}
        harness.triggers.fired.append("never run")
        assert list(harness.triggers.violations()) == ["lost: never run has had 0 runs"]
    assert kinds == {"repeated", "lost", "unasked", "misrecorded", "half saved"}
