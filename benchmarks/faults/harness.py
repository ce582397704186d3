"""Run the real product, and strike it while it works."""

import signal
import sqlite3
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx2

from benchmarks.faults import audit, plan
from benchmarks.faults.person import Person
from benchmarks.faults.plan import Fault
from benchmarks.faults.service import Service, Tripwire
from benchmarks.faults.triggers import Triggers
from tests.support.cluster import Cluster
from tests.support.product import Product
from tests.support.scripted_model import ScriptedModel
from tests.support.servers import Postgres, Valkey

SETTINGS = {"CUGA_SERVER__LEASE_SECONDS": "2", "CUGA_LIMITS__TOOL_SECONDS": "3", "CUGA_SERVER__LOG_FORMAT": "json"}
STUCK_SECONDS = 120
BYSTANDERS = ("batch", "flow", "flow")


@dataclass
class Report:
    faults: Counter[str] = field(default_factory=Counter)
    figures: dict[str, int] = field(default_factory=dict)
    violations: list[str] = field(default_factory=list)


def endure(way: str, faults: list[Fault], home: Path, on_fault: Callable[[Fault], None] = lambda _: None) -> Report:
    with ExitStack() as started:
        harness, report = Harness(way, home, started), Report()
        if faults[0].work in plan.TRIGGERED:
            harness.triggers.set_up()
        for fault in faults:
            on_fault(fault)
            if stuck := harness.inflict(fault):
                report.violations.append(f"stuck: {stuck} after {fault}")
                break
            report.faults[fault.kind] += 1
        harness.triggers.stop()
        _until(lambda: report.violations or not harness.attend())
        report.violations += [
            *audit.violations(harness.query, harness.service, harness.person),
            *harness.triggers.violations(),
        ]
        if not _until(lambda: not audit.unwritten_files(harness.query, home)):
            report.violations.append(f"half saved: no file for {audit.unwritten_files(harness.query, home)}")
        report.figures = harness.figures()
        return report


class Harness:
    def __init__(self, way: str, home: Path, started: ExitStack) -> None:
        self.home, self.scaled = home, way == "scaled"
        self.service = started.enter_context(closing(Service()))
        model = started.enter_context(closing(ScriptedModel()))
        environment = {**SETTINGS, **model.environment, "DATABASE_URL": "", "REDIS_URL": ""}
        if self.scaled:
            self.postgres, self.valkey = started.enter_context(Postgres()), started.enter_context(Valkey())
            environment |= {"DATABASE_URL": self.postgres.url, "REDIS_URL": self.valkey.url}
        webs, workers = (2, 2) if self.scaled else (1, 0)
        cluster = Cluster(home, environment, webs, workers, {"helpdesk": self.service.document_url})
        self.cluster = started.enter_context(cluster).start()
        self.person = Person(cluster, self.service, model)
        self.triggers = Triggers(self.person, self.query)

    def inflict(self, fault: Fault) -> object:
        """Start work, strike, and see the work to its end. Returns what did not end."""
        tag = f"n{fault.number}x"
        triggered = fault.work in plan.TRIGGERED
        source, bystanders = (self.triggers, (*plan.TRIGGERED, "webhook")) if triggered else (self.person, BYSTANDERS)
        start = source.prepare(fault.work, tag)
        others = [source.prepare(work, f"n{fault.number}by{at}") for at, work in enumerate(bystanders)]
        self.service.wire = wire = Tripwire(fault, tag)
        for send in (*others, start):
            send()
        if fault.point != plan.ACCEPTED and not _until(lambda: wire.tripped.wait(0.2) or not self._attend(wire)):
            return "the work never reached its point"
        time.sleep(fault.delay)
        mend = self._strike(fault, wire)
        wire.tripped.set()
        wire.released.set()
        with suppress(httpx2.HTTPError):  # it may be refused, but if it is accepted it has to be done
            source.prepare("webhook" if triggered else "flow", f"n{fault.number}meanwhile")()
        mend()
        return None if _until(lambda: not self.attend()) else self.attend()

    def attend(self) -> list[str]:
        return [*self.triggers.attend(), *self.person.attend()]

    def query(self, statement: str) -> list[tuple[Any, ...]]:
        if self.scaled:
            return self.postgres.query(statement)
        with closing(sqlite3.connect(self.home / ".cuga/cuga.sqlite3", timeout=30, isolation_level=None)) as database:
            return database.execute(statement).fetchall()

    def figures(self) -> dict[str, int]:
        return {
            "runs": self.query("SELECT count(*) FROM agent_run")[0][0],
            "runs that were resumed": self.query("SELECT count(*) FROM agent_run WHERE recoveries > 0")[0][0],
            "batches": len(self.person.batches),
            "saves": len(self.person.saves),
            "ticks and deliveries": len(self.triggers.fired),
            "runs of a schedule for every minute": len(self.triggers.beats()),
            "writes": len(self.service.writes),
            "outcomes put to a person": len(set(self.person.asked)),
        }

    def _attend(self, wire: Tripwire) -> bool:
        """The work may ask something on its way to the point."""
        self.person.attend()
        return not wire.tripped.is_set()

    def _strike(self, fault: Fault, wire: Tripwire) -> Callable[[], object]:
        """Returns what brings the victim back."""
        if fault.kind == plan.REFUSE:
            return lambda: None
        if fault.kind == plan.TIME_OUT:
            _until(lambda: self.person.attend() is not None and wire.text in self.person.asked)
            return lambda: None
        if fault.kind in (plan.RESTART_POSTGRES, plan.RESTART_VALKEY):
            server = self.postgres if fault.kind == plan.RESTART_POSTGRES else self.valkey
            server.crash()
            return server.start
        processes = self.cluster.webs if fault.kind == plan.KILL_WEB else self.cluster.workers
        return self._kill(processes[fault.victim % len(processes)])

    def _kill(self, victim: Product) -> Callable[[], object]:
        victim.stop(signal.SIGKILL)
        with (self.home / "killed.log").open("a") as logs:
            logs.write(victim.log)
        return victim.start


def _until(condition: Callable[[], object]) -> bool:
    deadline = time.monotonic() + STUCK_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.25)
    return True
