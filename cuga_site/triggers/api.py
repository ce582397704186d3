"""REST: schedules and webhooks."""

from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.http import HttpResponse
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from agent.errors import Refused
from agent.rest import Filters, signed_in, validated
from cuga_site.runs.api.runs import run_response
from cuga_site.runs.api.serializers import RunSerializer, WaitSerializer
from cuga_site.triggers import control
from cuga_site.triggers.models import MOST_SKIP_HOURS, Event, Trigger
from flows.api.access import FlowNames
from flows.models import SavedFlow

CHOSEN = [
    *("arguments", "last_success", "cron", "time_zone", "from_payload", "condition"),
    *("approve_writes", "max_writes", "skip_repeats", "skip_hours", "notify"),
]


class TriggerChangeSerializer(serializers.ModelSerializer):
    arguments = serializers.DictField(required=False, help_text="A date such as “yesterday” is counted at each run.")
    from_payload = serializers.DictField(
        child=serializers.CharField(max_length=1000), required=False, help_text="A JMESPath for each parameter."
    )
    approve_writes = serializers.BooleanField(required=False, help_text="For this version, up to `max_writes` a run.")
    secret = serializers.CharField(
        required=False, allow_blank=True, max_length=200, help_text="Each delivery has to be signed with it."
    )

    class Meta:
        model = Trigger
        fields = [*CHOSEN, "secret"]
        extra_kwargs: dict[str, dict[str, Any]] = {
            "time_zone": {"required": False},
            "condition": {"max_length": 1000},
            "max_writes": {"required": False, "min_value": 1, "max_value": 10**6},
            "skip_hours": {"min_value": 0.01, "max_value": MOST_SKIP_HOURS},
        }


class NewTriggerSerializer(TriggerChangeSerializer):
    flow = serializers.CharField()
    webhook = serializers.BooleanField(default=False)

    class Meta(TriggerChangeSerializer.Meta):
        fields = ["flow", "webhook", *TriggerChangeSerializer.Meta.fields]


class TriggerSerializer(serializers.ModelSerializer):
    flow = serializers.CharField(source="name", read_only=True)
    version = serializers.IntegerField(source="version.number", read_only=True, allow_null=True)
    when = serializers.CharField(read_only=True)
    approve_writes = serializers.BooleanField(read_only=True)
    url = serializers.SerializerMethodField(help_text="A webhook's address, which is a secret.")
    signed = serializers.SerializerMethodField()
    last_run = serializers.UUIDField(read_only=True, allow_null=True)
    last_status = serializers.CharField(read_only=True, allow_null=True)
    last_at = serializers.DateTimeField(read_only=True, allow_null=True)

    class Meta:
        model = Trigger
        fields = [
            *("id", "flow", "version", "when", "next_at", "url", "signed", *CHOSEN, "paused", "refusal"),
            *("last_run", "last_status", "last_at", "succeeded_at", "created_at"),
        ]
        read_only_fields = fields

    def get_url(self, trigger: Trigger) -> str | None:
        request, path = self.context.get("request"), trigger.path
        return path and (request.build_absolute_uri(path) if request else settings.CUGA_ADDRESS + path)

    def get_signed(self, trigger: Trigger) -> bool:
        return bool(trigger.encrypted_secret)


class EventSerializer(serializers.ModelSerializer):
    payload = serializers.JSONField(read_only=True, allow_null=True)

    class Meta:
        model = Event
        fields = read_only_fields = ["id", "state", "error", "run", "payload", "created_at"]


class TriggerFilters(Filters):
    searched = ("flow_name",)

    flow = FlowNames(required=False, source="flow_name__in")


class ResumeSerializer(serializers.Serializer):
    version = serializers.IntegerField(required=False, help_text="Accepts this version of a teammate's changed flow.")
    discard = serializers.BooleanField(default=False, help_text="Do not run the deliveries that came meanwhile.")


class TrySerializer(WaitSerializer):
    payload = serializers.JSONField(required=False)


class DeliverySerializer(serializers.Serializer):
    delivery = serializers.IntegerField(min_value=1, max_value=2**63 - 1)


@extend_schema_view(list=extend_schema(parameters=[TriggerFilters]))
class TriggerViewSet(mixins.DestroyModelMixin, viewsets.ReadOnlyModelViewSet):
    """Your schedules and webhooks, each of which runs a flow as you."""

    queryset = Trigger.objects.none()
    serializer_class = TriggerSerializer

    def get_queryset(self) -> QuerySet[Trigger]:
        return TriggerFilters.narrow(control.triggers_of(signed_in(self.request)), self.request)

    @extend_schema(request=NewTriggerSerializer, responses={201: TriggerSerializer})
    def create(self, request: Request) -> Response:
        """Give `cron` for a schedule, or `webhook: true`. A trigger that could never run is refused."""
        user, body = signed_in(request), validated(NewTriggerSerializer, request)
        if not (flow := SavedFlow.objects.named(user, body.pop("flow"))):
            raise Refused("You have no flow of that name.")
        made = control.create(user, flow, **body)
        return Response(self.get_serializer(control.triggers_of(user).get(pk=made.pk)).data, 201)

    @extend_schema(request=TriggerChangeSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        control.change(self.get_object(), **validated(TriggerChangeSerializer, request))
        return self.retrieve(request)

    def perform_destroy(self, instance: Trigger) -> None:
        control.delete(instance)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def pause(self, request: Request, pk: str) -> Response:
        """A paused webhook still stores its deliveries."""
        control.pause(self.get_object())
        return self.retrieve(request)

    @extend_schema(request=ResumeSerializer)
    @action(["post"], detail=True)
    def resume(self, request: Request, pk: str) -> Response:
        """Let a paused trigger run again."""
        control.resume(self.get_object(), **validated(ResumeSerializer, request))
        return self.retrieve(request)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def renew(self, request: Request, pk: str) -> Response:
        """Give a webhook a new address. The old one stops working."""
        control.renew(self.get_object())
        return self.retrieve(request)

    @extend_schema(request=TrySerializer, responses={201: RunSerializer})
    @action(["post"], detail=True, url_path="try")
    def try_out(self, request: Request, pk: str) -> HttpResponse:
        """Start a dry run, with the arguments that the trigger would give now, or for this payload."""
        trigger, body = self.get_object(), validated(TrySerializer, request)
        return run_response(control.try_out(trigger, body.get("payload")).pk, body["wait"], 201)

    @extend_schema(responses=EventSerializer(many=True))
    @action(["get"], detail=True)
    def events(self, request: Request, pk: str) -> Response:
        """Its ticks or deliveries, newest first."""
        page = self.paginate_queryset(self.get_object().events.all())
        return self.get_paginated_response(EventSerializer(page, many=True).data)

    @extend_schema(request=DeliverySerializer)
    @action(["post"], detail=True)
    def run(self, request: Request, pk: str) -> Response:
        """Run a delivery that was `invalid` or `ignored`."""
        trigger, body = self.get_object(), validated(DeliverySerializer, request)
        control.run_delivery(trigger, body["delivery"])
        return self.retrieve(request)


router = SimpleRouter()
router.register("triggers", TriggerViewSet, "api-trigger")
urlpatterns = router.urls
