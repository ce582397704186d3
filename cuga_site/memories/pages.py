"""The Memory page: what is remembered about a user, and what they can do about it."""

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.db.models import Prefetch, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path, reverse

from agent.config import config
from agent.errors import Conflict
from agent.models.deletion import delete_row, delete_rows
from agent.rest import signed_in
from agent.runs import wakeups
from agent.values import storable
from cuga_site.server.form_posts import posted
from memory import guidelines, namespaces
from memory.corrections import preferences
from memory.models import Guideline, Remark, Rivalry, Trajectory, Use
from memory.recall import precedents, rivals, uses

Status = Guideline.Status
ON_A_PAGE, SHOWN_LINKS = 30, 3


@login_required
def guideline_list(request: HttpRequest) -> HttpResponse:
    user, words = signed_in(request), storable(request.GET.get("q", "")).strip()
    rows = _own_guidelines(request).filter(Q(content__icontains=words) | Q(trigger__icontains=words))
    rows = rows.annotate(times_used=uses.counted(Use.objects.all(), "guideline")).select_related("namespace")
    in_runs = Use.objects.exclude(run=None).select_related("run").defer("run__result")
    rows = rows.prefetch_related(
        Prefetch("remarks", Remark.objects.order_by("-pk")[:SHOWN_LINKS], "said"),
        Prefetch("sources", Trajectory.objects.only("task", "run")[:SHOWN_LINKS], "learned_from"),
        Prefetch("uses", in_runs[:SHOWN_LINKS], "last_uses"),
    )
    shared = [each for each in namespaces.recalled_for(user) if each.shared]
    context = {
        "page": Paginator(rows, ON_A_PAGE).get_page(request.GET.get("page")),
        "words": words,
        "rivalries": _rivalries(request).select_related("first__namespace", "second__namespace")[:ON_A_PAGE],
        "shared": Guideline.objects.filter(namespace__in=shared, status=Status.ACTIVE).count(),
        "enabled": config().memory_enabled,
    }
    return render(request, "memories/guidelines.html", context)


@login_required
def precedent_list(request: HttpRequest) -> HttpResponse:
    rows = precedents.of_user(signed_in(request)).select_related("trajectory").defer("vector", "trajectory__messages")
    context = {"page": Paginator(rows, ON_A_PAGE).get_page(request.GET.get("page")), "enabled": config().memory_enabled}
    return render(request, "memories/precedents.html", context)


@posted
def add(request: HttpRequest) -> str:
    preferences.add(namespaces.personal(signed_in(request)), request.POST.get("content", ""))
    return reverse("memory")


@posted
def edit(request: HttpRequest, id: int) -> str:
    guideline = get_object_or_404(_own_guidelines(request), pk=id)
    guidelines.reword(guideline, request.POST.get("content", ""), request.POST.get("trigger", ""))
    return reverse("memory")


@posted
def switch(request: HttpRequest, id: int) -> str:
    guideline = get_object_or_404(_own_guidelines(request), pk=id)
    guidelines.edit(guideline, status=Status.ACTIVE if request.POST.get("on") else Status.DISABLED)
    return reverse("memory")


@posted
def forget(request: HttpRequest, id: int) -> str:
    delete_row(guideline := get_object_or_404(_own_guidelines(request), pk=id))
    messages.success(request, f"Forgotten: {guideline}")
    return reverse("memory")


@posted
def settle(request: HttpRequest, id: int) -> str:
    rivalry, dropped = get_object_or_404(_rivalries(request), pk=id), request.POST.get("disable")
    if loser := next((each for each in (rivalry.first, rivalry.second) if str(each.pk) == dropped), None):
        namespaces.check_may_change(signed_in(request), loser.namespace)
        guidelines.edit(loser, status=Status.DISABLED)
    else:
        Rivalry.objects.filter(pk=id).update(both_hold=True)
    return reverse("memory")


@posted
def forget_precedent(request: HttpRequest, id: int) -> str:
    delete_row(get_object_or_404(precedents.of_user(signed_in(request)), pk=id).trajectory)
    return reverse("precedents")


@posted
def forget_all(request: HttpRequest) -> str:
    delete_rows(signed_in(request).namespaces.all())
    messages.success(request, "Everything is forgotten.")
    return reverse("memory")


@posted
def keep_remark(request: HttpRequest, id: int) -> None:
    preferences.remember(remark := _remark(request, id))
    _show_anew(remark)


@posted
def undo_remark(request: HttpRequest, id: int) -> None:
    if not (remark := _remark(request, id)).guideline:
        raise Conflict("This is no longer remembered.")
    preferences.undo(remark)
    _show_anew(remark)


def _own_guidelines(request: HttpRequest) -> QuerySet[Guideline]:
    return Guideline.objects.filter(namespace__owner=signed_in(request))


def _rivalries(request: HttpRequest) -> QuerySet[Rivalry]:
    visible = namespaces.visible_to(user := signed_in(request))
    return rivals.open_rivalries(visible if namespaces.is_operator(user) else user.namespaces.all(), visible)


def _remark(request: HttpRequest, id: int) -> Remark:
    return get_object_or_404(Remark, pk=id, namespace__owner=request.user)


def _show_anew(remark: Remark) -> None:
    if remark.run:
        wakeups.run_changed(remark.run)


urlpatterns = [
    path("", guideline_list, name="memory"),
    path("add/", add, name="add_guideline"),
    path("forget/", forget_all, name="forget_all"),
    path("guidelines/<int:id>/edit/", edit, name="edit_guideline"),
    path("guidelines/<int:id>/switch/", switch, name="switch_guideline"),
    path("guidelines/<int:id>/forget/", forget, name="forget_guideline"),
    path("rivalries/<int:id>/settle/", settle, name="settle_rivalry"),
    path("precedents/", precedent_list, name="precedents"),
    path("precedents/<int:id>/forget/", forget_precedent, name="forget_precedent"),
    path("remarks/<int:id>/keep/", keep_remark, name="keep_remark"),
    path("remarks/<int:id>/undo/", undo_remark, name="undo_remark"),
]
