"""What a flow's tagger learns from: examples, accepted offers, the user's latest replays and a model's paraphrases."""

from functools import lru_cache
from uuid import UUID

from django.db.models import TextField
from django.db.models.functions import Cast

from agent.models import Run
from flows.language.argument_spans import Placing, place
from flows.language.parameters import Example
from flows.language.tagger import Matrix, Tagger, train
from flows.language.tasks import Task
from flows.language.templates import render
from flows.recognition import meaning
from flows.recognition.index import Entry, compiled

MAX_WORDS = 500  # which keeps the training well under a second
RECENT_RUNS, REPLAYS = 500, 10


def tagger_for(entry: Entry) -> Tagger:
    recent = Run.objects.filter(owner=entry.reader_id).order_by("-created_at").values("pk")[:RECENT_RUNS]
    replays = Run.objects.filter(pk__in=recent, flow_version_id=entry.version_id, status=Run.Status.SUCCEEDED)
    recognised = replays.alias(text=Cast("details", TextField())).filter(text__contains='"match":')
    latest = recognised.order_by("-created_at").values_list("pk", flat=True)[:REPLAYS]
    return _trained(entry, meaning.model(), tuple(latest))


@lru_cache(maxsize=256)
def _trained(entry: Entry, model: str, replays: tuple[UUID, ...]) -> Tagger:
    patterns, runs = compiled(entry), Run.objects.filter(pk__in=replays) if replays else ()
    examples, today = list(patterns.examples), patterns.examples[0].today
    for at, text in enumerate(entry.paraphrases):
        samples = {name: own[at % len(own)] for name, slot in patterns.slots.items() if (own := slot.samples)}
        written = render(text, {name: each.text for name, each in samples.items()})
        examples.append(Example(written, {name: each.value for name, each in samples.items()}, today))
    examples += [
        Example(run.task, run.arguments, run.moment.today) for run in runs if len(run.details.get("flows", ())) == 1
    ]
    rows: list[tuple[Task, Placing, Matrix]] = []
    room, usual = MAX_WORDS, [set(each.template.names) for each in patterns.patterns]
    for example, placing in zip(examples, place([s.parameter for s in patterns.slots.values()], examples), strict=True):
        task = Task(example.task, example.today)
        if not rows or ({name for _, name in placing} in usual and (room := room - len(task.words)) > 0):
            rows.append((task, placing, meaning.in_context(task.text)))
    return train(patterns.slots, rows)
