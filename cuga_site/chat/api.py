"""REST: runs."""

from functools import partial
from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.generics import get_object_or_404
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.routers import SimpleRouter

from agent.models import Conversation, Run
from agent.rest import signed_in, validated
from cuga_site.chat import runs
from cuga_site.chat.serializers import (
    AnswerSerializer,
    RunFlowSerializer,
    RunSerializer,
    RunSummarySerializer,
    SaveSerializer,
    StartSerializer,
    WaitSerializer,
)
from cuga_site.chat.waiting import when_settled
from cuga_site.handler import HeldResponse
from flows.api import own_flow, visible_flow


_serializer = RunSerializer()  # building its fields anew would take a tenth of a replay


def run_response(run: Run, wait: float, status: int = 200) -> HttpResponse:
    options: dict[str, Any] = {"status": status, "content_type": "application/json"}
    if wait:
        return HeldResponse(partial(when_settled, run.pk, wait, _rendered), **options)
    return HttpResponse(_rendered(Run.objects.get(pk=run.pk)), **options)


def _rendered(run: Run) -> bytes:
    return JSONRenderer().render(_serializer.to_representation(run))


class RunViewSet(viewsets.ReadOnlyModelViewSet):
    def get_queryset(self) -> QuerySet[Run]:
        return Run.objects.filter(owner=signed_in(self.request))

    def get_serializer_class(self) -> type[serializers.Serializer]:
        return RunSummarySerializer if self.action == "list" else RunSerializer

    def create(self, request: Request) -> HttpResponse:
        body, user = validated(StartSerializer, request), signed_in(request)
        conversation = None
        if body.get("conversation"):
            conversation = get_object_or_404(Conversation, pk=body["conversation"], owner=user)
        return run_response(
            runs.start_task(user, body["task"], conversation, body["approve_writes"]), body["wait"], 201
        )

    @action(["post"], detail=True)
    def answer(self, request: Request, pk: str) -> HttpResponse:
        run, body = self.get_object(), validated(AnswerSerializer, request)
        runs.answer(run, body, body.get("question"))
        return run_response(run, body["wait"])

    @action(["post"], detail=True)
    def save(self, request: Request, pk: str) -> HttpResponse:
        run, body = self.get_object(), validated(SaveSerializer, request)
        return run_response(runs.start_save(run, body.get("examples")), body["wait"], 201)

    @action(["post"], detail=True)
    def reject(self, request: Request, pk: str) -> HttpResponse:
        run, body = self.get_object(), validated(WaitSerializer, request)
        return run_response(runs.reject_replay(run), body["wait"], 201)

    @action(["post"], detail=True)
    def cancel(self, request: Request, pk: str) -> HttpResponse:
        runs.cancel(run := self.get_object())
        return run_response(run, 0)


class FlowRunViewSet(viewsets.GenericViewSet):
    """The routes under flows/NAME/ that start a run."""

    lookup_field = "name"

    @action(["post"], detail=True)
    def run(self, request: Request, name: str) -> HttpResponse:
        flow, body = visible_flow(request, name), validated(RunFlowSerializer, request)
        options = {"approve_writes": body["approve_writes"], "dry": body["dry"]}
        return run_response(runs.start_flow(signed_in(request), flow, body["arguments"], **options), body["wait"], 201)

    @action(["post"], detail=True)
    def examples(self, request: Request, name: str) -> HttpResponse:
        flow, body = own_flow(request, name), validated(SaveSerializer, request)
        return run_response(runs.add_examples(flow, body.get("examples", [])), body["wait"], 201)

    @action(["post"], detail=True)
    def repair(self, request: Request, name: str) -> HttpResponse:
        flow, body = own_flow(request, name), validated(WaitSerializer, request)
        return run_response(runs.start_repair(flow), body["wait"], 201)


router = SimpleRouter()
router.register("flows", FlowRunViewSet, "flow-run")
router.register("runs", RunViewSet, "run")
urlpatterns = router.urls
