"""REST: notices and their channels."""

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from agent.config import config
from agent.models.deletion import delete_row
from agent.rest import Filters, signed_in, validated
from cuga_site.notices.channels import add_channel
from cuga_site.notices.models import Channel, Notice, Sending
from cuga_site.notices.sending import send_test


class SendingSerializer(serializers.ModelSerializer):
    channel = serializers.CharField(source="channel.name", read_only=True)

    class Meta:
        model = Sending
        fields = read_only_fields = ["channel", "tries", "error", "due_at"]


class NoticeSerializer(serializers.ModelSerializer):
    unsent = SendingSerializer(source="sendings", many=True, read_only=True)

    class Meta:
        model = Notice
        fields = read_only_fields = ["id", "kind", "title", "text", "path", "count", "read", "unsent", "updated_at"]


class NoticeFilters(Filters):
    searched = ("title", "text")

    read = serializers.BooleanField(required=False)
    kind = serializers.ChoiceField(Notice.Kind.choices, required=False)


class ReadSerializer(serializers.Serializer):
    ids = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**63 - 1),
        required=False,
        max_length=1000,
        help_text="Left out, all of them.",
    )


class ChannelSerializer(serializers.ModelSerializer):
    class Meta:
        model = Channel
        fields = read_only_fields = ["id", "name"]


class NewChannelSerializer(serializers.Serializer):
    name = serializers.CharField(required=False, help_text="One of the operator's channels.")
    url = serializers.CharField(required=False, help_text="An Apprise address of your own. It is never shown again.")


class OfferedSerializer(serializers.Serializer):
    channels = serializers.ListField(child=serializers.CharField())
    allowed = serializers.ListField(child=serializers.CharField())


@extend_schema_view(list=extend_schema(parameters=[NoticeFilters]))
class NoticeViewSet(mixins.ListModelMixin, viewsets.GenericViewSet):
    """Your inbox, newest first."""

    queryset = Notice.objects.none()
    serializer_class = NoticeSerializer

    def get_queryset(self) -> QuerySet[Notice]:
        return NoticeFilters.narrow(signed_in(self.request).notices.prefetch_related("sendings__channel"), self.request)

    @extend_schema(request=ReadSerializer, responses={204: None})
    @action(["post"], detail=False)
    def read(self, request: Request) -> Response:
        """Mark notices as read."""
        unread, body = signed_in(request).notices.filter(read=False), validated(ReadSerializer, request)
        (unread.filter(pk__in=body["ids"]) if "ids" in body else unread).update(read=True)
        return Response(status=204)


class ChannelViewSet(mixins.ListModelMixin, mixins.DestroyModelMixin, viewsets.GenericViewSet):
    """Where your notices are sent."""

    queryset = Channel.objects.none()
    serializer_class = ChannelSerializer

    def get_queryset(self) -> QuerySet[Channel]:
        return signed_in(self.request).channels.all()

    @extend_schema(request=NewChannelSerializer, responses={201: ChannelSerializer})
    def create(self, request: Request) -> Response:
        channel = add_channel(signed_in(request), **validated(NewChannelSerializer, request))
        return Response(ChannelSerializer(channel).data, 201)

    def perform_destroy(self, instance: Channel) -> None:
        delete_row(instance)

    @extend_schema(responses=OfferedSerializer)
    @action(["get"], detail=False)
    def offered(self, request: Request) -> Response:
        """The operator's channels, and the addresses that you may add yourself."""
        return Response({"channels": list(config().notices.channels), "allowed": config().notices.allowed})

    @extend_schema(request=None, responses={204: None})
    @action(["post"], detail=True)
    def test(self, request: Request, pk: str) -> Response:
        """Send a test now."""
        send_test(self.get_object())
        return Response(status=204)


router = SimpleRouter()
router.register("notices", NoticeViewSet, "api-notice")
router.register("channels", ChannelViewSet, "api-channel")
urlpatterns = router.urls
