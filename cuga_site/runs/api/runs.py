"""REST: runs, and the routes of the chat's other modules."""

from functools import partial

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpResponse
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.routers import SimpleRouter

from agent.models import Conversation, Run
from agent.models.caching import cached
from agent.rest import signed_in, validated
from cuga_site.runs.answer import answer_question
from cuga_site.runs.api.files import FileViewSet
from cuga_site.runs.api.history import ConversationViewSet, WriteViewSet
from cuga_site.runs.api.proposals import ProposalViewSet
from cuga_site.runs.api.responses import run_response, started, started_here, starts_a_run
from cuga_site.runs.api.serializers import (
    AnswerSerializer,
    ExamplesSerializer,
    RejectSerializer,
    RunFilters,
    RunFlowSerializer,
    RunSerializer,
    RunSummarySerializer,
    SaveSerializer,
    StartSerializer,
    WaitSerializer,
)
from cuga_site.runs.cancel import cancel_run
from cuga_site.runs.idempotency import calls_once
from cuga_site.runs.retry import reject_replay, retry_run
from cuga_site.runs.start import add_examples, start_flow, start_model_check, start_repair, start_save, start_task
from flows.api.access import FlowRoutes, own_flow, visible_flow
from flows.models import SavedFlow


@extend_schema_view(list=extend_schema(parameters=[RunFilters]))
class RunViewSet(viewsets.ReadOnlyModelViewSet):
    """Your runs, newest first."""

    queryset = Run.objects.none()

    def get_queryset(self) -> QuerySet[Run]:
        own = Run.objects.filter(owner=signed_in(self.request))
        if self.action == "list":
            return RunFilters.narrow(own.defer("result", "details", "request"), self.request)
        return own

    def get_serializer_class(self) -> type[serializers.Serializer]:
        return RunSummarySerializer if self.action == "list" else RunSerializer

    @starts_a_run(StartSerializer)
    def create(self, request: Request) -> HttpResponse:
        """Send a task. A saved flow that fits it is replayed; otherwise the agent solves it."""
        body, user = validated(StartSerializer, request), signed_in(request)
        conversation = None
        if body.get("conversation"):
            conversation = get_object_or_404(Conversation, pk=body["conversation"], owner=user)
        start = partial(start_task, user, body["task"], conversation, body["approve_writes"], body["dry"])
        return started_here(request, body, start)

    @calls_once
    @extend_schema(request=AnswerSerializer)
    @action(["post"], detail=True)
    def answer(self, request: Request, pk: str) -> HttpResponse:
        """Answer the question that the run waits on."""
        run, body = self.get_object(), validated(AnswerSerializer, request)

        def answered() -> Run:
            answer_question(run, body, body.get("question"))
            return run

        return started(request, body, answered, 200)

    @starts_a_run(SaveSerializer)
    @action(["post"], detail=True)
    def save(self, request: Request, pk: str) -> HttpResponse:
        """Make a flow of the run. That is a run of its own, whose `flow` is set on success."""
        run, body = self.get_object(), validated(SaveSerializer, request)
        return started(request, body, lambda: start_save(run, body.get("examples"), body.get("task")))

    @starts_a_run(WaitSerializer)
    @action(["post"], detail=True)
    def retry(self, request: Request, pk: str) -> HttpResponse:
        """Try a failed or stopped run again, in a new run. Writes that it has made are not repeated."""
        run, body = self.get_object(), validated(WaitSerializer, request)
        return started(request, body, lambda: retry_run(run))

    @starts_a_run(RejectSerializer)
    @action(["post"], detail=True)
    def reject(self, request: Request, pk: str) -> HttpResponse:
        """Say that a replay was not what you meant. The task goes to the agent, in a new run."""
        run, body = self.get_object(), validated(RejectSerializer, request)
        return started(request, body, lambda: reject_replay(run, body.get("text", "")))

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def cancel(self, request: Request, pk: str) -> HttpResponse:
        """Stop the run. Writes that it has made stay made."""
        cancel_run(run := self.get_object())
        return run_response(run.pk, 0)


class FlowRunViewSet(FlowRoutes):
    """The routes under flows/NAME/ that start a run."""

    @starts_a_run(RunFlowSerializer)
    @action(["post"], detail=True)
    def run(self, request: Request, name: str) -> HttpResponse:
        """Run the flow with these arguments. No agent takes over if it fails."""
        user, flow, body = signed_in(request), _cached_flow(request, name), validated(RunFlowSerializer, request)
        options = {"approve_writes": body["approve_writes"], "dry": body["dry"]}
        return started_here(request, body, partial(start_flow, user, flow, body["arguments"], **options))

    @starts_a_run(ExamplesSerializer)
    @action(["post"], detail=True)
    def examples(self, request: Request, name: str) -> HttpResponse:
        """Teach the flow further tasks."""
        flow, body = own_flow(request, name), validated(ExamplesSerializer, request)
        return started(request, body, lambda: add_examples(flow, body.get("examples", [])))

    @starts_a_run(WaitSerializer)
    @action(["post"], detail=True)
    def repair(self, request: Request, name: str) -> HttpResponse:
        """Have a flow that is set aside repaired. The run asks before it stores the new version."""
        flow, body = own_flow(request, name), validated(WaitSerializer, request)
        return started(request, body, lambda: start_repair(flow))

    @starts_a_run(WaitSerializer)
    @action(["post"], detail=True, url_path="check-model")
    def check_model(self, request: Request, name: str) -> HttpResponse:
        """Put the questions of a flow that asks the model to the one that is connected now."""
        flow, body = own_flow(request, name), validated(WaitSerializer, request)
        return started(request, body, lambda: start_model_check(flow))


def _cached_flow(request: Request, name: str) -> SavedFlow:
    """Its counters may be out of date."""
    return (name.isidentifier() and _named(signed_in(request), name)) or visible_flow(request, name)


@cached
def _named(user: User, name: str) -> SavedFlow | None:
    return SavedFlow.objects.named(user, name)


router = SimpleRouter()
router.register("conversations", ConversationViewSet, "conversation")
router.register("files", FileViewSet, "file")
router.register("flows", FlowRunViewSet, "flow-run")
router.register("proposals", ProposalViewSet, "proposal")
router.register("runs", RunViewSet, "run")
router.register("writes", WriteViewSet, "write")
urlpatterns = router.urls
