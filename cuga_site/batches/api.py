"""REST: batches."""

import hashlib
from collections.abc import Callable
from functools import partial
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.generics import get_object_or_404
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from agent.rest import Filters, queried, signed_in, validated
from agent.tables.cells import Choices
from agent.tables.xlsx_export import XLSX
from cuga_site.batches import control
from cuga_site.batches.models import Batch, Row
from cuga_site.batches.pages import results_response
from cuga_site.batches.upload import Settings, batch_from_upload
from cuga_site.runs.idempotency import calls_once, once
from cuga_site.server.rest import BoundedJson
from flows.api.access import FlowNames, visible_flow


class BatchSummarySerializer(serializers.ModelSerializer):
    class Meta:
        model = Batch
        fields = read_only_fields = ["id", "flow", "file_name", "status", "reason", "created_at"]


class BatchSerializer(BatchSummarySerializer):
    counts = serializers.DictField(child=serializers.IntegerField(), read_only=True, help_text="Rows in each state.")

    class Meta(BatchSummarySerializer.Meta):
        fields = [
            *BatchSummarySerializer.Meta.fields,
            "columns",
            "parameters",
            "reading",
            "preview",
            "rows_at_once",
            "counts",
        ]
        read_only_fields = fields


class RowSerializer(serializers.ModelSerializer):
    class Meta:
        model = Row
        fields = read_only_fields = ["line", "cells", "arguments", "state", "result", "error", "run"]


class NewBatchSerializer(serializers.Serializer):
    flow = serializers.CharField()
    file = serializers.FileField(help_text="CSV, TSV, xlsx, xls, ods or JSON, with a column for each parameter.")
    columns = serializers.JSONField(required=False, help_text='The column of a parameter, as in {"id": "Order no."}.')
    sheet = serializers.CharField(required=False, trim_whitespace=False)
    header_row = serializers.IntegerField(required=False, min_value=0, help_text="0 if the table has no headings.")
    decimal_mark = serializers.ChoiceField(["point", "comma"], required=False)
    date_order = serializers.ChoiceField(["day-first", "month-first"], required=False)
    hidden_rows = serializers.ChoiceField(["read", "skip"], required=False)
    summary_rows = serializers.ChoiceField(["read", "skip"], required=False, help_text="Totals, units and footnotes.")

    def validate_columns(self, columns: object) -> dict[str, str | None]:
        return serializers.DictField(child=serializers.CharField(allow_null=True)).run_validation(columns)


class ResultsSerializer(serializers.Serializer):
    type = serializers.ChoiceField(["csv", "xlsx"], default="csv")


class BatchFilters(Filters):
    searched = ("flow", "file_name")

    flow = FlowNames(required=False, source="flow__in")
    status = serializers.ChoiceField(Batch.Status.choices, required=False)


class RowFilters(serializers.Serializer):
    state = serializers.ChoiceField(Row.State.choices, required=False)


class VersionSerializer(serializers.Serializer):
    version = serializers.IntegerField(required=False, help_text="Approves this version of a teammate's changed flow.")


class StartBatchSerializer(VersionSerializer):
    one_at_a_time = serializers.BooleanField(default=False, help_text="Run no rows side by side.")


class SettleSerializer(VersionSerializer):
    line = serializers.IntegerField(min_value=1, max_value=2**31 - 1)
    took_effect = serializers.BooleanField()


@extend_schema_view(list=extend_schema(parameters=[BatchFilters]))
class BatchViewSet(mixins.DestroyModelMixin, viewsets.ReadOnlyModelViewSet):
    """Your batches, each of which runs a flow over the rows of a table."""

    queryset = Batch.objects.none()
    parser_classes = (MultiPartParser,)

    def get_queryset(self) -> QuerySet[Batch]:
        return BatchFilters.narrow(control.batches_of(signed_in(self.request)), self.request)

    def get_serializer_class(self) -> type[serializers.Serializer]:
        return BatchSummarySerializer if self.action == "list" else BatchSerializer

    @calls_once
    @extend_schema(request=NewBatchSerializer, responses={201: BatchSerializer})
    def create(self, request: Request) -> Response:
        """Check a table's rows and preview the first. Nothing is written until the batch is started."""
        body = validated(NewBatchSerializer, request)
        flow, file = visible_flow(request, body.pop("flow")), body.pop("file")
        user, asked = signed_in(request), [flow.name, hashlib.file_digest(file.file, "sha256").hexdigest()]
        asked += [f"{name}={value}" for name, value in body.items()]
        settings = Settings(columns=body.pop("columns", {}), choices=Choices(**body))
        upload = partial(batch_from_upload, user, flow, file.name, file.chunks(), settings)
        made = once(request, asked, lambda: upload().pk, slow=True)
        return Response(BatchSerializer(get_object_or_404(control.batches_of(user), pk=made)).data, 201)

    def perform_destroy(self, instance: Batch) -> None:
        control.delete(instance)

    @calls_once
    @extend_schema(request=None, parameters=[StartBatchSerializer])
    @action(["post"], detail=True)
    def start(self, request: Request, pk: str) -> Response:
        """Approve the batch with all its writes, or go on after a stop."""
        one_at_a_time = queried(StartBatchSerializer, request)["one_at_a_time"]
        return self._set_going(partial(control.start, one_at_a_time=one_at_a_time))

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def stop(self, request: Request, pk: str) -> Response:
        """Rows that have begun to write end first. The others stay pending."""
        control.stop(self.get_object())
        return self.retrieve(request)

    @calls_once
    @extend_schema(request=None, parameters=[VersionSerializer])
    @action(["post"], detail=True)
    def retry(self, request: Request, pk: str) -> Response:
        """Run the failed rows again. Writes that they had made are not repeated."""
        return self._set_going(control.retry_failed)

    @extend_schema(request=SettleSerializer)
    @action(["post"], detail=True, parser_classes=[BoundedJson])
    def settle(self, request: Request, pk: str) -> Response:
        """Say whether the write of a row that is `unknown` took effect. The row then goes on."""
        control.settle(self.get_object(), **validated(SettleSerializer, request))
        return self.retrieve(request)

    @extend_schema(parameters=[RowFilters], responses=RowSerializer(many=True))
    @action(["get"], detail=True)
    def rows(self, request: Request, pk: str) -> Response:
        """Its rows, each with its outcome."""
        page = self.paginate_queryset(self.get_object().rows.filter(**queried(RowFilters, request)))
        return self.get_paginated_response(RowSerializer(page, many=True).data)

    @extend_schema(
        parameters=[ResultsSerializer],
        responses={(200, "text/csv"): OpenApiTypes.STR, (200, XLSX): OpenApiTypes.BINARY},
    )
    @action(["get"], detail=True)
    def results(self, request: Request, pk: str) -> HttpResponseBase:
        """The table with each row's outcome, as CSV or xlsx."""
        return results_response(self.get_object(), queried(ResultsSerializer, request)["type"])

    def _set_going(self, how: Callable[[Batch, int | None], None]) -> Response:
        batch, version = self.get_object(), queried(VersionSerializer, self.request).get("version")

        def start() -> UUID:
            how(batch, version)
            return batch.pk

        once(self.request, None, start)
        return self.retrieve(self.request)


router = SimpleRouter()
router.register("batches", BatchViewSet, "api-batch")
urlpatterns = router.urls
