from django.db.models import Q, QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.exceptions import APIException
from rest_framework.request import Request
from rest_framework.response import Response

from agent.config import config
from agent.models.deletion import delete_row, still_there
from agent.rest import queried, signed_in, validated
from agent.runs.assignment import STAGES, checked_task
from agent.tools.connections.secrets import redact
from memory import guidelines, namespaces
from memory.api.access import changeable, namespace_field, visible_namespace
from memory.backends.choice import backend
from memory.learning.tip import Tip
from memory.models import Guideline
from memory.models.guidelines import LONGEST_TEXT, MAX_TOOLS
from memory.models.namespaces import PERSONAL
from memory.recall import uses
from memory.recall.search import relevant

Status = Guideline.Status


class WordingSerializer(serializers.Serializer):
    content = serializers.CharField(max_length=LONGEST_TEXT, help_text="What the model is told.")
    trigger = serializers.CharField(max_length=LONGEST_TEXT, allow_blank=True, required=False)
    rationale = serializers.CharField(max_length=LONGEST_TEXT, allow_blank=True, required=False)
    category = serializers.ChoiceField(Guideline.Category.choices, required=False)
    stage = serializers.ChoiceField(STAGES, allow_blank=True, required=False)
    tools = serializers.ListField(child=serializers.CharField(max_length=200), max_length=MAX_TOOLS, required=False)


class NewGuidelineSerializer(WordingSerializer):
    namespace = namespace_field(default=PERSONAL)


class GuidelineChangeSerializer(WordingSerializer):
    content = serializers.CharField(max_length=LONGEST_TEXT, required=False)
    pinned = serializers.BooleanField(required=False)
    status = serializers.RegexField(r"^(active|disabled)$", required=False, help_text="`active` also approves it.")


class GuidelineSerializer(WordingSerializer):
    id = serializers.IntegerField()
    namespace = serializers.CharField(source="namespace.name")
    status = serializers.CharField(help_text=", ".join(Status.values))
    pinned = serializers.BooleanField()
    learned = serializers.BooleanField(help_text="No person has written or edited it.")
    support = serializers.IntegerField(help_text="How often it was found independently.")
    successes = serializers.IntegerField(help_text="Runs that were told it and succeeded.")
    failures = serializers.IntegerField()
    superseded_by = serializers.IntegerField(source="superseded_by_id", allow_null=True)
    created_at = serializers.DateTimeField()


class GuidelineFilterSerializer(serializers.Serializer):
    namespace = namespace_field(required=False)
    status = serializers.ChoiceField(Status.choices, required=False)


class SearchSerializer(serializers.Serializer):
    task = serializers.CharField()
    namespace = namespace_field(required=False)
    stage = serializers.ChoiceField(STAGES, allow_blank=True, required=False)
    tools = serializers.ListField(child=serializers.CharField(), required=False, help_text="The agent's tools.")
    limit = serializers.IntegerField(default=10, min_value=1, max_value=50)


class HitSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    content = serializers.CharField()
    stage = serializers.CharField(allow_blank=True)
    score = serializers.FloatField()


class FoundSerializer(serializers.Serializer):
    results = HitSerializer(many=True)


class Unavailable(APIException):
    status_code = 503


@extend_schema_view(list=extend_schema(parameters=[GuidelineFilterSerializer]))
class GuidelineViewSet(viewsets.ReadOnlyModelViewSet):
    """The guidelines of your namespaces, and the active ones of shared namespaces."""

    queryset = Guideline.objects.none()
    serializer_class = GuidelineSerializer
    lookup_value_regex = "[0-9]+"

    def get_queryset(self) -> QuerySet[Guideline]:
        user = signed_in(self.request)
        rows = Guideline.objects.filter(namespace__in=namespaces.visible_to(user)).select_related("namespace")
        if not namespaces.is_operator(user):
            rows = rows.filter(Q(namespace__owner=user) | Q(status=Status.ACTIVE))
        wanted = queried(GuidelineFilterSerializer, self.request) if self.action == "list" else {}
        if name := wanted.pop("namespace", ""):
            rows = rows.filter(namespace=visible_namespace(self.request, name))
        return uses.with_record(rows.filter(**wanted))

    @extend_schema(request=NewGuidelineSerializer, responses={201: GuidelineSerializer, 200: GuidelineSerializer})
    def create(self, request: Request) -> Response:
        """A duplicate adds support and answers 200. In a shared namespace it waits for an operator's approval."""
        body = validated(NewGuidelineSerializer, request)
        namespace = visible_namespace(request, body.pop("namespace"))
        guideline, new = guidelines.add(Tip(**body), namespace, namespaces.may_change(signed_in(request), namespace))
        return _shown(guideline, 201 if new else 200)

    @extend_schema(request=GuidelineChangeSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        changeable(request, (guideline := self.get_object()).namespace)
        return _shown(guidelines.edit(guideline, **validated(GuidelineChangeSerializer, request)))

    def destroy(self, request: Request, pk: str) -> Response:
        changeable(request, (guideline := self.get_object()).namespace)
        delete_row(guideline)
        return Response(status=204)

    @extend_schema(request=SearchSerializer, responses=FoundSerializer)
    @action(["post"], detail=False)
    def search(self, request: Request) -> Response:
        """The guidelines that fit a task, best first. Without a namespace, among those that your tasks draw on."""
        body = validated(SearchSerializer, request)
        task, name = checked_task(body["task"]), body.get("namespace")
        among = [visible_namespace(request, name)] if name else namespaces.recalled_for(signed_in(request))
        try:
            hits = backend().search(task, among, config().evolve.timeout)
        except Exception as error:
            raise Unavailable(f"Memory cannot be searched now: {redact(str(error))}") from None
        best = relevant(hits, task, body.get("stage", ""), body.get("tools"), 2 * body["limit"])[: body["limit"]]
        return Response(FoundSerializer({"results": best}).data)


def _shown(guideline: Guideline, status: int = 200) -> Response:
    stored = still_there(uses.with_record(Guideline.objects.filter(pk=guideline.pk)))
    return Response(GuidelineSerializer(stored).data, status)
