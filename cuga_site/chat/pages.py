"""The chat's pages."""

from uuid import UUID

from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from agent.config import config
from agent.llm.endpoint import uses_local_model
from agent.llm.local.status import Status, read_status
from agent.models import Conversation, Run
from agent.rest import signed_in
from agent.tables.csv_export import csv_chunks
from agent.values import storable
from cuga_site.chat.cards import TURNS, anchor_of, rendered_cards
from cuga_site.chat.live_updates import Subject
from cuga_site.chat.search import hits_in, mentioning
from cuga_site.chat.write_lists import write_rows
from cuga_site.demo.samples import suggested_tasks
from cuga_site.runs.conversations import conversations_of
from flows.models import SavedFlow
from flows.recognition.suggestions import suggest

SUGGESTED_FLOWS = 4
LONGEST_TYPED = 300


@login_required
def new_chat(request: HttpRequest) -> HttpResponse:
    usable = SavedFlow.objects.visible_to(signed_in(request)).filter(enabled=True, drift="")
    patterns = usable.order_by("-replays", "-pk").values_list("current__patterns", flat=True)[:SUGGESTED_FLOWS]
    saved = [each[0] for each in patterns] if config().save_reuse else []
    return _chat(request, tasks=suggested_tasks(), patterns=saved, save_reuse=config().save_reuse)


@login_required
def conversation(request: HttpRequest, id: UUID) -> HttpResponse:
    shown = get_object_or_404(Conversation, pk=id, owner=request.user)
    return _thread(request, Subject(id, is_conversation=True), conversation=shown)


@login_required
def run(request: HttpRequest, id: UUID) -> HttpResponse:
    """Any run has an address, so that one which was started over REST can be watched and answered here."""
    shown = get_object_or_404(Run.objects.only("conversation", "created_at"), pk=id, owner=request.user)
    if shown.conversation_id:
        later = Run.objects.filter(conversation=shown.conversation_id, created_at__gte=shown.created_at).count()
        turns = f"?turns={later}" if later > TURNS else ""
        return redirect(f"{reverse('conversation', args=[shown.conversation_id])}{turns}#{anchor_of(id)}")
    return _thread(request, Subject(id, is_conversation=False), lone=True)


@login_required
def history(request: HttpRequest) -> HttpResponse:
    found, words = conversations_of(signed_in(request)), storable(request.GET.get("q", "")).strip()[:LONGEST_TYPED]
    page = Paginator(mentioning(found, words) if words else found, 50).get_page(request.GET.get("page"))
    hits = hits_in(page, words) if words else [(each, None) for each in page]
    return render(request, "chat/history.html", {"page": page, "hits": hits, "words": words})


@login_required
def writes_csv(request: HttpRequest, id: UUID) -> HttpResponseBase:
    content = b"".join(csv_chunks(write_rows(get_object_or_404(Run, pk=id, owner=request.user))))
    headers = {"Content-Disposition": f'attachment; filename="changes-{id.hex[:8]}.csv"'}
    return HttpResponse(content, "text/csv; charset=utf-8", headers=headers)


@login_required
def suggestions(request: HttpRequest) -> HttpResponse:
    typed = storable(request.GET.get("typed", "")).strip()
    wanted = config().save_reuse and 0 < len(typed) <= LONGEST_TYPED
    found = suggest(signed_in(request), typed) if wanted else []
    return JsonResponse({"suggestions": [{"flow": each.flow, "pattern": each.pattern} for each in found]})


@login_required
@never_cache
def model_state(request: HttpRequest) -> HttpResponse:
    return render(request, "chat/model.html", {"model": _local_model()})


def _local_model() -> Status | None:
    return read_status(settings.CUGA_STATE) if uses_local_model() else None


def _thread(request: HttpRequest, subject: Subject, **context: object) -> HttpResponse:
    asked = request.GET.get("turns", "")
    turns = max(int(asked), TURNS) if asked.isdecimal() and len(asked) < 6 else TURNS
    earlier = turns + TURNS if subject.runs[turns:].exists() else None
    return _chat(request, cards=rendered_cards(subject.runs[:turns]), earlier=earlier, live=True, **context)


@never_cache
def _chat(request: HttpRequest, **context: object) -> HttpResponse:
    return render(request, "chat/chat.html", {"model": _local_model(), "limits": config().limits, **context})
