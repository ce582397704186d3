"""What the views behind the pages' forms share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_POST

from agent.errors import Refused
from cuga_site.server.rate_limits import admit_request
from cuga_site.server.rest import status_of

View = Callable[..., HttpResponse]


def posted(view: Callable[..., str | dict[str, Any] | None]) -> View:
    """For a form with `data-post`. The view may return an address to go to. A refusal is shown inside the form."""

    @require_POST
    @wraps(view)
    def respond(request: HttpRequest, **captured: Any) -> HttpResponse:
        if not request.user.is_authenticated:
            return JsonResponse({"detail": "You are signed out. Reload the page to sign in again."}, status=401)
        try:
            admit_request(request.user)
            reply = view(request, **captured)
            return JsonResponse(reply if isinstance(reply, dict) else {"go": reply})
        except Refused as refusal:
            return JsonResponse({"detail": str(refusal)}, status=status_of(refusal))
        except PermissionDenied as denial:
            return JsonResponse({"detail": str(denial) or "Ask an admin for the permission."}, status=403)

    return respond
