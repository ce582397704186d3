"""The pages on which an owner edits a flow, goes through its versions, and decides who has it."""

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from agent.errors import Conflict, Refused
from agent.values import Json, digest, storable
from cuga_site.library.access import owned_flow
from cuga_site.server.form_posts import posted
from flows.compatibility import names
from flows.compatibility.dependents import callers_of, described, who_is_affected
from flows.compatibility.losses import losses
from flows.models import FlowVersion, SavedFlow
from flows.saving import curation
from flows.saving.curation import Edit
from flows.saving.versions import activate, delete_flow, version_diffs

LISTED_VERSIONS = 20


@login_required
def editor(request: HttpRequest, name: str) -> HttpResponse:
    flow = owned_flow(request, name)
    return _page(request, "edit", flow, patterns="\n".join(flow.version.patterns))


@posted
def edit(request: HttpRequest, name: str) -> str | dict[str, Json]:
    flow = _as_shown(request, name)
    patterns = [line.strip() for line in _text(request, "patterns").splitlines() if line.strip()]
    wanted = Edit(_text(request, "code"), patterns, new_results="new_results" in request.POST)
    if (wanted.code.strip(), patterns) == (flow.version.code.strip(), flow.version.patterns):
        raise Refused("The code and the patterns are as they were, so there is nothing to save.")
    return _stored(request, flow, wanted)


@posted
def drop_example(request: HttpRequest, name: str) -> str | dict[str, Json]:
    flow = _as_shown(request, name)
    examples = flow.version.examples
    kept = [each for index, each in enumerate(examples) if str(index) != request.POST.get("example")]
    if len(kept) == len(examples):
        raise Refused("Choose the example to drop.")
    return _stored(request, flow, Edit(flow.version.code, flow.version.patterns, kept))


@login_required
def versions(request: HttpRequest, name: str) -> HttpResponse:
    flow = owned_flow(request, name)
    new = _numbered(flow, request.GET.get("to", "")) or flow.version
    old = _numbered(flow, request.GET.get("from", "")) or flow.versions.filter(number__lt=new.number).first() or new
    listed = flow.versions.only("flow", "number", "origin", "created_at")
    page = Paginator(listed, LISTED_VERSIONS).get_page(request.GET.get("page"))
    comparison = {"old": old, "new": new, "diffs": version_diffs(old, new), "losses": losses(old, new)}
    return _page(request, "versions", flow, page=page, numbers=listed.values_list("number", flat=True), **comparison)


@posted
def roll_back(request: HttpRequest, name: str) -> str | dict[str, Json]:
    flow = owned_flow(request, name)
    if not (version := _numbered(flow, request.POST.get("number", ""))):
        raise Refused(f"{flow.name} has no such version.")
    if question := _unless_agreed(request, losses(flow.version, version), f"Use {version}"):
        return question
    activate(flow, version)
    return _done(request, flow, "flow_versions", f"{flow.name} now runs {version}.")


@login_required
def settings(request: HttpRequest, name: str) -> HttpResponse:
    flow = owned_flow(request, name)
    context = {
        "groups": curation.groups_to_share_with(flow),
        "shared_with": list(flow.groups.all()),
        "teammates": curation.possible_owners(flow),
        "callers": described(callers_of(flow), flow.owner_id),
    }
    return _page(request, "settings", flow, **context)


@posted
def rename(request: HttpRequest, name: str) -> str:
    names.rename(flow := owned_flow(request, name), _text(request, "name").strip())
    return _done(request, flow, "flow_settings", f"The flow is named {flow.name}.")


@posted
def give_up_name(request: HttpRequest, name: str) -> str:
    names.give_up_name(flow := owned_flow(request, name), _text(request, "name"))
    return _done(request, flow, "flow_settings", "That name no longer leads to this flow.")


@posted
def describe(request: HttpRequest, name: str) -> str:
    curation.describe(flow := owned_flow(request, name), _text(request, "description"))
    return _done(request, flow, "flow_settings", "The description is saved.")


@posted
def enable(request: HttpRequest, name: str) -> str:
    flow = owned_flow(request, name)
    if (wanted := request.POST.get("enabled")) not in ("yes", "no"):
        raise Refused("Choose whether to enable or to disable the flow.")
    curation.set_enabled(flow, wanted == "yes")
    return _done(request, flow, "flow", f"{flow.name} is {'enabled' if flow.enabled else 'disabled'}.")


@posted
def share(request: HttpRequest, name: str) -> str:
    flow = owned_flow(request, name)
    groups = curation.groups_named(flow, request.POST.getlist("groups"))
    cut_off = curation.share(flow, groups)
    now = f"shared with {', '.join(sorted(group.name for group in groups))}" if groups else "yours alone"
    return _done(request, flow, "flow_settings", f"{flow.name} is {now}. {who_is_affected(cut_off, flow.owner_id)}")


@posted
def hand_over(request: HttpRequest, name: str) -> str:
    flow = owned_flow(request, name)
    giver, taker = flow.owner_id, curation.owner_named(flow, _text(request, "owner"))
    cut_off = curation.hand_over(flow, taker, with_recordings="recordings" in request.POST)
    messages.success(request, f"{flow.name} now belongs to {taker}. {who_is_affected(cut_off, giver)}")
    return reverse("flows")


@posted
def delete(request: HttpRequest, name: str) -> str:
    cut_off = delete_flow(flow := owned_flow(request, name))
    messages.success(request, f"{flow.name} is deleted. {who_is_affected(cut_off, flow.owner_id)}")
    return reverse("flows")


def _stored(request: HttpRequest, flow: SavedFlow, wanted: Edit) -> str | dict[str, Json]:
    verified = curation.verify_edit(flow, wanted)
    if question := _unless_agreed(request, curation.side_effects(wanted, verified), "Save it anyway"):
        return question
    return _done(request, flow, "edit_flow", f"Verified, and saved as {curation.store_edit(flow, verified)}.")


def _unless_agreed(request: HttpRequest, lost: list[str], verb: str) -> dict[str, Json]:
    """The page asks, and then posts again with the token, which holds for these very losses only."""
    if not lost or request.POST.get("agreed") == digest(lost):
        return {}
    return {"ask": "\n".join(["The flow would do less than it does now.", *lost]), "verb": verb, "token": digest(lost)}


def _as_shown(request: HttpRequest, name: str) -> SavedFlow:
    flow = owned_flow(request, name)
    if request.POST.get("version") != str(flow.version.number):
        raise Conflict(f"{flow.name} has changed since this page was opened. Copy what you typed, and reload the page.")
    return flow


def _numbered(flow: SavedFlow, number: str) -> FlowVersion | None:
    return flow.versions.filter(number=int(number)).first() if number.isdecimal() and len(number) < 10 else None


def _text(request: HttpRequest, name: str) -> str:
    return storable(request.POST.get(name, "")).replace("\r\n", "\n")


def _done(request: HttpRequest, flow: SavedFlow, page: str, message: str) -> str:
    messages.success(request, message)
    return reverse(page, args=[flow.name])


def _page(request: HttpRequest, template: str, flow: SavedFlow, **context: object) -> HttpResponse:
    shown = {"flow": flow, "version": flow.version, "is_owner": True, **context}
    return render(request, f"library/{template}.html", shown)
