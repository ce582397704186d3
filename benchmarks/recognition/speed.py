"""How long a decision takes among many flows, which share a small vocabulary and so resemble each other."""

import random
import statistics
import time
from itertools import product

from django.contrib.auth.models import User
from django.db.models import OuterRef

from agent.llm import embeddings
from benchmarks.recognition.sets import TODAY
from flows.language.matching import Budget
from flows.language.parameters import Example
from flows.language.tasks import Task
from flows.models import FlowVersion, SavedFlow
from flows.models.wordings import note_change
from flows.recognition.recognise import by_pattern, recognise
from flows.recognition.suggestions import suggest

TRIALS = 150
VERBS = "list count archive export close delete approve print copy lock"
STATES = "open overdue draft urgent pending signed failed shared private unpaid"
THINGS = (
    "invoices orders tickets contracts shipments reports leads quotes payments refunds claims bookings reviews "
    "projects assets licences devices surveys campaigns budgets receipts permits samples courses alerts"
)
ENDINGS = (
    "of {name} above {n}",
    "from the last {n} days for {name}",
    "in batch {n} owned by {name}",
    "that {name} put on shelf {n}",
)
NAMES = ("Ana Ruiz", "Tom Becker", "Mei Lin", "Omar Haddad", "Eva Novak")


def report(sizes):
    embeddings.preload().result()
    wordings = [" ".join(parts) for parts in product(VERBS.split(), STATES.split(), THINGS.split(), ENDINGS)]
    random.Random(0).shuffle(wordings)
    owners = {size: _owner_of(wordings[:size]) for size in sizes}
    for kind, (decide, vary) in KINDS.items():
        chance, times = random.Random(kind), {size: [] for size in sizes}
        for _, (size, owner) in product(range(TRIALS), owners.items()):  # in turns, so that all meet the same load
            task = vary(chance.choice(wordings[:size])).format(name=chance.choice(NAMES), n=chance.randint(2, 999))
            wall, processor = time.perf_counter(), time.thread_time()
            decide(owner, task)
            times[size].append((time.perf_counter() - wall, time.thread_time() - processor))
        for size, taken in times.items():
            wall, processor = map(_summary, zip(*taken, strict=True))
            print(f"{kind:28} among {size:6} flows: {wall}; on the processor: {processor}", flush=True)


def _summary(seconds):
    median, p95 = statistics.median(seconds), statistics.quantiles(seconds, n=20)[-1]
    return f"median {1000 * median:5.1f} ms, p95 {1000 * p95:5.1f} ms"


def _owner_of(wordings):
    owner = User.objects.create_user(f"owner of {len(wordings)}")
    flows = SavedFlow.objects.bulk_create(SavedFlow(owner=owner, name=f"flow_{at}") for at in range(len(wordings)))
    FlowVersion.objects.bulk_create(map(_version, flows, wordings))
    SavedFlow.objects.filter(owner=owner).update(current=FlowVersion.objects.filter(flow=OuterRef("pk")).values("pk"))
    note_change(*(flow.pk for flow in flows))
    started = time.perf_counter()
    _by_pattern(owner, "hello")
    print(f"{len(wordings)} flows indexed in {time.perf_counter() - started:.2f} s")
    return owner


def _version(flow, wording):
    examples = [{"name": "Kim Park", "n": 14}, {"name": "Raj Patel", "n": 250}]
    return FlowVersion(
        flow=flow,
        number=1,
        parameters=[{"name": "name", "type": "str"}, {"name": "n", "type": "int"}],
        patterns=[wording],
        taught=[Example(wording.format(**arguments), arguments, TODAY).stored() for arguments in examples],
    )


def _by_pattern(owner, task):
    return by_pattern(owner, Task(task, TODAY), Budget())


def _replayed(owner, task):
    match = recognise(owner, task, TODAY)
    assert match.decision == "replay", f"{task}: {match.reason}"


def _not_replayed(owner, task):
    match = recognise(owner, task, TODAY)
    assert match.decision != "replay", f"{task}: {match.reason}"


KINDS = {
    "hit": (_replayed, str),
    "near miss, by pattern": (_by_pattern, lambda wording: f"{wording} unless it is disputed"),
    "near miss, whole decision": (_not_replayed, lambda wording: f"{wording} unless it is disputed"),
    "new wording, whole decision": (_not_replayed, lambda wording: f"I have to {wording}"),
    "suggestions": (suggest, lambda wording: wording[:14]),
}
