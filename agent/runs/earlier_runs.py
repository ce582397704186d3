"""The runs that came before a run in its conversation."""

from django.db.models import QuerySet

from agent.models import Run

MOST_TURNS = 200  # the prompt's budget of tokens ends the history sooner


def earlier_runs(run: Run) -> QuerySet[Run]:
    """Newest first, without saves, dry runs, and the run that this one does again."""
    if not run.conversation_id:
        return Run.objects.none()
    earlier = Run.objects.filter(conversation=run.conversation_id, created_at__lt=run.created_at, dry=False)
    return earlier.filter(status__in=Run.ENDED).exclude(route=Run.Route.SAVE).exclude(sequels=run)


def last_with_result(runs: QuerySet[Run]) -> Run | None:
    """The run whose result the next message builds on. An aside that was answered in words has none."""

    def is_aside(run: Run) -> bool:
        return run.route == Run.Route.AGENT and isinstance(run.result, str) and not run.details.get("used_tools")

    succeeded = runs.filter(status=Run.Status.SUCCEEDED).iterator(1)
    return next((run for run in succeeded if run.result is not None and not is_aside(run)), None)
