"""Upload, list, download and delete workspace files."""

from io import BytesIO
from pathlib import PurePosixPath
from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from agent.config import config
from agent.errors import Refused
from agent.models import Write
from agent.rest import signed_in
from agent.tools.builtin import workspace
from agent.tools.builtin.files import WRITE_FILE, file_contents
from agent.values import Json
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


@login_required
def written(request: HttpRequest, id: UUID, part: int) -> FileResponse:
    """A file as a run's step wrote it, whatever has become of it since."""
    given = get_object_or_404(
        Write, owner=request.user, run=id, step=part, tool=WRITE_FILE, state__in=Write.MADE
    ).arguments
    contents, name = BytesIO(file_contents(**given)), PurePosixPath(workspace.checked_name(given["path"])).name
    return FileResponse(contents, as_attachment=True, filename=name, content_type="application/octet-stream")


@posted
def upload(request: HttpRequest) -> dict[str, Json]:
    """The reply has the name that the file got, or else says that the name is taken."""
    if not (file := request.FILES.get("file")):
        raise Refused("Choose a file first.")
    choices: dict[str, workspace.IfTaken] = {"yes": "replace", "no": "number new"}
    if_taken = choices.get(request.POST.get("replace", ""), "refuse")
    try:
        return {"name": workspace.store_file(signed_in(request), str(file.name), file.chunks(), if_taken).name}
    except workspace.NameTaken:
        return {"taken": True}


@posted
def delete(request: HttpRequest) -> str:
    workspace.delete_file(signed_in(request), request.POST.get("name", ""))
    return reverse("files")
