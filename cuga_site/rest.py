"""What all REST routes share: paging and the shape of errors."""

from typing import Any

from rest_framework.exceptions import ValidationError
from rest_framework.pagination import PageNumberPagination
from rest_framework.response import Response
from rest_framework.views import exception_handler

from agent.refusals import Conflict, Refused
from agent.values import leaves


class Pages(PageNumberPagination):
    page_size = 50
    page_size_query_param = "page_size"
    max_page_size = 200


def error_response(error: Exception, context: dict[str, Any]) -> Response | None:
    """Every error is `{detail}`, with `fields` besides where parts of the request were wrong."""
    if isinstance(error, Refused):
        return Response({"detail": str(error)}, 409 if isinstance(error, Conflict) else 400)
    response = exception_handler(error, context)
    if response is not None and isinstance(error, ValidationError):
        fields = {".".join(map(str, path[:-1])) or "body": str(text) for path, text in leaves(response.data)}
        response.data = {"detail": " ".join(f"{name}: {text}" for name, text in fields.items()), "fields": fields}
    return response
