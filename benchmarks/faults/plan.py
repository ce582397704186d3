"""Which fault strikes when. The seed decides all of it; only the machine's timing differs between passes."""

import random
from dataclasses import dataclass

KILL_WEB, KILL_WORKER, TIME_OUT = "kill -9 a web process", "kill -9 a worker", "a tool times out after it acted"
REFUSE = "the service turns a write away for a while"
RESTART_VALKEY, RESTART_POSTGRES = "crash and restart Valkey", "crash and restart PostgreSQL"
KINDS = {
    "default": [KILL_WEB, KILL_WEB, TIME_OUT],
    "scaled": [KILL_WORKER, RESTART_POSTGRES, RESTART_VALKEY, TIME_OUT, KILL_WEB, KILL_WORKER],
}
ACCEPTED, MODEL, BEFORE_WRITE, AFTER_WRITE = "accepted", "model asked", "write arrived", "write made"
POINTS = {
    "flow": [ACCEPTED, BEFORE_WRITE, AFTER_WRITE],
    "batch": [ACCEPTED, BEFORE_WRITE, AFTER_WRITE],
    "agent": [ACCEPTED, MODEL, BEFORE_WRITE, AFTER_WRITE],
    "save": [ACCEPTED, MODEL, MODEL],
}
WRITES_A_FLOW, ROWS = 3, 6
TICKETS = 4  # among a batch's rows, so that some run side by side and some have to keep their order
WRITES = {"flow": WRITES_A_FLOW, "batch": WRITES_A_FLOW * ROWS, "agent": 1}
TRIGGERED = ("schedule", "webhook")


@dataclass(frozen=True)
class Fault:
    number: int
    kind: str
    work: str  # whose progress sets it off
    point: str
    passes: int  # how often the work passes that point unharmed
    delay: float  # seconds from the point to the fault; with none, the service holds its reply until then
    victim: int  # of two processes
    lose_write: bool  # a write that had only arrived is not made


def plan(way: str, count: int, seed: int, triggers: bool = False) -> list[Fault]:
    chance, faults = random.Random(f"{way} {seed}"), []
    kinds = KINDS[way] + [REFUSE] * triggers
    for number in range(count):
        kind = kinds[number % len(kinds)]
        work = chance.choice(TRIGGERED if triggers else list(WRITES if kind == TIME_OUT else POINTS))
        like = "flow" if triggers else work
        point = {TIME_OUT: AFTER_WRITE, REFUSE: BEFORE_WRITE}.get(kind) or chance.choice(POINTS[like])
        passes = chance.randrange(WRITES[like]) if point in (BEFORE_WRITE, AFTER_WRITE) else 0
        held = kind in (TIME_OUT, REFUSE) or chance.random() < 0.4
        delay = 0 if held else chance.uniform(0, 0.4 if work == "save" else 0.06)
        faults.append(Fault(number, kind, work, point, passes, delay, chance.randrange(2), chance.random() < 0.5))
    return faults
