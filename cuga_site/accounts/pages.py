"""A user's own pages: their password, their API tokens and what they always allow."""

from django import forms
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.decorators import login_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.generic import RedirectView

from agent.config import config
from agent.rest import signed_in
from cuga_site.accounts.models import ApiToken
from cuga_site.accounts.sign_in import CAME_BY_LINK
from cuga_site.accounts.tokens import issue_token
from cuga_site.server.form_posts import posted
from flows.models import Allowance


class TokenForm(forms.Form):
    name = forms.CharField(max_length=80, label="What is the token for?")
    reach = forms.ChoiceField(label="What may it do?", choices=ApiToken.Reach)
    days = forms.TypedChoiceField(
        label="When does it expire?",
        choices=[(90, "In 90 days"), (7, "In 7 days"), (30, "In 30 days"), (365, "In a year"), (0, "Never")],
        coerce=int,
    )


@login_required
@sensitive_post_parameters()
@never_cache
def password(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    knows_one = user.has_usable_password() and not request.session.get(CAME_BY_LINK)
    form = (PasswordChangeForm if knows_one else SetPasswordForm)(user, request.POST or None)
    if not form.is_valid():
        return render(request, "account/password.html", {"form": form, "knows_one": knows_one})
    update_session_auth_hash(request, form.save())
    request.session.pop(CAME_BY_LINK, None)
    messages.success(request, f"Your password is set. From now on, sign in as {user.username}.")
    return redirect("chat")


@login_required
@never_cache
def tokens(request: HttpRequest) -> HttpResponse:
    user, form, secret = signed_in(request), TokenForm(request.POST or None), ""
    if form.is_valid():
        secret, form = issue_token(user, **form.cleaned_data), TokenForm()
    command = f"curl -H 'Authorization: Bearer {secret}' {request.build_absolute_uri('/api/v1/flows/')}"
    if endpoint := {"mcp": "/mcp", "memory": "/memory/mcp"}.get(request.POST.get("reach", "")):
        command = f"{request.build_absolute_uri(endpoint)}\nAuthorization: Bearer {secret}"
    context = {"form": form, "secret": secret, "command": command, "tokens": user.api_tokens.all()}
    return render(request, "account/tokens.html", context)


@posted
def revoke_token(request: HttpRequest, id: int) -> str:
    token = get_object_or_404(ApiToken, pk=id, user=request.user)
    token.delete()
    messages.success(request, f"The token “{token.name}” is revoked.")
    return reverse("tokens")


@login_required
def allowances(request: HttpRequest) -> HttpResponse:
    given = signed_in(request).allowances.select_related("version__flow").order_by("-created_at")
    return render(request, "account/allowances.html", {"allowances": given, "limits": config().limits})


@posted
def withdraw_allowance(request: HttpRequest, id: int) -> str:
    allowance = get_object_or_404(Allowance, pk=id, user=request.user)
    allowance.delete()
    messages.success(request, f"{allowance.version.flow.name} will ask again before it changes anything.")
    return reverse("allowances")


urlpatterns = [
    path("", RedirectView.as_view(pattern_name="password"), name="account"),
    path("allowed/", allowances, name="allowances"),
    path("allowed/<int:id>/revoke/", withdraw_allowance, name="withdraw_allowance"),
    path("password/", password, name="password"),
    path("tokens/", tokens, name="tokens"),
    path("tokens/<int:id>/revoke/", revoke_token, name="revoke_token"),
]
