from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, serializers, viewsets

from agent.rest import Filters, signed_in
from flows.api.access import FlowNames
from flows.models import Allowance


class AllowanceSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    flow = serializers.CharField(source="version.flow.name")
    version = serializers.IntegerField(source="version.number")
    created_at = serializers.DateTimeField()


class AllowanceFilters(Filters):
    searched = ("version__flow__name",)

    flow = FlowNames(required=False, source="version__flow__name__in")


@extend_schema_view(list=extend_schema(parameters=[AllowanceFilters]))
class AllowanceViewSet(mixins.ListModelMixin, mixins.DestroyModelMixin, viewsets.GenericViewSet):
    """The flows whose writes you always allow, while they have the code of `version`. Deleting one revokes it."""

    queryset = Allowance.objects.none()
    serializer_class = AllowanceSerializer
    lookup_value_regex = "[0-9]+"

    def get_queryset(self) -> QuerySet[Allowance]:
        given = signed_in(self.request).allowances.select_related("version__flow").order_by("-pk")
        return AllowanceFilters.narrow(given, self.request)
