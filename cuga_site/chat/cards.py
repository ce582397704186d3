"""What the chat shows of a run. The page and the websocket both send these cards, rendered here."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from uuid import UUID
from zoneinfo import ZoneInfo

from django.db.models import Case, Count, F, Q, QuerySet, When
from django.template.defaultfilters import pluralize
from django.template.loader import render_to_string

from agent.background import Queue, why_unserved
from agent.config import config
from agent.models import Run, Step
from agent.runs.approval import QUESTION as APPROVAL
from agent.runs.result_in_words import answer_from
from agent.runs.unattended import OUTAGE, TRIGGER, is_postponed
from agent.tools.builtin.files import WRITE_FILE
from agent.values import Json, digest, duration, storable
from cuga_site.chat.argument_forms import Field, fields_of
from cuga_site.chat.call_tables import merged_meanings
from cuga_site.chat.in_short import in_short
from cuga_site.chat.results.parts import Part, result_parts
from cuga_site.chat.results.readable import as_text, without_stand_ins
from cuga_site.chat.write_lists import WriteList, write_lists
from flows.models import Proposal, Solution
from flows.saving.examples import why_not_savable
from memory.corrections.remarks import NOTED
from memory.feedback import rating_of
from memory.models import Remark

TURNS = 30  # runs on a page at first
SHOWN_STEPS = 150  # beyond this many, tool calls are only counted
FENCED = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)


@dataclass(frozen=True)
class Rendered:
    anchor: str  # its id in the page
    stamp: str  # changes when the HTML does
    created: float
    html: str


@dataclass(frozen=True)
class Card:
    run: Run
    steps: Sequence[Step]  # without decisions; each has its output as `said`, unless it is a tool's reply
    call_count: int
    sequels: list[Run]
    writes: WriteList | None
    proposal: Proposal | None  # one that this is the last run of
    remarks: Sequence[Remark]  # the one that it answers, and the reasons that were given on it

    @property
    def busy(self) -> bool:
        return self.run.status in Run.BUSY

    @property
    def ended(self) -> bool:
        return self.run.status in Run.ENDED

    @property
    def summary(self) -> str:
        """The line that the steps fold into."""
        run = self.run
        counts = {"tool call": self.call_count, "model call": run.model_calls, "token": run.tokens}
        said = [f"{count:,} {noun}{pluralize(count)}" for noun, count in counts.items() if count]
        return " · ".join([f"Worked for {duration(run.seconds)}", *said]) if self.ended else "Steps so far"

    @property
    def activity(self) -> str:
        if self.run.route == Run.Route.SAVE:
            return "Working on the flow"
        running = any(step.kind == Step.Kind.CODE and step.state == Step.State.OPEN for step in self.steps)
        return "Running the code" if running else "Thinking"

    @property
    def held_up(self) -> str:
        """Why nothing is working on a queued run."""
        run = self.run
        if is_postponed(run):
            outage = run.details[OUTAGE]
            until = datetime.fromtimestamp(outage["until"], ZoneInfo(run.time_zone))
            return f"{outage['reason'].rstrip('.')}. The run goes on from there at {until:%H:%M:%S %Z}."
        return why_unserved(Queue(run.queue)) if run.status == Run.Status.QUEUED else ""

    @property
    def typed_by_user(self) -> bool:
        """False for a save, for a task that is done again, and for a trigger's run."""
        run = self.run
        return run.route != Run.Route.SAVE and not (run.source_id or run.request.get("agent") or TRIGGER in run.request)

    @cached_property
    def timeline(self) -> list[tuple[Step, str]]:
        """The steps that fold away, each model reply with the words that it had beside its code."""
        shown = (step for step in self.steps if step.kind not in (Step.Kind.NOTE, Step.Kind.QUESTION))
        return [(step, _words(step) if step.kind == Step.Kind.MODEL else "") for step in shown]

    @property
    def calls(self) -> list[Step]:
        return [step for step in self.steps if step.kind == Step.Kind.CALL]

    @property
    def unlisted_calls(self) -> int:
        return self.call_count - len(self.calls)

    @property
    def history(self) -> list[Step]:
        """Progress notes, answered questions, and an approval that was never answered, in their order."""
        kinds = (Step.Kind.NOTE, Step.Kind.QUESTION)
        past = (step for step in self.steps if step.kind in kinds and vars(step)["said"] != self.run.answer)
        return [step for step in past if step.state == Step.State.DONE or (self.ended and step.name == APPROVAL)]

    @cached_property
    def meanings(self) -> dict[str, Json]:
        """What the run's approvals have said of its writes."""
        return merged_meanings(step.input for step in self.steps if step.kind == Step.Kind.QUESTION)

    @property
    def dry_writes(self) -> list[Json]:
        writes = (step for step in self.calls if step.writes and step.state == Step.State.DRY)
        return [{"tool": step.name, "arguments": without_stand_ins(step.input)} for step in writes]

    @property
    def files(self) -> list[tuple[str, int]]:
        """Each file that the run wrote, with the step that last did."""
        written = (write for write in (self.writes.made if self.writes else ()) if write.tool == WRITE_FILE)
        return list({write.arguments["path"]: write.step for write in written}.items())

    @property
    def always_allow_writes(self) -> int:
        return config().limits.always_allow_writes

    @property
    def question_templates(self) -> list[str]:
        return [f"chat/questions/{self.run.question['kind']}.html", "chat/questions/other.html"]

    @property
    def fields(self) -> list[Field]:
        return offered_fields(self.run.question)

    @cached_property
    def prose(self) -> str:
        """The answer, where it is the model's words. Data is never read as Markdown, which would alter it."""
        run = self.run
        untouched = isinstance(run.result, str) and run.route == Run.Route.AGENT and not self.call_count
        return run.answer if untouched or run.answer != answer_from(run.result) else ""

    @cached_property
    def parts(self) -> list[Part]:
        parts = result_parts(self.run)
        return [] if self.prose and not any(part.table for part in parts) else parts

    @cached_property
    def in_short(self) -> str:
        return in_short(self.run, self.steps, self.unlisted_calls, self.writes)

    @property
    def first_seconds(self) -> float | None:
        """What the runs that taught a replay's flows took together."""
        times = [flow["first_seconds"] for flow in self.run.details.get("flows", [])]
        return sum(times) if times and all(times) else None

    @property
    def asked_model(self) -> bool:
        return any(flow.get("model") for flow in self.run.details.get("flows", []))

    @property
    def times_faster(self) -> float | None:
        ratio = self.first_seconds / self.run.seconds if self.first_seconds and self.run.seconds else 0
        return ratio if ratio >= 1.5 else None

    @property
    def offers_save(self) -> bool:
        saves = (run for run in self.sequels if run.route == Run.Route.SAVE)
        taken = any(run.status not in Run.BROKEN_OFF for run in saves)
        return not taken and not why_not_savable(self.run)

    @property
    def redone(self) -> bool:
        return any(run.route != Run.Route.SAVE for run in self.sequels)

    @property
    def offers_rejection(self) -> bool:
        return self.run.route == Run.Route.REPLAY and "use" not in self.run.request and not self.redone

    @property
    def offers_resending(self) -> bool:
        run = self.run
        return run.status != Run.Status.SUCCEEDED and bool(run.conversation_id) and "use" not in run.request

    @property
    def offers_retry(self) -> bool:
        return self.run.status in Run.BROKEN_OFF and "batch" not in self.run.request and not self.redone

    @property
    def offers_rating(self) -> bool:
        """Memory learns from the agent's runs. A wrong replay is rejected instead."""
        return self.takes_reasons and self.run.status == Run.Status.SUCCEEDED and NOTED not in self.run.details

    @property
    def takes_reasons(self) -> bool:
        """Only the agent follows what is remembered."""
        return self.run.route == Run.Route.AGENT and config().memory_enabled

    @property
    def asks_why(self) -> bool:
        return self.rating == "down" and all(remark.answer_id for remark in self.remarks)

    @property
    def rating(self) -> str:
        return rating_of(self.run)

    @property
    def announcement(self) -> str:
        """What a screen reader says when the run settles."""
        run = self.run
        return "" if self.busy else (run.question["text"] if run.question else run.error or run.answer)[:300]


