"""Answer a REST call with a run, at once or when that has ended or asks."""

from collections.abc import Callable
from functools import partial
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import get_object_or_404
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request

from agent.models import Run
from agent.models.deletion import still_there
from agent.values import Json
from cuga_site.runs.api.serializers import (
    RunSerializer,
)
from cuga_site.runs.await_run import Waiter
from cuga_site.runs.idempotency import HEADER, calls_once, once
from cuga_site.server.handler import HeldResponse

_serializer = RunSerializer()  # building its fields anew would take a tenth of a replay


def starts_a_run(body: type[serializers.Serializer]) -> Any:
    return lambda action: extend_schema(request=body, responses={201: RunSerializer})(calls_once(action))


def run_response(run_id: UUID, wait: float, status: int = 200, waiter: Waiter[bytes] | None = None) -> HttpResponse:
    options: dict[str, Any] = {"status": status, "content_type": "application/json"}
    if wait:
        return HeldResponse(partial((waiter or Waiter(wait, _rendered)).outcome, run_id), **options)
    return HttpResponse(_rendered(still_there(Run.objects.filter(pk=run_id))), **options)


def started(
    request: Request,
    body: dict[str, Json],
    start: Callable[[], Run],
    status: int = 201,
    waiter: Waiter[bytes] | None = None,
) -> HttpResponse:
    asked = {name: str(value) if isinstance(value, UUID) else value for name, value in body.items() if name != "wait"}
    run_id = once(request, asked, lambda: start().pk)
    if HEADER in request.headers:  # an operator may have deleted the first request's run
        get_object_or_404(Run.objects.only("pk"), pk=run_id)
    return run_response(run_id, body["wait"], status, waiter)


def started_here(request: Request, body: dict[str, Json], start: Callable[..., Run]) -> HttpResponse:
    """For a `start` that takes `begin`, and so can leave a run that is waited for to this process."""
    waiter = Waiter(body["wait"], _rendered)
    return started(request, body, partial(start, begin=waiter.begin), waiter=waiter)


def _rendered(run: Run) -> bytes:
    return JSONRenderer().render(_serializer.to_representation(run))
