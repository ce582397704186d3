"""REST: conversations, and the record of writes."""

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from agent.models import Conversation, Write
from agent.rest import DatedFilters, Filters, signed_in, validated
from cuga_site.runs import conversations
from cuga_site.server.rest import EndlessPages
from flows.api.access import FlowNames


class TitleSerializer(serializers.Serializer):
    title = serializers.CharField(max_length=conversations.TITLE_CHARACTERS)


class ConversationSerializer(TitleSerializer):
    id = serializers.UUIDField()
    waiting = serializers.BooleanField(default=False, help_text="One of its runs waits for your answer.")
    updated_at = serializers.DateTimeField()


class ConversationFilters(Filters):
    searched = ("title",)

    waiting = serializers.BooleanField(required=False)


@extend_schema_view(list=extend_schema(parameters=[ConversationFilters]))
class ConversationViewSet(mixins.DestroyModelMixin, viewsets.ReadOnlyModelViewSet):
    """Your chats. A task that is sent with one's id may refer to its earlier answers."""

    queryset = Conversation.objects.none()
    serializer_class = ConversationSerializer

    def get_queryset(self) -> QuerySet[Conversation]:
        return ConversationFilters.narrow(conversations.conversations_of(signed_in(self.request)), self.request)

    @extend_schema(request=TitleSerializer, responses={201: ConversationSerializer})
    def create(self, request: Request) -> Response:
        conversation = Conversation.objects.create(owner=signed_in(request), **validated(TitleSerializer, request))
        return Response(ConversationSerializer(conversation).data, 201)

    @extend_schema(request=TitleSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        conversations.rename(self.get_object(), validated(TitleSerializer, request)["title"])
        return self.retrieve(request)

    def perform_destroy(self, instance: Conversation) -> None:
        conversations.delete(instance)


class WriteSerializer(serializers.Serializer):
    run = serializers.UUIDField(source="run_id")
    step = serializers.IntegerField()
    tool = serializers.CharField()
    arguments = serializers.JSONField()
    state = serializers.ChoiceField(
        Write.State.values, help_text="`open`: unknown. `assumed`: a person said that it took effect."
    )
    error = serializers.CharField()
    approval = serializers.CharField(help_text="How you allowed it.")
    origin = serializers.CharField(help_text="The flow and version that made it; empty for the agent.")
    created_at = serializers.DateTimeField()


class WriteFilters(DatedFilters):
    searched = ("tool", "origin", "arguments_text", "run__task")

    tool = serializers.CharField(required=False)
    flow = FlowNames(required=False, source="run__flow__in")
    run = serializers.UUIDField(required=False)
    state = serializers.ChoiceField(Write.State.values, required=False)


@extend_schema_view(list=extend_schema(parameters=[WriteFilters]))
class WriteViewSet(mixins.ListModelMixin, viewsets.GenericViewSet):
    """Each change that your runs have sent, newest first."""

    queryset = Write.objects.none()
    serializer_class = WriteSerializer
    pagination_class = EndlessPages

    def get_queryset(self) -> QuerySet[Write]:
        sent = Write.objects.filter(owner=signed_in(self.request), run__isnull=False).defer("reply", "reads")
        sent = sent.alias(arguments_text=Cast("arguments", TextField())).order_by("-created_at", "-pk")
        return WriteFilters.narrow(sent, self.request)
