"""The schema and its browsable page. Neither holds anyone's data, so both are open to all."""

from functools import cache
from importlib.metadata import version
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe
from drf_spectacular.generators import SchemaGenerator


@cache
def document() -> dict[str, Any]:
    generated = SchemaGenerator().get_schema(public=True)
    generated["info"]["version"] = version("cuga-flows")
    return generated


@csrf_exempt
@require_safe
def schema(request: HttpRequest) -> JsonResponse:
    return JsonResponse(document())


@csrf_exempt
@require_safe
def page(request: HttpRequest) -> HttpResponse:
    return render(request, "api_docs.html")


urlpatterns = [path("schema/", schema, name="api_schema"), path("docs/", page, name="api_docs")]
