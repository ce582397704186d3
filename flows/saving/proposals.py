"""Notice when a user's runs are one program with other values, and propose a flow. No model or tool is called."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from agent.background import Queue, job, submit
from agent.errors import RunError
from agent.models import Run
from agent.runs import wakeups
from agent.tools.builtin.user import CURRENT_USER
from agent.tools.registry import toolbox_for
from agent.tools.tool import Toolbox, ToolUnavailable
from agent.values import Json
from flows.models import Proposal, Solution
from flows.programs.compare import ShapesDiffer, shape_of
from flows.programs.function import InvalidFunction
from flows.programs.generalize import Solved, Untied, generalize
from flows.programs.quoting.templates import with_escapes
from flows.saving.as_functions import writers
from flows.saving.examples import Evidence, refuse_verdicts, trace_of, why_not_savable
from flows.saving.solving.conversations import turns_behind
from flows.saving.verify import Unverified, Verified, author_of, verify

COMPARED = 4  # proposals, and runs that belong to none, that a new run is compared with
MOST_EXAMPLES = 4


def look_for_repeats(run: Run) -> None:
    """Call once the run's end is stored."""
    if not (run.dry or why_not_savable(run)):
        submit(Queue.AGENT, notice_repeat, str(run.pk))


@job
def notice_repeat(run_id: str) -> None:
    run = Run.objects.select_related("owner").filter(pk=run_id, solution=None).first()
    if run is None:
        return
    toolbox = _without_calls(toolbox_for(run.owner))
    if (evidence := _by_itself(run, toolbox)) is None:
        return
    # Stored first, so that of two runs that end together at least one sees the other.
    solution = Solution.objects.create(run=run, owner=run.owner, shape=shape_of(evidence.program))
    alike = {"owner": run.owner_id, "shape": solution.shape}
    proposals = Proposal.objects.filter(**alike).order_by("-updated_at")[:COMPARED]
    single = Solution.objects.filter(**alike, proposal=None).exclude(pk=solution.pk).order_by("-pk")[:COMPARED]
    for proposal, ids in [*((each, each.examples) for each in proposals), *((None, [each.run_id]) for each in single)]:
        runs = [*runs_with(ids[-MOST_EXAMPLES + 1 :]), run]
        if len(runs) > 1 and (verified := _as_one_flow(runs, toolbox)):
            _propose(proposal, runs, verified, solution.shape)
            return


def runs_with(ids: Sequence[object]) -> list[Run]:
    """Oldest first, without those that have been deleted or have lost their steps."""
    runs = Run.objects.filter(pk__in=ids).select_related("owner").order_by("created_at")
    return [run for run in runs if not why_not_savable(run)]


def evidence_from(runs: Sequence[Run], toolbox: Toolbox) -> list[Evidence]:
    """One for each task, from its last run."""
    writing = writers(runs[0].owner, toolbox)
    return list({run.task: Evidence.of_trace(trace, writing) for run in runs if (trace := trace_of(run))}.values())


def dismiss(proposal: Proposal) -> None:
    Proposal.objects.filter(pk=proposal.pk).update(dismissed=True, patterns=[])
    show_anew(proposal)


def show_anew(proposal: Proposal) -> None:
    for run in Run.objects.filter(pk__in=proposal.examples).defer("result"):
        wakeups.run_changed(run)


def _by_itself(run: Run, toolbox: Toolbox) -> Evidence | None:
    with suppress(RunError):
        if trace := trace_of(run):
            evidence = Evidence.of_trace(trace, writers(run.owner, toolbox))
            refuse_verdicts(trace, evidence, toolbox)
            return None if turns_behind(run, evidence, toolbox) else evidence
    return None


def _as_one_flow(runs: Sequence[Run], toolbox: Toolbox) -> Verified | None:
    """Only values may differ. Words that choose between two programs may as well name two tasks."""
    evidence = evidence_from(runs, toolbox)
    examples = [Solved(given.words, given.program, given.result) for given in evidence]
    with suppress(ShapesDiffer, Untied, Unverified, InvalidFunction):
        draft = generalize(examples, author_of(toolbox), toolbox.tools)[0]
        verified = verify(with_escapes(draft, toolbox.tools), evidence, runs[0].owner, toolbox)
        return None if any(each.get("choices") for each in verified.fields["parameters"]) else verified
    return None


def _propose(proposal: Proposal | None, runs: Sequence[Run], verified: Verified, shape: str) -> None:
    fields, owner = verified.fields, runs[0].owner
    with transaction.atomic():
        list(User.objects.select_for_update().filter(pk=owner.pk).values("pk"))  # one of two jobs makes the proposal
        same = Proposal.objects.filter(owner=owner, shape=shape, fingerprint=fields["fingerprint"])
        proposal = Proposal.objects.filter(pk=proposal.pk).first() if proposal else same.first()
        if proposal is None:
            proposal = Proposal(owner=owner, shape=shape)
            Solution.objects.filter(run=runs[0]).update(is_first=True)
        proposal.patterns = [] if proposal.dismissed else fields["patterns"]
        proposal.fingerprint, proposal.writes = fields["fingerprint"], fields["writes"]
        proposal.examples, proposal.updated_at = [str(run.pk) for run in runs], timezone.now()
        proposal.save()
        Solution.objects.filter(run__in=runs).update(proposal=proposal)
        show_anew(proposal)


def _without_calls(toolbox: Toolbox) -> Toolbox:
    def refuse(*_: object) -> Json:
        raise ToolUnavailable("no reply is recorded")

    quiet = {name: replace(tool, perform=refuse) for name, tool in toolbox.tools.items() if name != CURRENT_USER}
    return replace(toolbox, tools={**toolbox.tools, **quiet})
