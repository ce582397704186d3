"""What all REST routes share: reading JSON, paging, the rate limit and the shape of errors."""

import json
from http import HTTPStatus
from typing import IO, Any

from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from rest_framework import serializers
from rest_framework.exceptions import ValidationError
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.pagination import PageNumberPagination
from rest_framework.parsers import BaseParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.throttling import BaseThrottle

from agent.errors import Conflict, Refused
from agent.rest import queried
from agent.values import Json, leaves, storable, to_json
from cuga_site.server.json_body import TooLarge, largest_body, parse_body
from cuga_site.server.rate_limits import TooMany, admit_request
from cuga_site.server.security import View

SHOWN_FIELDS, COUNTED_AHEAD = 20, 10_000
OUTSIDE_VIEWS = {
    400: "The request is malformed, or names a host that this server does not answer to (server.public_url).",
    404: "There is no such route. /api/v1/docs/ lists them.",
    500: "An internal error ended the request. See the server log.",
}


class BoundedJson(BaseParser):
    media_type = "application/json"

    def parse(self, stream: IO[bytes], media_type: str | None = None, parser_context: Any = None) -> Json:
        return parse_body(stream.read(largest_body() + 1))


class OneFormat(DefaultContentNegotiation):
    """Each route has one format, so `Accept: text/csv` must not be turned away on JSON's behalf."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


class PageSerializer(serializers.Serializer):
    page = serializers.IntegerField(required=False, min_value=1)
    page_size = serializers.IntegerField(required=False, min_value=1)


class Pages(PageNumberPagination):
    page_size = 50
    page_size_query_param = "page_size"
    max_page_size = 200

    def get_page_size(self, request: Request) -> int:
        return min(queried(PageSerializer, request).get("page_size", self.page_size), self.max_page_size)


class EndlessPages(Pages):
    """For a list that only grows. Counting all of it would make each page slower than the last."""

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any] | None:
        self.most = (
            min(queried(PageSerializer, request).get("page", 1), 10**9) * self.get_page_size(request) + COUNTED_AHEAD
        )
        return super().paginate_queryset(queryset, request, view)

    def django_paginator_class(self, rows: Any, size: int) -> Paginator:  # type: ignore[override]
        paginator = Paginator(rows, size)
        paginator.count = rows.order_by().values("pk")[: self.most].count()
        return paginator

    def get_paginated_response(self, data: Any) -> Response:
        response = super().get_paginated_response(data)
        response.data["count_is_exact"] = response.data["count"] < self.most
        return response

    def get_paginated_response_schema(self, schema: Any) -> dict[str, Any]:
        described = super().get_paginated_response_schema(schema)
        about = f"False if the counting stopped, {COUNTED_AHEAD:,} beyond this page."
        described["properties"]["count_is_exact"] = {"type": "boolean", "description": about}
        return described


class RateLimit(BaseThrottle):
    def allow_request(self, request: Request, view: Any) -> bool:
        if isinstance(request.user, User):
            admit_request(request.user)
        return True


def status_of(refusal: Refused) -> int:
    statuses = {Conflict: 409, TooLarge: 413, TooMany: 429}
    return next((status for kind, status in statuses.items() if isinstance(refusal, kind)), 400)


def error_response(error: Exception, context: dict[str, Any]) -> Response | None:
    """Every error is `{detail}`, with `fields` besides where parts of the request were wrong."""
    from rest_framework.views import exception_handler  # that module imports this one, through the settings

    if isinstance(error, Refused):
        headers = {"Retry-After": "1"} if isinstance(error, TooMany) else {}
        return Response({"detail": storable(str(error))}, status_of(error), headers=headers)
    response = exception_handler(error, context)
    if response is not None and isinstance(error, ValidationError):
        wrong = list(leaves(response.data))[:SHOWN_FIELDS]
        fields = {".".join(map(str, path[:-1])).replace("non_field_errors", "body"): text for path, text in wrong}
        response.data = {"detail": " ".join(f"{name}: {text}" for name, text in fields.items()), "fields": fields}
    if response is not None:
        response.data = to_json(response.data)
    return response


def errors_as_json(get_response: View) -> View:
    """Give that shape to the errors under /api/ that no REST view has seen."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        if not (request.path.startswith("/api/") and isinstance(response, HttpResponse)):
            return response
        if (status := response.status_code) == 301:
            response.status_code = 308  # or a POST that lacks its last slash would come back as a GET
        elif status >= 400 and response.get("Content-Type") != "application/json":
            response.content = json.dumps({"detail": OUTSIDE_VIEWS.get(status, f"{HTTPStatus(status).phrase}.")})
            response["Content-Type"], response["Content-Length"] = "application/json", len(response.content)
        return response

    return middleware
