"""Single-use links that sign someone in, so that no default password exists."""

from datetime import timedelta

from django.contrib.auth import login
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from cuga_site.accounts.models import SignInLink, hashed, new_secret

LIFETIME = timedelta(days=7)
CAME_BY_LINK = "came_by_link"  # in the session: a password may be set without the old one


def issue_link(user: User) -> str:
    """The path of a new link. It replaces the user's earlier ones."""
    secret = new_secret()
    user.sign_in_links.all().delete()
    SignInLink.objects.create(user=user, hash=hashed(secret), expires_at=timezone.now() + LIFETIME)
    return reverse("sign_in_link", args=[secret])


def first_admin() -> User:
    """The oldest active superuser, made if there is none."""
    if admin := User.objects.filter(is_superuser=True, is_active=True).order_by("pk").first():
        return admin
    # An existing account named "admin" belongs to someone else, and must not be promoted.
    names = (f"admin{number or ''}" for number in range(User.objects.count() + 1))
    return User.objects.create_superuser(next(name for name in names if not User.objects.filter(username=name)))


@never_cache
@require_GET  # the HEAD of a link checker must not use the link up
def sign_in_with_link(request: HttpRequest, secret: str) -> HttpResponse:
    valid = SignInLink.objects.filter(hash=hashed(secret), expires_at__gt=timezone.now(), user__is_active=True)
    link = valid.select_related("user").first()
    # The delete decides between two visitors who arrive together.
    if link is None or not valid.delete()[0]:
        return render(request, "registration/link_used.html", status=410)
    login(request, link.user)
    request.session[CAME_BY_LINK] = True
    return redirect("/")
