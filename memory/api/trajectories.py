from django.db.models import Prefetch, QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_field, extend_schema_view
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agent.errors import Conflict
from agent.models.deletion import delete_row
from agent.rest import queried, signed_in, validated
from agent.values import Json, to_json
from memory import feedback, namespaces, trajectories
from memory.api.access import changeable, namespace_field, visible_namespace
from memory.models import Guideline, Outcome, Trajectory
from memory.models.namespaces import PERSONAL

MESSAGES = "OpenAI chat messages."


@extend_schema_field({"type": "object", "properties": {"role": {"type": "string"}}, "required": ["role"]})
class MessageField(serializers.DictField):
    pass


class TrajectorySummarySerializer(serializers.Serializer):
    id = serializers.UUIDField()
    namespace = serializers.CharField(source="namespace.name")
    run = serializers.UUIDField(source="run_id", allow_null=True)
    task = serializers.CharField(allow_blank=True)
    outcome = serializers.ChoiceField(Outcome.choices)
    rating = serializers.CharField(allow_blank=True, help_text="up, down or empty")
    state = serializers.CharField(help_text=", ".join(Trajectory.State.values))
    analysis = serializers.CharField(allow_blank=True, help_text="What came of it, or why nothing did.")
    guidelines = serializers.SerializerMethodField(help_text="Those that it gave or confirmed.")
    created_at = serializers.DateTimeField()

    def get_guidelines(self, trajectory: Trajectory) -> list[int]:
        return [guideline.pk for guideline in trajectory.guidelines.all()]


class TrajectorySerializer(TrajectorySummarySerializer):
    messages = serializers.ListField(child=MessageField(), help_text=MESSAGES)
    recalled = serializers.ListField(child=serializers.JSONField(), help_text="The guidelines that it was told.")
    metadata = serializers.DictField()

    def to_representation(self, instance: Trajectory) -> Json:
        """Messages are kept exactly, but half a surrogate pair cannot be sent."""
        return {name: to_json(value) for name, value in super().to_representation(instance).items()}


class NewTrajectorySerializer(serializers.Serializer):
    task = serializers.CharField(default="", allow_blank=True, help_text="By default, the first message of the user's.")
    namespace = namespace_field(default=PERSONAL)
    messages = serializers.ListField(child=MessageField(), default=list, help_text=MESSAGES)
    recalled = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**53),
        default=list,
        max_length=100,
        help_text="The guidelines in the agent's prompts, so that they are measured and do not confirm themselves.",
    )


class MessagesSerializer(serializers.Serializer):
    messages = serializers.ListField(child=MessageField(), min_length=1, help_text=MESSAGES)


class EndingSerializer(serializers.Serializer):
    outcome = serializers.ChoiceField(Outcome.choices, default=Outcome.UNKNOWN.value)


class ThumbSerializer(serializers.Serializer):
    rating = serializers.RegexField(r"^(up|down)?$", allow_blank=True, help_text="Empty takes it back.")
    reason = serializers.CharField(default="", allow_blank=True, help_text="Why the agent's run gets a thumb down.")


class TrajectoryFilterSerializer(serializers.Serializer):
    namespace = namespace_field(required=False)


@extend_schema_view(list=extend_schema(parameters=[TrajectoryFilterSerializer]))
class TrajectoryViewSet(viewsets.ReadOnlyModelViewSet):
    """The runs that memory has kept: this agent's, and those that other agents report."""

    queryset = Trajectory.objects.none()

    def get_queryset(self) -> QuerySet[Trajectory]:
        user = signed_in(self.request)
        own = namespaces.visible_to(user) if namespaces.is_operator(user) else user.namespaces.all()
        rows = Trajectory.objects.filter(namespace__in=own).select_related("namespace")
        if self.action != "list":
            return rows
        if name := queried(TrajectoryFilterSerializer, self.request).get("namespace"):
            rows = rows.filter(namespace=visible_namespace(self.request, name))
        return rows.defer("messages").prefetch_related(Prefetch("guidelines", Guideline.objects.only("pk")))

    def get_serializer_class(self) -> type[serializers.Serializer]:
        return TrajectorySerializer if self.action == "retrieve" else TrajectorySummarySerializer

    @extend_schema(request=NewTrajectorySerializer, responses={201: TrajectorySummarySerializer})
    def create(self, request: Request) -> Response:
        """Start a run of another agent's."""
        body = validated(NewTrajectorySerializer, request)
        namespace = changeable(request, visible_namespace(request, body["namespace"]))
        told = Guideline.objects.filter(
            pk__in=body["recalled"], namespace__in=namespaces.visible_to(signed_in(request))
        )
        recalled = list(told.values_list("pk", flat=True))
        return _shown(trajectories.begin(namespace, body["task"], body["messages"], recalled=recalled), 201)

    @extend_schema(request=MessagesSerializer)
    @action(["post"], detail=True)
    def steps(self, request: Request, pk: str) -> Response:
        """Add messages to an open trajectory."""
        return _shown(trajectories.add_steps(self._reported(), validated(MessagesSerializer, request)["messages"]))

    @extend_schema(request=EndingSerializer)
    @action(["post"], detail=True)
    def end(self, request: Request, pk: str) -> Response:
        """End it. It is analysed in the background, after which its `state` is `analysed`."""
        return _shown(trajectories.end(self._reported(), validated(EndingSerializer, request)["outcome"]))

    @extend_schema(request=ThumbSerializer)
    @action(["post"], detail=True)
    def rate(self, request: Request, pk: str) -> Response:
        """Give a thumb up or down, which overrules the outcome."""
        trajectory, body = self.get_object(), validated(ThumbSerializer, request)
        if trajectory.run:
            feedback.rate(trajectory.run, body["rating"], body["reason"])
        else:
            trajectories.rate(trajectory, body["rating"])
        return _shown(self.get_object())

    def destroy(self, request: Request, pk: str) -> Response:
        """The guidelines that it gave stay."""
        delete_row(self.get_object())
        return Response(status=204)

    def _reported(self) -> Trajectory:
        if (trajectory := self.get_object()).run_id:
            raise Conflict("This trajectory follows a run of this agent's, and ends with it.")
        return trajectory


def _shown(trajectory: Trajectory, status: int = 200) -> Response:
    return Response(TrajectorySummarySerializer(trajectory).data, status)
