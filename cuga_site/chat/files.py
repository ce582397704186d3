"""Upload, list, download and delete workspace files."""

from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from agent.config import config
from agent.errors import Refused
from agent.rest import signed_in
from agent.tools.builtin import workspace
from cuga_site.server.form_posts import posted


@login_required
def listing(request: HttpRequest) -> HttpResponse:
    try:
        files, problem = workspace.list_files(signed_in(request)), ""
    except Refused as refusal:
        files, problem = [], str(refusal)
    page = Paginator(files, 100).get_page(request.GET.get("page"))
    return render(request, "chat/files.html", {"page": page, "problem": problem, "limits": config().limits})


@login_required
def download(request: HttpRequest) -> FileResponse:
    try:
        path = workspace.find_file(signed_in(request), request.GET.get("name", ""))
        # Never a type that a browser would show or run under this site's name.
        return FileResponse(path.open("rb"), as_attachment=True, content_type="application/octet-stream")
    except (Refused, OSError):
        raise Http404 from None


@posted
def upload(request: HttpRequest) -> str:
    if not (files := request.FILES.getlist("file")):
        raise Refused("Choose a file first.")
    for name, file in [(workspace.checked_name(file.name), file) for file in files]:
        workspace.store_file(signed_in(request), name, file.chunks())
    return reverse("files")


@posted
def delete(request: HttpRequest) -> str:
    workspace.delete_file(signed_in(request), request.POST.get("name", ""))
    return reverse("files")
