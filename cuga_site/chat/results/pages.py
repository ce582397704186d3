"""What a result's table asks the server for: other rows, a chart, a download."""

from dataclasses import replace
from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render

from agent.errors import Refused
from agent.models import Run
from agent.tables.csv_export import csv_chunks
from agent.tables.xlsx_export import XLSX, xlsx_file
from agent.values import storable
from cuga_site.chat.results.charts import MOST_POINTS
from cuga_site.chat.results.parts import Part, result_parts
from cuga_site.server.form_posts import posted
from flows.replay.charts import choose_chart


@login_required
def rows(request: HttpRequest, id: UUID, part: int) -> HttpResponse:
    return render(request, "chat/results/part.html", {"part": _part(request, id, part)})


@posted
def chart(request: HttpRequest, id: UUID, part: int) -> None:
    shown = _part(request, id, part)
    choice = {name: storable(request.POST.get(name, "")) for name in ("kind", "label", "number")}
    if choice["kind"] in MOST_POINTS and not shown.axes:
        raise Refused("A chart needs rows with a label or a date, and a number.")
    choose_chart(shown.run, shown.title, choice if choice["kind"] in MOST_POINTS else {})


@login_required
def csv(request: HttpRequest, id: UUID, part: int) -> HttpResponseBase:
    chunks = csv_chunks(_part(request, id, part).chosen.whole())
    return StreamingHttpResponse(chunks, content_type="text/csv; charset=utf-8", headers=_named(id, "csv"))


@login_required
def xlsx(request: HttpRequest, id: UUID, part: int) -> HttpResponse:
    try:
        content = xlsx_file(list(_part(request, id, part).chosen.whole()))
    except Refused as refusal:
        context = {"heading": "This table does not fit into a workbook", "cause": refusal}
        return render(request, "notice.html", context, status=400)
    return HttpResponse(content, XLSX, headers=_named(id, "xlsx"))


def _part(request: HttpRequest, id: UUID, index: int) -> Part:
    parts = result_parts(get_object_or_404(Run, pk=id, owner=request.user))
    if index >= len(parts) or not (part := replace(parts[index], query=request.GET.dict())).table:
        raise Http404
    return part


def _named(id: UUID, ending: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="result-{id.hex[:8]}.{ending}"'}
