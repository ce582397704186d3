"""Prometheus metrics. They are read from the database at each scrape, so any process reports for all of them."""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from itertools import product
from typing import Any

from django.db.models import Count, Q, Sum
from django.http import HttpResponse
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from prometheus_client import generate_latest
from prometheus_client.core import GaugeHistogramMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.permissions import IsAdminUser
from rest_framework.request import Request
from rest_framework.views import APIView

from agent.background import BrokerDown, Queue, waiting_since
from agent.models import Run, Write
from cuga_site.accounts.tokens import BearerAuthentication
from cuga_site.batches.models import Batch
from flows.models import SavedFlow

RECENT = timedelta(minutes=5)  # totals since the beginning would cost more with each run
BOUNDS = (0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, 30.0, 120.0)


class Figures(Collector):
    def collect(self) -> Iterator[Metric]:
        for figures in (_open_work, _queues, _recent_runs, _flows):
            yield from figures()


class AnyFormat(DefaultContentNegotiation):
    def select_renderer(self, request: Request, renderers: Iterable[Any], format_suffix: str | None = None) -> Any:
        return next(iter(renderers)), "application/json"


@extend_schema(exclude=True)
class MetricsView(APIView):
    authentication_classes = (BearerAuthentication,)
    permission_classes = (IsAdminUser,)
    content_negotiation_class = AnyFormat

    def get(self, request: Request) -> HttpResponse:
        return HttpResponse(generate_latest(Figures()), content_type="text/plain; version=0.0.4; charset=utf-8")


def _open_work() -> Iterator[Metric]:
    runs = Run.objects.filter(due_at__isnull=False).order_by()
    statuses = [*Run.BUSY, Run.Status.WAITING]
    yield _counted("cuga_open_runs", "Runs that have not ended.", runs, queue=list(Queue), status=statuses)
    doubts = Write.objects.filter(run__in=runs.filter(status=Run.Status.WAITING), state=Write.State.OPEN)
    yield GaugeMetricFamily("cuga_unknown_outcomes", "Writes that wait for a person to look.", doubts.count())
    batches = Batch.objects.filter(due_at__isnull=False)
    yield _counted("cuga_open_batches", "Batches under way.", batches, status=Batch.ACTIVE)


def _queues() -> Iterator[Metric]:
    waits = GaugeMetricFamily("cuga_queue_wait_seconds", "How long the oldest job has waited.", labels=["queue"])
    try:
        for queue in Queue:
            since = waiting_since(queue)
            waits.add_metric([queue.value], (timezone.now() - since).total_seconds() if since else 0)
    except BrokerDown:
        waits.samples.clear()
    yield waits
    yield GaugeMetricFamily("cuga_queues_up", "0 while REDIS_URL cannot be reached.", bool(waits.samples))


def _recent_runs() -> Iterator[Metric]:
    runs = Run.objects.filter(created_at__gte=timezone.now() - RECENT).order_by()
    text = "Runs sent in the last five minutes."
    yield _counted("cuga_recent_runs", text, runs, route=Run.Route.values, status=Run.Status.values)
    totals = runs.aggregate(**{name: Sum(name, default=0) for name in ("model_calls", "tokens", "recoveries")})
    for name, total in totals.items():
        yield GaugeMetricFamily(f"cuga_recent_{name}", f"The {name.replace('_', ' ')} of the recent runs.", total)
    times = GaugeHistogramMetricFamily("cuga_recent_run_seconds", "Recent runs' working time.", labels=["route"])
    buckets = [*(Count("pk", filter=Q(seconds__lte=bound)) for bound in BOUNDS), Count("pk")]
    ended = runs.filter(status__in=Run.ENDED).values_list("route")
    for route, total, *counts in ended.annotate(total=Sum("seconds"), **{f"n{n}": b for n, b in enumerate(buckets)}):
        times.add_metric([route], list(zip([*map(str, BOUNDS), "+Inf"], counts, strict=True)), total)
    yield times


def _flows() -> Iterator[Metric]:
    totals = SavedFlow.objects.aggregate(all=Count("pk"), drifted=Count("pk", filter=~Q(drift="")))
    yield GaugeMetricFamily("cuga_flows", "Saved flows.", totals["all"])
    yield GaugeMetricFamily("cuga_flows_set_aside", "Flows that wait for a repair.", totals["drifted"])


def _counted(name: str, text: str, rows: Any, **labels: Iterable[str]) -> Metric:
    """With a zero for each combination that has no row, so that no series comes and goes."""
    counts = {tuple(key): count for *key, count in rows.order_by().values_list(*labels).annotate(Count("pk"))}
    gauge = GaugeMetricFamily(name, text, labels=list(labels))
    for key in product(*labels.values()):
        gauge.add_metric([str(value) for value in key], counts.get(key, 0))
    return gauge
