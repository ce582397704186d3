"""The pages on which an operator builds the description of a service that has none."""

import json
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.admin import ModelAdmin
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from agent.admin.page import admin_page
from agent.admin.server_forms import as_yaml
from agent.errors import Refused
from agent.models import ToolServer
from agent.tools import registry
from agent.tools.entries.keys import Entry
from agent.tools.entries.reading import checked, parse_yaml, server_name
from agent.tools.learned_shapes import shape_of
from agent.tools.openapi.curl import request_from
from agent.tools.openapi.documents import parse_document
from agent.tools.openapi.samples import FOLDER, Sample, document_path, sample_of, tried, with_operation
from agent.tools.tool import ToolError
from agent.values import Json, shorten

EXAMPLE = "curl 'https://shop.example.com/api/orders?status=open&page=1' -H 'Authorization: Bearer ${SHOP_TOKEN}'"


class SampleForm(forms.Form):
    server = forms.CharField(max_length=100, help_text="A new name, or that of a server that was made on this page.")
    request = forms.CharField(
        widget=forms.Textarea({"rows": 6, "cols": 90, "placeholder": EXAMPLE}),
        help_text="An address or a curl command. Its query, its body's fields and the ids in its path become "
        "arguments; so does a part of the path that you write as {city=Paris}. Headers and credentials go to the "
        "server's entry.",
    )
    name = forms.CharField(required=False, max_length=100, help_text="Of the operation, such as list_orders.")
    summary = forms.CharField(
        required=False, widget=forms.TextInput({"size": 80}), help_text="What it does, for the agent to read."
    )
    really_send = forms.BooleanField(
        required=False, label="Send a change", help_text="Needed to try anything but a GET, since it is really sent."
    )
    returns = forms.JSONField(required=False, widget=forms.HiddenInput)  # [method, path, schema] of the last try


class DocumentForm(forms.Form):
    document = forms.CharField(widget=forms.Textarea({"rows": 32, "cols": 100, "spellcheck": "false"}), strip=False)

    def clean_document(self) -> str:
        text = self.cleaned_data["document"].replace("\r\n", "\n")
        try:
            _parsed(text.encode())
        except Refused as error:
            raise forms.ValidationError(str(error)) from None
        return text


def has_own_document(row: ToolServer) -> bool:
    entry = checked(row.name, row.definition)
    return isinstance(entry, Entry) and entry.url == f"{FOLDER}/{row.name}.yaml" and document_path(row.name).exists()


def sample_view(admin: ModelAdmin, request: HttpRequest) -> HttpResponse:
    form, shown = SampleForm(request.POST.copy() or None, initial={"server": request.GET.get("server")}), None
    try:
        if form.is_valid():
            given = form.cleaned_data
            sample = sample_of(request_from(given["request"]))
            row, entry = _server_for(server_name(given["server"]), sample)
            if "save" in request.POST:
                _save(row, sample, given)
                admin.log_change(request, row, f"Added the operation {given['name']}")
                messages.success(request, f"The operation {given['name']} is added to {row.name}.")
                return redirect("admin:agent_toolserver_tools", row.pk)
            if sample.request.method != "GET" and not given["really_send"]:
                raise Refused("This request may change something. Tick “Send a change” to try it, or add it untried.")
            reply = tried(sample, row.name, entry)
            shown = shorten(json.dumps(reply, ensure_ascii=False, indent=2), 5000)
            schema = shape_of([reply]) if isinstance(reply, dict | list) else {}
            form = SampleForm(initial={**given, "really_send": False, "returns": [*_route(sample), schema]})
    except (Refused, ToolError) as error:
        form.add_error(None, str(error))
    title = "Add an operation from a sample request"
    return admin_page(admin, request, "agent/toolserver/sample.html", title, form=form, reply=shown)


def document_view(admin: ModelAdmin, request: HttpRequest, pk: int) -> HttpResponse:
    if not has_own_document(row := get_object_or_404(ToolServer, pk=pk)):
        raise Http404
    form = DocumentForm(request.POST or None, initial={"document": document_path(row.name).read_text("utf-8")})
    if form.is_valid():
        _write(row.name, form.cleaned_data["document"])
        registry.refresh(row.name)
        admin.log_change(request, row, "Edited the document")
        messages.success(request, "The document is saved.")
        return redirect("admin:agent_toolserver_tools", pk)
    return admin_page(admin, request, "form_page.html", "Save the document", original=row, form=form)


def _server_for(name: str, sample: Sample) -> tuple[ToolServer, Entry]:
    """The server as it would be with the sample's headers and credentials. It is not saved yet."""
    row = ToolServer.objects.filter(name=name).first() or ToolServer(name=name)
    if name in registry.file_entries() or (row.definition and not has_own_document(row)):
        raise Refused(f"The server {name} has a description of its own. Choose another name.")
    if not row.definition and document_path(name).exists():
        raise Refused(f"The home has {FOLDER}/{name}.yaml already. Choose another name, or remove that file.")
    keys = parse_yaml(row.definition) or {"url": f"{FOLDER}/{name}.yaml"}
    if keys.setdefault("base_url", sample.keys["base_url"]) != sample.keys["base_url"]:
        raise Refused(f"The server {name} is at another address. Choose a new name for this one.")
    # What the server has stays, since its other operations rely on it.
    if headers := sample.keys.get("headers", {}) | (keys.get("headers") or {}):
        keys["headers"] = headers
    row.definition = as_yaml(keys | {key: value for key, value in sample.keys.items() if key not in keys})
    if isinstance(entry := checked(name, row.definition), str):
        raise Refused(f"This server cannot be saved, because {entry}")
    return row, entry


def _save(row: ToolServer, sample: Sample, given: dict[str, Any]) -> None:
    if not given["name"]:
        raise Refused("Give the operation a name.")
    path, last_try = document_path(row.name), given["returns"]
    returns = last_try[2] if isinstance(last_try, list) and last_try[:2] == _route(sample) else {}
    document = _parsed(path.read_bytes()) if path.exists() else None
    _write(row.name, as_yaml(with_operation(document, row.name, sample, given["name"], given["summary"], returns)))
    row.save()
    registry.refresh(row.name)


def _route(sample: Sample) -> list[str]:
    return [sample.request.method, sample.path]


def _parsed(data: bytes) -> Json:
    try:
        document = parse_document(data, "The document")
    except ToolError as error:
        raise Refused(str(error).removesuffix(" Point url at the OpenAPI document")) from None
    paths = document.get("paths") if isinstance(document, dict) and document.keys() & {"openapi", "swagger"} else None
    if not (isinstance(paths, dict) and all(isinstance(item, dict) for item in paths.values())):
        raise Refused("An OpenAPI document needs the keys openapi and paths, and operations under each path.")
    return document


def _write(server: str, text: str) -> None:
    (path := document_path(server)).parent.mkdir(exist_ok=True)
    (draft := path.with_suffix(".draft")).write_text(text, "utf-8")
    draft.replace(path)
