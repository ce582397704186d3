from collections import defaultdict
from contextlib import suppress
from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path, reverse
from django.utils.http import content_disposition_header

from agent.errors import Conflict, Refused
from agent.models import Write
from agent.rest import signed_in
from agent.tables.xlsx_export import XLSX
from agent.values import Json, preview
from cuga_site.batches import control
from cuga_site.batches.forms import ReadingForm
from cuga_site.batches.models import Batch, Row
from cuga_site.batches.upload import Settings, batch_from_upload, read_again
from cuga_site.batches.worker import current_version
from cuga_site.server.form_posts import posted
from flows.api.access import visible_flow
from flows.models import FlowVersion

ROWS_A_PAGE = 50


@login_required
def listing(request: HttpRequest) -> HttpResponse:
    troubled = Exists(Row.objects.filter(batch=OuterRef("pk"), state__in=Row.TROUBLED))
    page = Paginator(control.batches_of(signed_in(request)).annotate(troubled=troubled), 30).get_page(
        request.GET.get("page")
    )
    return render(request, "batches/list.html", {"page": page})


@login_required
def detail(request: HttpRequest, id: UUID) -> HttpResponse:
    batch, state = _batch(request, id), request.GET.get("state")
    counts = batch.counts
    rows = batch.rows.filter(state=state) if state in counts else batch.rows.all()
    page = Paginator(rows, ROWS_A_PAGE).get_page(request.GET.get("page"))
    runnable = sum(counts.values()) - counts[Row.State.INVALID]
    context = {
        "batch": batch,
        "active": batch.status in Batch.ACTIVE,
        "counts": counts,
        "troubled": sum(counts[state] for state in Row.TROUBLED),
        "runnable": runnable,
        "done": runnable - counts[Row.State.PENDING] - counts[Row.State.STARTED],
        "unused": [column for column in batch.columns if column not in batch.parameters.values()],
        "state": state if state in counts else "",
        "page": page,
        "rows": _shown(batch, list(page)),
        "changed": _changed_version(batch),
    }
    if batch.status == Batch.Status.PREVIEW and batch.reading:
        context["form"] = ReadingForm(batch)
        context["left_out"] = [row["line"] for row in batch.reading["left_out"]]
        context["question"] = batch.reason.replace(
            f" ({batch.reading.get('asks')})", ""
        )  # the name that REST has for it
    return render(request, "batches/batch.html", context)


@login_required
def download(request: HttpRequest, id: UUID, ending: str) -> HttpResponseBase:
    try:
        return results_response(_batch(request, id), ending)
    except Refused as refusal:
        context = {"heading": "These results do not fit into a workbook", "cause": refusal}
        return render(request, "notice.html", context, status=400)


def results_response(batch: Batch, ending: str) -> HttpResponseBase:
    headers = {"Content-Disposition": content_disposition_header(True, f"{batch.flow}-results.{ending}")}
    if ending == "xlsx":
        return HttpResponse(control.results_xlsx(batch), XLSX, headers=headers)
    return StreamingHttpResponse(control.results_csv(batch), content_type="text/csv; charset=utf-8", headers=headers)


@posted
def upload(request: HttpRequest, name: str) -> str:
    flow = visible_flow(request, name)
    if not (file := request.FILES.get("file")):
        raise Refused("Choose a file first.")
    batch = batch_from_upload(signed_in(request), flow, str(file.name), file.chunks(), Settings(asks=True))
    return reverse("batch", args=[batch.pk])


@posted
def act(request: HttpRequest, id: UUID, action: str) -> str:
    batch, line, version = _batch(request, id), _number(request, "line"), _number(request, "version")
    if action == "read" and batch.reading:
        return reverse("batch", args=[read_again(batch, ReadingForm(batch, request.POST).settings()).pk])
    actions = {
        "start": lambda: control.start(batch, version, "one_at_a_time" in request.POST),
        "retry": lambda: control.retry_failed(batch, version),
        "settle": lambda: control.settle(batch, line or 0, request.POST.get("took_effect") == "yes", version),
        "stop": lambda: control.stop(batch),
        "delete": lambda: control.delete(batch),
    }
    if action not in actions:
        raise Http404
    actions[action]()
    return reverse("batches") if action == "delete" else reverse("batch", args=[id])


def _number(request: HttpRequest, name: str) -> int | None:
    text = request.POST.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 10 else None


def _shown(batch: Batch, rows: list[Row]) -> list[dict[str, Json]]:
    """A row that has not succeeded shows what it has written so far."""
    writes, unfinished = defaultdict(list), [row.scope for row in rows if row.state != Row.State.SUCCEEDED]
    sent = Write.objects.filter(owner=batch.owner_id, scope__in=unfinished).perhaps_made()
    for write in sent.defer("reply", "reads").order_by("pk"):
        writes[write.scope].append(write)
    return [
        {
            "row": row,
            "outcome": preview(row.result) if row.state == Row.State.SUCCEEDED else row.error,
            "writes": writes[row.scope],
            "can_settle": row.state == Row.State.UNKNOWN and bool(control.unknown_writes(row)),
        }
        for row in rows
    ]


def _changed_version(batch: Batch) -> FlowVersion | None:
    with suppress(Conflict):
        version = current_version(batch)
        return version if batch.version and not version.has_code_of(batch.version) else None
    return None


def _batch(request: HttpRequest, id: UUID) -> Batch:
    return get_object_or_404(control.batches_of(signed_in(request)), pk=id)


urlpatterns = [
    path("batches/", listing, name="batches"),
    path("batches/<uuid:id>/", detail, name="batch"),
    path("batches/<uuid:id>/results.csv", download, {"ending": "csv"}, name="batch_results"),
    path("batches/<uuid:id>/results.xlsx", download, {"ending": "xlsx"}, name="batch_workbook"),
    path("batches/<uuid:id>/<slug:action>/", act, name="batch_action"),
    path("flows/<str:name>/batch/", upload, name="upload_batch"),
]
