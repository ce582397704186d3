"""Accept or dismiss a proposed flow, under an answer or on the Flows page."""

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from django.urls import reverse

from cuga_site.runs.start import accept_proposal
from cuga_site.server.form_posts import posted
from flows.models import Proposal
from flows.saving import proposals


@posted
def accept(request: HttpRequest, id: int) -> str | None:
    saving = accept_proposal(get_object_or_404(Proposal, pk=id, owner=request.user))
    return None if request.POST.get("from") == "chat" and saving.conversation_id else reverse("run", args=[saving.pk])


@posted
def dismiss(request: HttpRequest, id: int) -> str | None:
    proposals.dismiss(get_object_or_404(Proposal, pk=id, owner=request.user))
    return None if request.POST.get("from") == "chat" else reverse("flows")
