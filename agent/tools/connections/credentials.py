"""What a request carries to prove who sends it. References resolve at each use."""

import base64
import contextlib
import hashlib
import math
import ssl
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

import httpx2
from django.conf import settings
from filelock import FileLock

from agent.tls import default_trust
from agent.tools.connections.secrets import Secrets
from agent.tools.entries.keys import Auth, Entry
from agent.tools.tool import ToolUnavailable

RENEW_EARLY_SECONDS = 30


@dataclass(frozen=True)
class Proof:
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    query: dict[str, str] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Client:
    """Who we are to an OAuth2 provider."""

    token_url: str
    id: str
    secret: str = field(default="", repr=False)
    resource: str = ""  # the MCP server that its tokens are for


@dataclass(frozen=True)
class Grant:
    value: str = field(repr=False)
    refresh_token: str = field(default="", repr=False)
    good_until: float | None = None  # seconds since the epoch


def in_home(path: str) -> Path:
    return settings.CUGA_HOME / Path(Secrets().resolve(path)).expanduser()


def trust_for(entry: Entry) -> ssl.SSLContext:
    if not entry.ca_file:
        return default_trust()
    context = ssl.create_default_context()
    try:
        context.load_verify_locations(in_home(entry.ca_file))
    except OSError as error:
        raise ToolUnavailable(f"ca_file {entry.ca_file} is not a readable PEM file ({error.strerror})") from None
    return context


def flags_and_values(words: list[str]) -> list[tuple[str, str]]:
    """Each value on a command line, with the flag that names it."""
    pairs = zip(["", *words], words, strict=False)
    apart = [(flag if flag.startswith("-") and "=" not in flag else "", word) for flag, word in pairs]
    return apart + [(flag, value) for flag, _, value in (word.partition("=") for word in words) if value]


