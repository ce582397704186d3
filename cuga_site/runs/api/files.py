"""REST: workspace files."""

from typing import Any

from django.http import FileResponse, Http404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers, viewsets
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from agent.rest import Filters, queried, signed_in, validated
from agent.tools.builtin import workspace

NAME = OpenApiParameter("name", str, OpenApiParameter.PATH, description="It may hold slashes.")
IF_TAKEN: dict[str, workspace.IfTaken] = {"": "number old", "true": "replace", "false": "refuse"}


class FileSerializer(serializers.Serializer):
    name = serializers.CharField()
    size = serializers.IntegerField()
    modified = serializers.DateTimeField()
    shared = serializers.BooleanField(help_text="It lies in cuga_workspace/, where everyone reads it.")


class UploadSerializer(serializers.Serializer):
    file = serializers.FileField(allow_empty_file=True)
    name = serializers.CharField(required=False, allow_blank=True, help_text="The upload's own name if left out.")
    replace = serializers.ChoiceField(
        ["true", "false"], required=False, help_text="Delete a file of that name, or else answer 409."
    )


class FileViewSet(viewsets.GenericViewSet):
    """The files that your tasks can read: your own, and the shared ones."""

    serializer_class = FileSerializer
    parser_classes = (MultiPartParser,)
    lookup_field, lookup_value_regex = "name", ".+"

    @extend_schema(parameters=[Filters])
    def list(self, request: Request) -> Response:
        words = queried(Filters, request).get("search", "").casefold().split()
        files = workspace.list_files(signed_in(request))
        found: Any = [file for file in files if all(word in file.name.casefold() for word in words)]
        return self.get_paginated_response(FileSerializer(self.paginate_queryset(found), many=True).data)

    @extend_schema(request=UploadSerializer, responses={201: FileSerializer})
    def create(self, request: Request) -> Response:
        """Add a file of your own. One that had the name is kept under a number, unless `replace` says otherwise."""
        body = validated(UploadSerializer, request)
        name, chunks = body.get("name") or body["file"].name, body["file"].chunks()
        stored = workspace.store_file(signed_in(request), name, chunks, IF_TAKEN[body.get("replace", "")])
        return Response(FileSerializer(stored).data, 201)

    @extend_schema(parameters=[NAME], responses={(200, "application/octet-stream"): OpenApiTypes.BINARY})
    def retrieve(self, request: Request, name: str) -> FileResponse:
        """The file's content."""
        try:
            content = workspace.find_file(signed_in(request), name).open("rb")
        except (workspace.NoSuchFile, OSError):
            raise Http404("You have no file of that name.") from None
        # Never a type that a browser would show or run under this site's name.
        return FileResponse(content, as_attachment=True, content_type="application/octet-stream")

    @extend_schema(parameters=[NAME])
    def destroy(self, request: Request, name: str) -> Response:
        """Delete a file of your own."""
        try:
            workspace.delete_file(signed_in(request), name)
        except workspace.NoSuchFile as error:
            raise Http404(str(error)) from None
        return Response(status=204)
