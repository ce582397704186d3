"""API tokens."""

from copy import copy
from datetime import timedelta

from django.contrib.auth.models import User
from django.utils import timezone
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed, PermissionDenied
from rest_framework.request import Request

from agent.models.caching import cached
from cuga_site.accounts.models import ApiToken, hashed, new_secret

USE_NOTED_EVERY = timedelta(minutes=1)  # or each request would write to the database
UNKNOWN = "This token is unknown, expired or revoked. Make a new one with `cuga token`."


def issue_token(user: User, name: str, reach: str = ApiToken.Reach.ALL, days: int | None = None) -> str:
    secret, expires_at = new_secret("cuga_"), timezone.now() + timedelta(days=days) if days else None
    ApiToken.objects.create(
        user=user, name=name, hash=hashed(secret), hint=secret[:9], reach=reach, expires_at=expires_at
    )
    return secret


def valid_token(secret: str) -> ApiToken | None:
    """With its user. It counts as used."""
    token, now = copy(_token(hashed(secret))), timezone.now()
    if token is None or token.expired:
        return None
    if not token.used_at or now - token.used_at > USE_NOTED_EVERY:
        ApiToken.objects.filter(pk=token.pk).update(used_at=now)
    token.user = copy(token.user)  # which remembers the permissions that a request has looked up
    return token


@cached
def _token(hash: str) -> ApiToken | None:
    return ApiToken.objects.filter(hash=hash, user__is_active=True).select_related("user").first()


class BearerAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate(self, request: Request) -> tuple[User, ApiToken] | None:
        found = super().authenticate(request)
        if found and not found[1].may_call(request.path):
            raise PermissionDenied(f"This token is for {'MCP' if found[1].reach == 'mcp' else 'memory'} only.")
        return found

    def authenticate_credentials(self, key: str) -> tuple[User, ApiToken]:
        if not (token := valid_token(key)):
            raise AuthenticationFailed(UNKNOWN)
        return token.user, token
