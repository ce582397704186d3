"""Requests to one service. Reads are retried; a write leaves once, and its failure says how far it got."""

import base64
import json
import time
from dataclasses import dataclass, field, replace
from email.utils import parsedate_to_datetime
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx2

from agent.config import config
from agent.tools.connections.credentials import Credentials, Proof, trust_for
from agent.tools.connections.rate_limit import wait_for_turn
from agent.tools.connections.secrets import redact, redact_value
from agent.tools.server_entries import Entry
from agent.tools.tool import OutcomeUnknown, ToolError, ToolUnavailable
from agent.values import Json, shorten

PAUSES = (0.1, 0.4)  # before each retry of a read, unless the service names a time
LONGEST_WAIT = 3600
REDIRECTS = 5
TRANSIENT = (408, 429, 500, 502, 503, 504)
NEVER_LEFT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.UnsupportedProtocol)
# Shorter than the five seconds after which common servers close an idle connection, perhaps under a write.
POOL = httpx2.Limits(max_connections=None, max_keepalive_connections=32, keepalive_expiry=4)


@dataclass(frozen=True)
class Request:
    method: str
    url: httpx2.URL
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes | None = None

    @property
    def key(self) -> tuple[httpx2.URL, bytes | None]:
        """What tells the request for one page of a list from that for another."""
        return self.url, self.body


@dataclass(frozen=True)
class Reply:
    response: httpx2.Response
    url: httpx2.URL  # without credentials
    data: bytes

    def value(self) -> Json:
        """JSON as a value, other text as text, nothing as None. Raises ValueError for broken JSON."""
        if not self.data.strip():
            return None
        kind = self.response.headers.get("content-type", "").partition(";")[0].strip().lower()
        charset = self.response.charset_encoding
        try:
            text = self.data.decode(charset or "utf-8").removeprefix("\ufeff")
        except (ValueError, LookupError):
            if not (kind.startswith("text/") or kind.endswith("json")):
                return {"content_type": kind, "base64": base64.b64encode(self.data).decode()}
            text = self.data.decode("cp1252", errors="replace")
        if kind.endswith("ndjson"):
            return redact_value([json.loads(line) for line in text.split("\n") if line.strip()])
        if kind.endswith("json") or text.lstrip().startswith(("{", "[")):
            try:
                return redact_value(json.loads(text))
            except ValueError:
                if kind.endswith("json"):
                    raise
        return redact(text)


