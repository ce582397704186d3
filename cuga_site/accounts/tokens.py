"""API tokens."""

from django.contrib.auth.models import User
from django.db.models import QuerySet
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed, PermissionDenied

from agent.models.prepared_queries import prepared
from cuga_site.accounts.models import ApiToken, hashed, new_secret


def issue_token(user: User, name: str, mcp_only: bool = False) -> str:
    secret = new_secret("cuga_")
    ApiToken.objects.create(user=user, name=name, hash=hashed(secret), hint=secret[:9], mcp_only=mcp_only)
    return secret


def user_of_token(secret: str) -> User | None:
    return token.user if (token := _token(secret)) else None


def _token(secret: str) -> ApiToken | None:
    return next(iter(_tokens(hashed(secret))), None)


@prepared
def _tokens(hash: str) -> QuerySet[ApiToken]:
    return ApiToken.objects.filter(hash=hash, user__is_active=True).select_related("user")


class BearerAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, None]:
        if not (token := _token(key)):
            raise AuthenticationFailed("This token is unknown or revoked. Make a new one with `cuga token`.")
        if token.mcp_only:
            raise PermissionDenied("This token is for MCP only.")
        return token.user, None
