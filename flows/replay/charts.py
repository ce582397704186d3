"""A flow remembers whether its result is shown as a chart. A run keeps its own choice in `details["charts"]`."""

from django.db import transaction

from agent.models import Run
from agent.models.caching import cached
from agent.models.deletion import still_there
from agent.values import Json
from flows.models import ChartChoice, SavedFlow


def choose_chart(run: Run, part: str, choice: dict[str, str]) -> None:
    """For the run, and for the flow that it replayed or was saved as. An empty choice means the table."""
    with transaction.atomic():
        run = still_there(Run.objects.select_for_update().filter(pk=run.pk).defer("result"))
        run.details["charts"] = run.details.get("charts", {}) | {part: choice}
        run.save(update_fields=["details"])
        saves = run.sequels.filter(route=Run.Route.SAVE, status=Run.Status.SUCCEEDED)
        versions = [run.flow_version_id, *saves.values_list("flow_version_id", flat=True)]
        for flow in SavedFlow.objects.filter(versions__in=versions) if len(run.details.get("flows", ())) < 2 else ():
            hand_on_charts(run, flow)


def hand_on_charts(run: Run, flow: SavedFlow) -> None:
    if "charts" in run.details:
        ChartChoice.objects.update_or_create(user=run.owner, flow=flow, defaults={"charts": run.details["charts"]})


def remembered_charts(user_id: int, flow: SavedFlow) -> dict[str, Json]:
    """The user's own choice, or else that of the flow's owner."""
    choices = _choices(flow.pk)
    return choices.get(user_id) or choices.get(flow.owner_id, {})


@cached
def _choices(flow_id: int) -> dict[int, dict[str, Json]]:
    return dict(ChartChoice.objects.filter(flow=flow_id).values_list("user", "charts"))
