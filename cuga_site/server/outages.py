"""What a request is told when the database is away, the disk is full, or its rows were deleted under it."""

import errno
import logging
import sys
from collections.abc import Callable
from typing import Any

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views import defaults

from agent.models.database_errors import DEADLOCK, NO_SPACE, WRITE_FAILED, has_code
from agent.models.deletion import DELETED_MEANWHILE, lost_to_deletion

log = logging.getLogger(__name__)

OUTAGES = (OperationalError, InterfaceError)
DISK_FULL = "The server's disk is full, so nothing more can be stored. Free some space; what was stored is safe."
DISK_FAILED = "The database cannot write to its disk, which may be full. Free some space; what was stored is safe."
AWAY = "The database is unavailable. Try again shortly, after checking whether this request took effect."
ONLY_LOOKED = "The database is unavailable. Try again shortly. If it stays away, tell whoever runs this server."
COLLIDED = "The request collided with another. Try again shortly, after checking whether this one took effect."
HEADINGS = {409: "This was deleted meanwhile", 503: "The server cannot work just now"}
KINDS = ["text/html", "application/json"]


def cause_of(error: BaseException) -> str | None:
    """Why the server cannot work just now, or None if the error is of another kind."""
    if isinstance(error, OSError):
        return DISK_FULL if error.errno in (errno.ENOSPC, errno.EDQUOT) else None
    if not isinstance(error, OUTAGES):
        return None
    if has_code(error, DEADLOCK):
        return COLLIDED
    if has_code(error, NO_SPACE):
        return DISK_FULL
    return DISK_FAILED if has_code(error, WRITE_FAILED) else AWAY


def outage_response(request: HttpRequest, error: BaseException) -> HttpResponse | None:
    if not (cause := cause_of(error)):
        return None
    log.error("A request failed. %s (%s)", cause, " ".join(str(error).split()))
    return _told(request, cause, status=503, headers={"Retry-After": "5"})


def _told(request: HttpRequest, cause: str, **options: Any) -> HttpResponse:
    if request.path.startswith("/api/") or request.get_preferred_type(KINDS) == "application/json":
        return JsonResponse({"detail": cause}, **options)
    # Rendered without the request, since asking who is signed in would need the database.
    again = request.method == "GET"
    said = ONLY_LOOKED if again and cause == AWAY else cause
    context = {"heading": HEADINGS[options["status"]], "cause": said, "again": again}
    return HttpResponse(render_to_string("notice.html", context), **options)


def server_error(request: HttpRequest) -> HttpResponse:
    """For an error that no view raised, as when a middleware finds the database away."""
    error = sys.exception()
    return (error and outage_response(request, error)) or defaults.server_error(request)


class ExplainOutages:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        return self.get_response(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if lost_to_deletion(error):
            log.warning("A request lost its rows", exc_info=error)
            return _told(request, DELETED_MEANWHILE, status=409)
        return outage_response(request, error)
