"""Draw guidelines from a trajectory: by program where an error was fixed, and by the model where there is more."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from memory.backend_protocol import Backend
from memory.learning import by_model, screening
from memory.learning.diagnoses import diagnoses_in
from memory.learning.events import Event, Ran, Said, calls_in, events_in
from memory.learning.fixes import fixes_in
from memory.learning.merging import keep
from memory.learning.tip import Tip
from memory.models import Outcome, Trajectory

LONG_RUN = 3  # turns with calls, from which a success may hold a strategy
MOST_FIXES = 5


def analyse(trajectory: Trajectory, backend: Backend, keep_going: Callable[[], None]) -> str:
    """Doing this again, after an interruption, adds nothing twice."""
    events, verdict = events_in(trajectory.messages), trajectory.verdict
    judge = partial(by_model.relation_of, keep_going=keep_going)

    def kept(tip: Tip) -> str:
        tip = replace(tip, trigger=screening.kind_of(trajectory.task))
        namespace = trajectory.namespace
        guideline, how = keep(tip, namespace, backend, trajectory, judge, approved=not namespace.shared)
        return f"Guideline {guideline.pk} was {how}: {guideline.content}"

    found = [*diagnoses_in(events), *fixes_in(events, succeeded=verdict != Outcome.FAILED)]  # a tried fix wins
    tips = {tip.subject: tip for tip in found if not screening.holds_secret(tip.content, events)}
    report = [kept(tip) for tip in list(tips.values())[:MOST_FIXES]]
    if _holds_more(events, bool(tips), verdict):
        for tip in by_model.tips_from(events, verdict, keep_going):
            why = screening.objection(tip.content, events, tip.stage)
            report.append(f"A tip of the model's was dropped, because {why}." if why else kept(tip))
    return "\n".join(report) or "There was nothing to learn."


def _holds_more(events: Sequence[Event], explained: bool, verdict: str) -> bool:
    """A short, clean success costs no model call, and neither does a service that was down."""
    calls = calls_in(events)
    if any(call.outage for call in calls) or not (calls or any(isinstance(event, Ran) for event in events)):
        return False
    if any(event.error for event in events if not isinstance(event, Said)):
        return not explained
    return verdict == Outcome.FAILED or len({call.turn for call in calls}) >= LONG_RUN
