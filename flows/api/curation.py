from pathlib import Path
from typing import IO, Any

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.parsers import BaseParser
from rest_framework.request import Request
from rest_framework.response import Response

from agent.errors import Conflict, Refused
from agent.rest import queried, signed_in, validated
from agent.values import Json
from flows.api.access import FlowRoutes, own_flow, visible_flow
from flows.api.serializers import NEW_RESULTS, FlowSerializer, VersionSerializer
from flows.files import changes
from flows.files.format import MAX_BYTES, as_text, document_of, flow_in, parse_document
from flows.saving import curation
from flows.saving.versions import activate, version_diffs


class RollbackSerializer(serializers.Serializer):
    version = serializers.IntegerField(min_value=1, max_value=2**31 - 1)


class CopySerializer(serializers.Serializer):
    name = serializers.CharField(required=False, max_length=80, help_text="NAME_copy if left out.")


class ImportOptionsSerializer(serializers.Serializer):
    replace = serializers.BooleanField(default=False, help_text="Let the file change your flow of the same name.")
    preview = serializers.BooleanField(default=False, help_text="Only say what would change.")
    new_results = serializers.BooleanField(default=False, help_text=NEW_RESULTS)


class ImportedSerializer(serializers.Serializer):
    name = serializers.CharField()
    change = serializers.ChoiceField(["add", "update", "keep"])
    differences = serializers.DictField(child=serializers.CharField(), help_text="A diff for each part that differs.")


class FlowFileParser(BaseParser):
    media_type = "application/json"

    def parse(self, stream: IO[bytes], media_type: str | None = None, parser_context: Any = None) -> Json:
        return parse_document(stream.read(MAX_BYTES + 1))


class CurationViewSet(FlowRoutes):
    serializer_class = FlowSerializer

    @extend_schema(responses=VersionSerializer(many=True))
    @action(["get"], detail=True)
    def versions(self, request: Request, name: str) -> Response:
        """The versions of a flow of yours, newest first."""
        flow = own_flow(request, name)
        page: Any = self.paginate_queryset(flow.versions.all())
        earlier = [*page[1:], flow.versions.filter(number__lt=page[-1].number).first()]
        for version, before in zip(page, earlier, strict=True):
            version.in_use, version.differences = version.pk == flow.current_id, version_diffs(before, version)
        return self.get_paginated_response(VersionSerializer(page, many=True).data)

    @extend_schema(request=RollbackSerializer)
    @action(["post"], detail=True)
    def rollback(self, request: Request, name: str) -> Response:
        """Put another of its versions to use."""
        flow, number = own_flow(request, name), validated(RollbackSerializer, request)["version"]
        if not (version := flow.versions.filter(number=number).first()):
            raise Refused(f"{name} has no version {number}.")
        activate(flow, version)
        return Response(FlowSerializer(flow).data)

    @extend_schema(request=CopySerializer, responses={201: FlowSerializer})
    @action(["post"], detail=True)
    def duplicate(self, request: Request, name: str) -> Response:
        """Make a copy of your own. It starts disabled."""
        flow, body = visible_flow(request, name), validated(CopySerializer, request)
        return Response(FlowSerializer(curation.duplicate(flow, signed_in(request), body.get("name", ""))).data, 201)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def verify(self, request: Request, name: str) -> Response:
        """Check it again on its recordings and on live data, writing nothing. A failure is a 400 that says why."""
        curation.verify_again(flow := own_flow(request, name))
        return Response(FlowSerializer(flow).data)

    @extend_schema(responses=OpenApiTypes.OBJECT)
    @action(["get"], detail=True)
    def export(self, request: Request, name: str) -> HttpResponse:
        """The flow's file, which holds no recorded reply."""
        text = as_text(document_of(visible_flow(request, name)))
        headers = {"Content-Disposition": f'attachment; filename="{name}.json"'}
        return HttpResponse(text, "application/json", headers=headers)

    @extend_schema(
        request=OpenApiTypes.OBJECT,
        parameters=[ImportOptionsSerializer],
        responses={200: ImportedSerializer, 201: ImportedSerializer},
    )
    @action(["post"], detail=False, url_path="import", url_name="import", parser_classes=[FlowFileParser])
    def take_in(self, request: Request) -> Response:
        """Take in a flow's file, sent as the body. The flow becomes yours, and is verified."""
        user, options, wanted = signed_in(request), queried(ImportOptionsSerializer, request), flow_in(request.data)
        change = changes.Change(Path(), user.flows.filter(name=wanted.name).first(), wanted, user)
        differences = change.differences
        kind = "add" if change.flow is None else "update" if differences else "keep"
        if not options["preview"]:
            if differences and not options["replace"]:
                parts = ", ".join(differences)
                raise Conflict(f"Your flow {wanted.name} differs in its {parts}. Send `?replace=true` to change it.")
            changes.apply(change, options["new_results"])
        status = 201 if kind == "add" and not options["preview"] else 200
        return Response({"name": wanted.name, "change": kind, "differences": differences}, status)
