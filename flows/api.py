"""REST: flows. The routes that start runs are in the chat app."""

from django.db.models import QuerySet
from django.http import Http404
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from agent.config import config
from agent.models.runs import current_day
from agent.rest import signed_in, validated
from agent.task_text import checked_task
from flows.language.terms import Example
from flows.models import SavedFlow
from flows.recognise import Match, recognise
from flows.versions import MAX_EXAMPLES, define_flow, delete_flow


def visible_flow(request: Request, name: str) -> SavedFlow:
    if name.isidentifier() and (flow := SavedFlow.objects.named(signed_in(request), name)):
        return flow
    raise Http404("You have no flow of that name.")


def own_flow(request: Request, name: str) -> SavedFlow:
    flow = visible_flow(request, name)
    if flow.owner_id != request.user.pk:
        raise PermissionDenied("Only its owner can change a flow.")
    return flow


class FlowSerializer(serializers.ModelSerializer):
    owner = serializers.CharField(source="owner.username")
    version = serializers.IntegerField(source="current.number")
    code = serializers.CharField(source="current.code")
    parameters = serializers.ListField(source="current.parameters", child=serializers.DictField())
    patterns = serializers.ListField(source="current.patterns", child=serializers.CharField())
    plan = serializers.ListField(source="current.plan", child=serializers.CharField())
    checks = serializers.ListField(source="current.checks", child=serializers.CharField())
    examples = serializers.ListField(source="current.taught", child=serializers.DictField())
    writes = serializers.BooleanField(source="current.writes")

    class Meta:
        model = SavedFlow
        fields = [
            *("name", "description", "owner", "enabled", "drift", "version", "code", "parameters", "patterns"),
            *("plan", "checks", "examples", "writes", "replays", "failures", "created_at"),
        ]


class ExampleSerializer(serializers.Serializer):
    task = serializers.CharField()
    arguments = serializers.DictField(default=dict)


class NewFlowSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=80)
    code = serializers.CharField()
    description = serializers.CharField(default="", allow_blank=True, max_length=2000)
    examples = serializers.ListField(child=ExampleSerializer(), min_length=1, max_length=MAX_EXAMPLES)


class TaskSerializer(serializers.Serializer):
    task = serializers.CharField(allow_blank=True)


class FlowViewSet(viewsets.ReadOnlyModelViewSet):
    serializer_class = FlowSerializer
    lookup_field = "name"

    def get_queryset(self) -> QuerySet[SavedFlow]:
        return SavedFlow.objects.visible_to(signed_in(self.request)).select_related("current", "owner")

    def get_object(self) -> SavedFlow:
        return visible_flow(self.request, self.kwargs["name"])

    def create(self, request: Request) -> Response:
        body = validated(NewFlowSerializer, request)
        examples = [Example(checked_task(each["task"]), each["arguments"], current_day()) for each in body["examples"]]
        flow = define_flow(signed_in(request), body["name"], body["code"], examples, body["description"])
        return Response(FlowSerializer(flow).data, 201)

    def destroy(self, request: Request, name: str) -> Response:
        delete_flow(own_flow(request, name))
        return Response(status=204)

    @action(["post"], detail=False)
    def match(self, request: Request) -> Response:
        task = checked_task(validated(TaskSerializer, request)["task"])
        off = Match("none", "Save & Reuse is off in this mode.")
        match = recognise(signed_in(request), task, current_day()) if config().save_reuse else off
        chain = [{"flow": use.flow, "arguments": use.arguments} for use in match.uses]
        first = chain[0] if chain else {"flow": None, "arguments": None}
        return Response({"decision": match.decision, **first, "reason": match.reason, "chain": chain})


router = SimpleRouter()
router.register("flows", FlowViewSet, "flow")
urlpatterns = router.urls
