"""Each user's own account at a server. It is stored encrypted, and serves only what that user does."""

import time
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import asdict, replace

from django.conf import settings
from django.db import connection as database
from django.db import transaction
from filelock import FileLock

from agent.encryption import decrypt, encrypt
from agent.models import Connection
from agent.tools.connections.credentials import Client, Credentials, Grant, client_of, request_token
from agent.tools.connections.secrets import Secrets
from agent.tools.entries.keys import Auth, Entry
from agent.tools.tool import ToolUnavailable
from agent.values import digest

REFUSED = 401
# An operator who works on someone else's flow does so with their own accounts, and not with its owner's.
operator: ContextVar[int | None] = ContextVar("operator", default=None)


def connections_of(user_id: int | None, entries: Mapping[str, Entry]) -> dict[str, Connection]:
    """Those that can be used. A credential does not follow its server to another address."""
    if not entries:
        return {}
    stored = Connection.objects.filter(user=operator.get() or user_id or 0, server__in=entries)
    fitting = (each for each in stored if each.audience == _audience(entries[each.server]))
    return {each.server: each for each in fitting if decrypt(each.encrypted)}


def store_connection(user_id: int, server: str, entry: Entry, grant: Grant, client: Client | None = None) -> None:
    """`client` is one that was registered or found for this connection, and does not stand in the entry."""
    encrypted = encrypt({"grant": asdict(grant), "client": client and asdict(client)})
    with transaction.atomic():
        Connection.objects.filter(user=user_id, server=server).delete()
        fields = {"audience": _audience(entry), "encrypted": encrypted}
        Connection.objects.update_or_create(user_id=user_id, server=server, defaults=fields)


def connect_url(server: str) -> str:
    return f"{settings.CUGA_ADDRESS}/account/connections/#{server}"


class OwnCredentials(Credentials):
    """What a user gave is sent as it is. A `${NAME}` in it is never looked up."""

    def __init__(self, entry: Entry, connection: Connection) -> None:
        super().__init__(entry, Secrets(of_a_user=True))
        self._row, self._refused = Connection.objects.filter(pk=connection.pk), ""
        self._lock_path = settings.CUGA_STATE / f"connection-{connection.user_id}.lock"
        self._take(connection.encrypted)

    def value(self, auth: Auth, seconds: float) -> str:
        with self._lock:
            if self._is_spent():
                try:
                    self._refresh(auth, seconds)
                finally:
                    if not database.in_atomic_block:  # this may be a thread that nothing else tidies up after
                        database.close()
            return self._grant.value

    def expire(self) -> bool:
        self._refused = self._grant.value
        return bool(self._grant.refresh_token)

    def _is_spent(self) -> bool:
        grant = self._grant
        expired = grant.good_until is not None and time.time() >= grant.good_until
        return bool(grant.refresh_token) and (expired or grant.value == self._refused)

    def _refresh(self, auth: Auth, seconds: float) -> None:
        """A provider may replace the refresh token at each use, so processes take turns and keep the latest."""
        with FileLock(self._lock_path):
            if not (encrypted := self._row.values_list("encrypted", flat=True).first()):
                raise ToolUnavailable("your account has been disconnected", REFUSED)
            self._take(encrypted)
            if not self._is_spent():
                return
            form = {"grant_type": "refresh_token", "refresh_token": self._grant.refresh_token}
            try:
                grant = request_token(self._entry, self._client or client_of(auth, self.secrets), form, seconds)
            except ToolUnavailable as error:
                if error.status in (400, 401):
                    raise ToolUnavailable("the provider no longer accepts your connection", REFUSED) from None
                raise
            grant = replace(grant, refresh_token=grant.refresh_token or self._grant.refresh_token)
            self._row.update(encrypted=(encrypted := encrypt(decrypt(encrypted) | {"grant": asdict(grant)})))
            self._take(encrypted)
            self._refused = ""

    def _take(self, encrypted: str) -> None:
        stored = decrypt(encrypted)
        self._grant, self._client = Grant(**stored["grant"]), stored["client"] and Client(**stored["client"])
        for secret in (self._grant.value, self._grant.refresh_token, self._client.secret if self._client else ""):
            self.secrets.add(secret)


def _audience(entry: Entry) -> str:
    return digest([entry.url, entry.base_url, entry.command, entry.auth and entry.auth.token_url])
