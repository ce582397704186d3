from django.core.exceptions import PermissionDenied
from django.http import HttpRequest

from flows.api.access import visible_flow
from flows.models import SavedFlow


def owned_flow(request: HttpRequest, name: str) -> SavedFlow:
    flow = visible_flow(request, name)
    if flow.owner_id != request.user.pk:
        raise PermissionDenied(f"Only its owner, {flow.owner}, can change this flow.")
    return flow
