"""API tokens."""

from django.contrib.auth.models import User
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed

from cuga_site.models import ApiToken, hashed, new_secret


def issue_token(user: User, name: str) -> str:
    secret = new_secret("cuga_")
    ApiToken.objects.create(user=user, name=name, hash=hashed(secret), hint=secret[:9])
    return secret


def user_of_token(secret: str) -> User | None:
    return User.objects.filter(api_tokens__hash=hashed(secret), is_active=True).first()


class BearerAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, None]:
        if user := user_of_token(key):
            return user, None
        raise AuthenticationFailed("This token is unknown or revoked. Make a new one with `cuga token`.")