def anchor_of(run_id: object) -> str:
    return f"run-{run_id}"


def offered_fields(question: Json) -> list[Field]:
    """The arguments that a confirmation lets one edit. A chain has none."""
    return fields_of(question["parameters"], question["arguments"]) if len(question.get("uses", ())) == 1 else []


def rendered_cards(runs: QuerySet[Run]) -> list[Rendered]:
    """Oldest first, in a number of queries that does not depend on the runs."""
    return [_rendered(card) for card in _cards(sorted(runs, key=lambda run: run.created_at))]


def _cards(runs: Sequence[Run]) -> list[Card]:
    steps, sequels, remarks = defaultdict(list), defaultdict(list), defaultdict(list)
    is_call, journaled = Q(kind=Step.Kind.CALL), Step.objects.filter(run__in=runs)
    said = Case(When(~is_call, then=F("output")))  # replies stay in the database: they may be huge
    shown = journaled.exclude(kind=Step.Kind.DECISION).exclude(is_call, number__gt=SHOWN_STEPS)
    for step in shown.defer("output").annotate(said=said):
        steps[step.run_id].append(step)
    for sequel in Run.objects.filter(source__in=runs).only("source", "route", "status"):
        sequels[sequel.source_id].append(sequel)
    counts = dict(journaled.filter(is_call).order_by().values_list("run").annotate(Count("pk")))
    writes = write_lists(runs)
    proposed = Proposal.objects.filter(pk__in=Solution.objects.filter(run__in=runs).values("proposal")).open()
    proposals = {UUID(proposal.examples[-1]): proposal for proposal in proposed}
    made = Remark.objects.filter(Q(answer__in=runs) | Q(answer=None, about__in=runs))
    for remark in made.select_related("guideline").annotate(about_route=F("about__route")):
        remarks[remark.answer_id or remark.about_id].append(remark)
    return [
        Card(run, steps[pk], counts.get(pk, 0), sequels[pk], writes.get(pk), proposals.get(pk), remarks[pk])
        for pk, run in {run.pk: run for run in runs}.items()
    ]


def _rendered(card: Card) -> Rendered:
    html = render_to_string("chat/card.html", {"card": card, "run": card.run})
    return Rendered(anchor_of(card.run.pk), digest(html), card.run.created_at.timestamp(), html)


def _words(reply: Step) -> str:
    text = vars(reply)["said"]["text"].strip()
    try:
        fields = json.loads(text) if text.startswith("{") else None
    except (ValueError, RecursionError):
        fields = None
    if fields is None:
        return FENCED.sub("", text).strip()
    listed = {name: value if isinstance(value, list) else [value] for name, value in fields.items()}  # a stage's reply
    return storable("\n".join(f"{name}: {'; '.join(map(as_text, items))}" for name, items in listed.items()))