class Credentials:
    """The operator's identity at one server. Where each user has their own, it is nobody's."""

    def __init__(self, entry: Entry, secrets: Secrets | None = None) -> None:
        self._entry, self._lock = entry, threading.Lock()
        self._token, self._good_until = "", 0.0
        self.secrets = secrets or Secrets()
        self._note_configured()

    def _note_configured(self) -> None:
        """So that they are known before their first use."""
        entry, auth = self._entry, self._entry.auth
        named = [
            *entry.env.items(),
            *entry.headers.items(),
            *flags_and_values(entry.args),
            ("", entry.url),
            ("", entry.base_url),
        ]
        named += [("secret", text) for text in (auth.value, auth.client_secret, auth.refresh_token)] if auth else []
        for name, text in named:
            with contextlib.suppress(ToolUnavailable):  # a missing variable is named when it is used
                self.secrets.add_if_secret(name, self.secrets.resolve_url(text))

    def proof(self, seconds: float) -> Proof:
        headers = {name: self._header(name, text) for name, text in self._entry.headers.items()}
        proof = self._by_auth(self._entry.auth, seconds) if self._entry.auth else Proof()
        return Proof(headers | proof.headers, proof.query)

    def _header(self, name: str, text: str) -> str:
        value = self.secrets.resolve(text).strip()
        if not (value.isascii() and value.isprintable()):
            raise ToolUnavailable(f"its header {name} holds characters that a header cannot carry. Copy it again")
        self.secrets.add_if_secret(name, value.rpartition(" ")[2])  # services echo a token without its scheme
        return self.secrets.add_if_secret(name, value)

    def _by_auth(self, auth: Auth, seconds: float) -> Proof:
        if (value := self.value(auth, seconds)) is None:
            return Proof()
        self.secrets.add(value)
        if auth.type in ("query", "api-key"):
            return Proof(query={auth.key or "api_key": value})
        if auth.type == "basic":
            user, colon, password = value.partition(":")
            if not colon:
                raise ToolUnavailable("auth of type basic needs a value of the form user:password")
            self.secrets.add(password or user)
            self.secrets.add_if_secret("", user)  # some services take a key as the user's name
            return Proof({"Authorization": f"Basic {self.secrets.add(base64.b64encode(value.encode()).decode())}"})
        if not (value.isascii() and value.isprintable()):
            raise ToolUnavailable("its credential holds characters that a header cannot carry. Copy it again")
        self.secrets.add(value.rpartition(" ")[2])  # services echo the token without its scheme
        if auth.type == "header":
            return Proof({auth.key: value})
        return Proof({"Authorization": f"Bearer {value.removeprefix('Bearer ')}"})

    def value(self, auth: Auth, seconds: float) -> str | None:
        if auth.per_user:
            return None
        return self._access_token(auth, seconds) if auth.type == "oauth2" else self.secrets.resolve(auth.value).strip()

    def environment(self) -> dict[str, str]:
        """For a command."""
        secrets, auth = self.secrets, self._entry.auth
        named = {name: secrets.add_if_secret(name, secrets.resolve(value)) for name, value in self._entry.env.items()}
        own = self.value(auth, 0) if auth and auth.type == "env" else None
        return named | ({auth.key: own} if auth and own else {})

    def expire(self) -> bool:
        """The service refused the token. True if the next proof will be a new one."""
        self._good_until = 0.0
        return bool(self._token)

    def _access_token(self, auth: Auth, seconds: float) -> str:
        with self._lock:
            if time.time() >= self._good_until:
                self._renew(auth, seconds)
            return self._token

    def _renew(self, auth: Auth, seconds: float) -> None:
        if not auth.refresh_token:
            self._request_token(auth, {"grant_type": "client_credentials"}, seconds)
            return
        # A provider may replace the refresh token at each use, so processes take turns and keep the latest.
        first = self.secrets.add(self.secrets.resolve(auth.refresh_token))
        path = settings.CUGA_STATE / f"oauth-{hashlib.sha256(first.encode()).hexdigest()[:24]}"
        with FileLock(path.with_suffix(".lock")):
            path.touch(mode=0o600)
            latest = self.secrets.add(path.read_text() or first)
            form = {"grant_type": "refresh_token", "refresh_token": latest}
            if successor := self._request_token(auth, form, seconds):
                path.write_text(successor)

    def _request_token(self, auth: Auth, form: dict[str, str], seconds: float) -> str:
        """Returns the new refresh token, if one came."""
        form |= {"scope": auth.scope} if auth.scope else {}
        grant = request_token(self._entry, client_of(auth, self.secrets), form, seconds)
        self._token, self._good_until = grant.value, grant.good_until or math.inf
        return self.secrets.add(grant.refresh_token)


def client_of(auth: Auth, secrets: Secrets) -> Client:
    url, client_id, secret = map(secrets.resolve_url, (auth.token_url, auth.client_id, auth.client_secret))
    return Client(url, client_id, secrets.add(secret))


def request_token(entry: Entry, client: Client, form: dict[str, str], seconds: float) -> Grant:
    form = form | ({"resource": client.resource} if client.resource else {})
    options = {"client_id": client.id} | ({"client_secret": client.secret} if client.secret else {})
    try:
        with httpx2.Client(verify=trust_for(entry), timeout=seconds) as http:
            http.headers["Accept"] = "application/json"
            reply = http.post(client.token_url, data=form | options)
            if client.secret and reply.status_code in (400, 401):  # some providers take the secret as Basic only
                reply = http.post(client.token_url, data=form, auth=(client.id, client.secret))
        if not reply.is_success:
            why = f"the OAuth2 provider answered {reply.status_code}. Check the client and its secret or token"
            raise ToolUnavailable(why, reply.status_code)
        if "error" in (grant := reply.json()) and "access_token" not in grant:
            raise ToolUnavailable("the OAuth2 provider refused. Check the client and its secret or token", 400)
        lifetime = float(given) if (given := grant.get("expires_in")) is not None else math.inf
        good_until = time.time() + lifetime - min(RENEW_EARLY_SECONDS, lifetime / 2) if lifetime < math.inf else None
        return Grant(str(grant["access_token"]), str(grant.get("refresh_token") or ""), good_until)
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, LookupError, TypeError) as error:
        raise ToolUnavailable(f"no OAuth2 token came ({type(error).__name__}). Check token_url") from None
