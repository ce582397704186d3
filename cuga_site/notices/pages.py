from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path, reverse

from agent.config import config
from agent.models.deletion import delete_row
from agent.rest import signed_in
from agent.values import storable
from cuga_site.notices.channels import EMAIL, add_channel
from cuga_site.notices.sending import send_test
from cuga_site.server.form_posts import posted


@login_required
def inbox(request: HttpRequest) -> HttpResponse:
    notices = signed_in(request).notices.prefetch_related("sendings__channel")
    page = Paginator(notices, 30).get_page(request.GET.get("page"))
    return render(request, "notices/inbox.html", {"page": page, "unread": notices.filter(read=False).exists()})


@posted
def open_notice(request: HttpRequest, id: int) -> str:
    notice = get_object_or_404(signed_in(request).notices.all(), pk=id)
    signed_in(request).notices.filter(pk=id).update(read=True)
    return notice.path


@posted
def read_all(request: HttpRequest) -> str:
    signed_in(request).notices.filter(read=False).update(read=True)
    return reverse("notices")


@login_required
def channels(request: HttpRequest) -> HttpResponse:
    own, settings = list(signed_in(request).channels.all()), config().notices
    picked = {channel.name for channel in own if not channel.encrypted_url}
    context = {
        "channels": [(channel, channel.sendings.exclude(error="").last()) for channel in own],
        "offered": [(name, EMAIL in url) for name, url in settings.channels.items() if name not in picked],
        "allowed": settings.allowed,
    }
    return render(request, "notices/channels.html", context)


@posted
def add(request: HttpRequest) -> str:
    add_channel(signed_in(request), *(storable(request.POST.get(name, "")).strip() for name in ("name", "url")))
    return reverse("channels")


@posted
def test(request: HttpRequest, id: int) -> str:
    send_test(channel := get_object_or_404(signed_in(request).channels.all(), pk=id))
    messages.success(request, f"A test went to {channel}.")
    return reverse("channels")


@posted
def remove(request: HttpRequest, id: int) -> str:
    delete_row(get_object_or_404(signed_in(request).channels.all(), pk=id))
    return reverse("channels")


urlpatterns = [
    path("", inbox, name="notices"),
    path("read/", read_all, name="read_notices"),
    path("<int:id>/open/", open_notice, name="open_notice"),
    path("channels/", channels, name="channels"),
    path("channels/add/", add, name="add_channel"),
    path("channels/<int:id>/test/", test, name="test_channel"),
    path("channels/<int:id>/remove/", remove, name="remove_channel"),
]
