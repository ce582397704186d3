"""The Flows page: the flows that a user may run, searched, narrowed and sorted by the database."""

import json

from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.db.models import Q, TextField
from django.db.models.functions import Cast, Lower
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from agent.rest import SEARCHED_WORDS, signed_in
from agent.values import storable
from flows.models import Proposal, SavedFlow
from flows.statistics import NEEDS_ATTENTION, record_of, why_attention

LISTED, PROPOSED = 30, 10
ORDERS = {
    "name": ("By name", Lower("name")),
    "used": ("Most replayed", "-replays"),
    "failed": ("Most failures", "-failures"),
    "changed": ("Last changed", "-updated_at"),
    "new": ("Newest", "-created_at"),
}
NOT_SHOWN = [f"current__{field}" for field in ("code", "library", "taught", "known_values", "plan", "tools", "checks")]


@login_required
def listing(request: HttpRequest) -> HttpResponse:
    user, words = signed_in(request), storable(request.GET.get("q", "")).strip()
    visible = SavedFlow.objects.visible_to(user)
    groups = {
        "all": ("All", Q()),
        "own": ("Yours", Q(owner=user)),
        "shared": ("Shared", ~Q(owner=user)),
        "attention": ("Need attention", NEEDS_ATTENTION),
    }
    show = given if (given := request.GET.get("show", "")) in groups else "all"
    sort = given if (given := request.GET.get("sort", "")) in ORDERS else "name"
    flows = visible.filter(groups[show][1]).alias(wording=Cast("current__patterns", TextField()))
    for word in words.split()[:SEARCHED_WORDS]:
        in_patterns = Q(wording__icontains=json.dumps(word)[1:-1])
        flows = flows.filter(Q(name__icontains=word) | Q(description__icontains=word) | in_patterns)
    flows = flows.select_related("current", "owner").defer(*NOT_SHOWN).order_by(ORDERS[sort][1], "pk")  # type: ignore[arg-type]
    page = Paginator(flows, LISTED).get_page(request.GET.get("page"))
    context = {
        "page": page,
        "flows": [(flow, record_of(flow), why_attention(flow)) for flow in page],
        "has_flows": bool(page) or visible.exists(),
        "words": words,
        "show": show,
        "sort": sort,
        "groups": [(key, label) for key, (label, _) in groups.items()],
        "orders": [(key, label) for key, (label, _) in ORDERS.items()],
        "proposals": Proposal.objects.of(user)[:PROPOSED],
        "attention": visible.filter(NEEDS_ATTENTION).count(),
    }
    return render(request, "library/list.html", context)