def origin(url: httpx2.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


def error_for(status: int, message: str, writes: bool) -> ToolError:
    if status in (401, 403):
        return ToolUnavailable(f"{message} (check the server's credentials and their rights)", status)
    if status in (408, 429, 503):
        return ToolUnavailable(f"{message} (try again later)", status)
    if status >= 500 and status != 501:
        return (OutcomeUnknown if writes else ToolUnavailable)(message, status)
    return ToolError(message, status)


class Service:
    def __init__(self, name: str, entry: Entry) -> None:
        self.name, self.entry, self._credentials = name, entry, Credentials(entry)
        # All users share this client, so it keeps no cookie.
        no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
        self._client = httpx2.Client(verify=trust_for(entry), cookies=no_cookies, limits=POOL)

    def call(self, request: Request, home: httpx2.URL, writes: bool) -> tuple[Json, Reply]:
        """Credentials go to the origin of `home` only."""
        limit = config().limits.reply_mb
        reply = self._write(request, home, limit) if writes else self.read(request, home, limit)
        try:
            return reply.value(), reply
        except (ValueError, RecursionError):
            failure = OutcomeUnknown if writes else ToolUnavailable
            raise failure(f"{self.name} answered with broken JSON", reply.response.status_code) from None

    def read(self, request: Request, home: httpx2.URL | None, limit_mb: int, paced: bool = True) -> Reply:
        for _ in range(REDIRECTS + 1):
            reply = self._retried(request, home, limit_mb, paced)
            if not reply.response.has_redirect_location:
                return self._accepted(reply, writes=False)
            target = request.url.join(reply.response.headers["location"])
            if home is None or origin(target) != origin(home):
                request = Request("GET", target)
            elif reply.response.status_code == 303:
                request = Request("GET", target, request.headers)
            else:
                request = replace(request, url=target)
        raise ToolUnavailable(f"{self.name} redirects more than {REDIRECTS} times. Check its address")

    def _write(self, request: Request, home: httpx2.URL, limit_mb: int) -> Reply:
        reply = self._send(request, home, limit_mb, writes=True, paced=True)
        status = reply.response.status_code
        if status == 401:
            self._credentials.expire()
        if status == 303:  # "done, and the result is over there"
            location = redact(reply.response.headers.get("location", ""))
            done = httpx2.Response(status, headers={"content-type": "application/json"})
            return Reply(done, reply.url, json.dumps({"location": location}).encode())
        if 300 <= status < 400:
            failure = ToolError if status in (307, 308) else OutcomeUnknown
            raise failure(f"{self.name} redirected a change ({status}), which is never resent. Check base_url", status)
        return self._accepted(reply, writes=True)

    def _retried(self, request: Request, home: httpx2.URL | None, limit_mb: int, paced: bool) -> Reply:
        for attempt, pause in enumerate(PAUSES):
            try:
                reply = self._send(request, home, limit_mb, False, paced)
            except _HungUp:
                continue
            status = reply.response.status_code
            if status == 401 and attempt == 0 and self._credentials.expire():
                continue
            wait = _retry_after(reply.response.headers.get("retry-after", ""), pause)
            if status not in TRANSIENT or wait > config().limits.tool_seconds:
                return reply
            time.sleep(wait)
        return self._send(request, home, limit_mb, False, paced)

    def _send(self, request: Request, home: httpx2.URL | None, limit_mb: int, writes: bool, paced: bool) -> Reply:
        trusted = home is not None and origin(request.url) == origin(home)
        proof = self._credentials.proof() if trusted else Proof()
        url = request.url.copy_merge_params(proof.query) if proof.query else request.url
        if not trusted and self.entry.auth and url.query:  # a link may repeat the key that came in the query
            pairs = url.params.multi_items()
            if any(redact(value) != value for _, value in pairs):
                url = url.copy_with(params=[(name, value) for name, value in pairs if redact(value) == value])
        if paced:
            wait_for_turn(self.name, self.entry.calls_per_second)
        seconds = config().limits.tool_seconds
        deadline, headers = time.monotonic() + seconds, request.headers | proof.headers
        try:
            with self._client.stream(request.method, url, headers=headers, content=request.body, timeout=seconds) as r:
                data = bytearray()
                for chunk in r.iter_bytes():
                    data += chunk
                    if len(data) > limit_mb * 2**20:
                        failure = OutcomeUnknown if writes else ToolError
                        raise failure(f"{self.name}'s reply is larger than the limit of {limit_mb} MB. Ask for less")
                    if time.monotonic() > deadline:
                        raise httpx2.ReadTimeout("")
                return Reply(r, request.url, bytes(data))
        except NEVER_LEFT as error:
            place = redact(url.netloc.decode())
            raise ToolUnavailable(f"{self.name} cannot be reached at {place} ({redact(str(error))})") from None
        except httpx2.TimeoutException:
            failure = OutcomeUnknown if writes else ToolUnavailable
            raise failure(f"{self.name} did not answer within {seconds:g} s (limits.tool_seconds)") from None
        except httpx2.HTTPError as error:
            failure = OutcomeUnknown if writes else _HungUp
            raise failure(f"{self.name} broke off the connection ({type(error).__name__})") from None

    def _accepted(self, reply: Reply, writes: bool) -> Reply:
        status = reply.response.status_code
        if status < 300:
            return reply
        try:
            said = reply.value() or reply.response.reason_phrase
        except (ValueError, RecursionError):
            said = redact(reply.data.decode(errors="replace"))
        text = " ".join((said if isinstance(said, str) else json.dumps(said, ensure_ascii=False)).split())
        error = error_for(status, f"{self.name} answered {status}: {shorten(text, 600)}", writes)
        error.retry_after = min(_retry_after(reply.response.headers.get("retry-after", ""), 0), LONGEST_WAIT) or None
        raise error


class _HungUp(ToolUnavailable):
    """Worth another try at once: most often the service had closed an idle connection."""


def _retry_after(header: str, default: float) -> float:
    try:
        return max(0.0, float(header))
    except ValueError:
        pass
    try:
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    except ValueError:
        return default
