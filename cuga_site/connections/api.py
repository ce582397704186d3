"""REST: a user's own accounts. No reply holds a credential."""

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from agent.rest import signed_in, validated
from agent.tools.connections.accounts import connect_url
from cuga_site.connections import control

SERVER = OpenApiParameter("server", str, "path")


class ConnectionSerializer(serializers.Serializer):
    server = serializers.CharField()
    type = serializers.CharField(allow_null=True, help_text="Of the server's `auth`. With `oauth2`, sign in at `url`.")
    connected = serializers.SerializerMethodField()
    connected_at = serializers.DateTimeField(allow_null=True)
    url = serializers.SerializerMethodField()

    def get_connected(self, account: control.Account) -> bool:
        return account.connected_at is not None

    def get_url(self, account: control.Account) -> str:
        return connect_url(account.server)


class CredentialSerializer(serializers.Serializer):
    value = serializers.CharField()


class ConnectionViewSet(viewsets.GenericViewSet):
    """The servers at which you act with an account of your own."""

    lookup_field = "server"
    serializer_class = ConnectionSerializer

    def list(self, request: Request) -> Response:
        page = self.paginate_queryset(control.accounts_of(signed_in(request)))  # type: ignore[arg-type]
        return self.get_paginated_response(ConnectionSerializer(page, many=True).data)

    @extend_schema(request=CredentialSerializer, parameters=[SERVER])
    def update(self, request: Request, server: str) -> Response:
        """Give your token, key or user:password. Runs that wait for it go on."""
        control.connect_by_value(user := signed_in(request), server, validated(CredentialSerializer, request)["value"])
        return Response(ConnectionSerializer(next(a for a in control.accounts_of(user) if a.server == server)).data)

    @extend_schema(parameters=[SERVER])
    def destroy(self, request: Request, server: str) -> Response:
        control.disconnect(signed_in(request), server)
        return Response(status=204)


router = SimpleRouter()
router.register("connections", ConnectionViewSet, "api-connection")
urlpatterns = router.urls
