from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache

from agent.encryption import decrypt, encrypt
from agent.errors import Refused
from agent.rest import signed_in
from cuga_site.connections import control
from cuga_site.server.form_posts import posted

PENDING = "oauth"  # in the session: the sign-in that this browser has begun


@login_required
@never_cache
def listing(request: HttpRequest, problem: str = "") -> HttpResponse:
    context = {"accounts": control.accounts_of(signed_in(request)), "problem": problem}
    return render(request, "account/connections.html", context, status=400 if problem else 200)


@posted
def connect(request: HttpRequest, server: str) -> str:
    control.connect_by_value(signed_in(request), server, request.POST.get("value", ""))
    return _connected(request, server)


@posted
def authorize(request: HttpRequest, server: str) -> str:
    from cuga_site.connections import oauth  # the MCP library is slow to import

    back = request.build_absolute_uri(reverse("oauth_callback"))
    address, kept = oauth.begin(control.entry_for(signed_in(request), server), back)
    request.session[PENDING] = encrypt(kept | {"server": server})
    return address


@login_required
@never_cache
def callback(request: HttpRequest) -> HttpResponse:
    from cuga_site.connections import oauth

    user, kept = signed_in(request), decrypt(request.session.get(PENDING, ""))
    if not kept or not constant_time_compare(kept["state"], request.GET.get("state", "")):
        return listing(request, "This sign-in was not begun in this browser, or is used up. Begin it again.")
    del request.session[PENDING]
    try:
        server = kept["server"]
        control.connect(user, server, *oauth.finish(control.entry_for(user, server), kept, request.GET))
    except Refused as refusal:
        return listing(request, str(refusal))
    return redirect(_connected(request, server))


@posted
def disconnect(request: HttpRequest, server: str) -> str:
    control.disconnect(signed_in(request), server)
    return reverse("connections")


def _connected(request: HttpRequest, server: str) -> str:
    messages.success(request, f"{server} is connected. Runs that waited for it go on.")
    return reverse("connections")


urlpatterns = [
    path("", listing, name="connections"),
    path("callback/", callback, name="oauth_callback"),
    path("<str:server>/connect/", connect, name="connect"),
    path("<str:server>/authorize/", authorize, name="authorize"),
    path("<str:server>/disconnect/", disconnect, name="disconnect"),
]
