"""Requests to one service. Reads are retried; a write leaves once, and its failure says how far it got."""

import json
import re
import time
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx2

from agent.config import config
from agent.retry_after import retry_after
from agent.text_files import decoded
from agent.tools.connections.credentials import Credentials, Proof, trust_for
from agent.tools.connections.rate_limit import TOO_MANY_REQUESTS, slow_down, wait_for_turn
from agent.tools.entries.keys import Entry
from agent.tools.tool import CallContext, OutcomeUnknown, ToolError, ToolUnavailable
from agent.values import Json, shorten

PAUSES = (0.1, 0.4)  # before each retry of a read, unless the service names a time
LONGEST_WAIT = 3600
REDIRECTS = 5
BINARY = re.compile("image/|audio/|video/|application/(pdf|zip)")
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


@dataclass(frozen=True)
class Reply:
    response: httpx2.Response
    url: httpx2.URL  # without credentials
    data: bytes

    @property
    def content_type(self) -> str:
        return str(self.response.headers.get("content-type", "")).partition(";")[0].strip().lower()

    def value(self) -> Json:
        """JSON as a value, other text as text, nothing as None, the rest as bytes. Broken text is a ValueError."""
        kind = self.content_type
        if not self.data.strip():
            return None
        is_text = kind.startswith("text/") or kind.endswith(("json", "xml"))
        try:
            text = self.data.decode(self.response.charset_encoding or "utf-8").removeprefix("\ufeff")
        except (ValueError, LookupError):
            if not is_text:
                return self.data
            text = decoded(self.data)  # the service has named no charset, or the wrong one
        if not is_text and (BINARY.match(kind) or "\0" in text):
            return self.data
        if kind.endswith("ndjson"):
            return [json.loads(line) for line in text.split("\n") if line.strip()]
        if kind.endswith("json") or text.lstrip().startswith(("{", "[")):
            try:
                return json.loads(text)
            except ValueError:
                if kind.endswith("json"):
                    raise
        return text


@dataclass(frozen=True)
class Terms:
    """How a request is sent."""

    home: httpx2.URL  # credentials go to its origin only
    context: CallContext
    limit_mb: int
    writes: bool = False
    paced: bool = True

    def trusts(self, url: httpx2.URL) -> bool:
        return origin(url) == origin(self.home)


def origin(url: httpx2.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


def error_for(status: int, message: str, writes: bool) -> ToolError:
    if status in (401, 403):
        return ToolUnavailable(f"{message} (check the server's credentials and their rights)", status)
    if writes and status >= 500 and status != 501:  # a proxy may give up on a service that goes on to act
        return OutcomeUnknown(message, status)
    if status in (408, 429, 503):
        return ToolUnavailable(f"{message} (try again later)", status)
    if status >= 500 and status != 501:
        return ToolUnavailable(message, status)
    return ToolError(message, status)


class Service:
    def __init__(self, name: str, entry: Entry, credentials: Credentials) -> None:
        self.name, self.entry, self._credentials, self.secrets = name, entry, credentials, credentials.secrets
        # All users share this client, so it keeps no cookie.
        no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
        self._client = httpx2.Client(verify=trust_for(entry), cookies=no_cookies, limits=POOL)

    def call(self, request: Request, home: httpx2.URL, writes: bool, context: CallContext) -> Reply:
        terms = Terms(home, context.within(config().limits.tool_seconds), config().limits.reply_mb, writes)
        return self._write(request, terms) if writes else self.read(request, terms)

    def allowed(self, url: httpx2.URL, home: httpx2.URL, leads: str) -> httpx2.URL:
        """A service may lead a read to its own origin, and to the hosts that its operator has allowed."""
        host = url.netloc.decode()
        patterns = (re.sub(r"^\w+://|/.*", "", allowed).lower() for allowed in self.entry.allowed_hosts)
        if origin(url) == origin(home) or any(host == pattern or fnmatchcase(host, pattern) for pattern in patterns):
            return url
        raise ToolUnavailable(
            f"{self.name} {leads} {url.scheme}://{host}, which is not its own address. If that host can be trusted, "
            f"an operator can add {host} to allowed_hosts in the server's entry"
        )

    def read(self, request: Request, terms: Terms) -> Reply:
        first = request.url
        for _ in range(REDIRECTS + 1):
            reply = self._retried(request, terms)
            if not reply.response.has_redirect_location:
                return self._accepted(reply, writes=False)
            target = request.url.join(reply.response.headers["location"])
            if not terms.trusts(target):
                request = Request("GET", self.allowed(target, first, "redirects to"))
            elif reply.response.status_code == 303:
                request = Request("GET", target, request.headers)
            else:
                request = replace(request, url=target)
        raise ToolUnavailable(f"{self.name} redirects more than {REDIRECTS} times. Check its address")

    def _write(self, request: Request, terms: Terms) -> Reply:
        reply = self._send(request, terms)
        if reply.response.status_code == 401 and self._credentials.expire():  # refused before it took any effect
            reply = self._send(request, terms)
        status = reply.response.status_code
        if status == 303:  # "done, and the result is over there"
            location = self.secrets.mask_error(reply.response.headers.get("location", ""))
            done = httpx2.Response(status, headers={"content-type": "application/json"})
            return Reply(done, reply.url, json.dumps({"location": location}).encode())
        if 300 <= status < 400:
            failure = ToolError if status in (307, 308) else OutcomeUnknown
            raise failure(f"{self.name} redirected a change ({status}), which is never resent. Check base_url", status)
        return self._accepted(reply, writes=True)

    def _retried(self, request: Request, terms: Terms) -> Reply:
        for attempt, pause in enumerate(PAUSES):
            try:
                reply = self._send(request, terms)
            except _HungUp:
                continue
            status = reply.response.status_code
            if status == 401 and attempt == 0 and self._credentials.expire():
                continue
            wait = pause if (asked := retry_after(reply.response.headers)) is None else asked
            if status not in TRANSIENT or wait >= terms.context.seconds_left:
                return reply
            time.sleep(wait)
        return self._send(request, terms)

    def _send(self, request: Request, terms: Terms) -> Reply:
        context, writes, mask = terms.context, terms.writes, self.secrets.mask_error
        proof = self._credentials.proof(context.seconds_left) if terms.trusts(request.url) else Proof()
        url = request.url.copy_merge_params(proof.query) if proof.query else request.url
        if not terms.trusts(url) and mask(str(url)) != str(url):  # a link may repeat the key that came in the query
            url = url.copy_with(params=[pair for pair in url.params.multi_items() if mask(pair[1]) == pair[1]])
        if terms.paced:
            wait_for_turn(self.name, self.entry.calls_per_second, context.seconds_left)
        late = f"{self.name} did not answer in time (limits.tool_seconds is {config().limits.tool_seconds:g})"
        if (seconds := context.seconds_left) <= 0:
            raise ToolUnavailable(late)
        headers = httpx2.Headers(request.headers)
        headers.update(proof.headers)
        try:
            with self._client.stream(request.method, url, headers=headers, content=request.body, timeout=seconds) as r:
                data = bytearray()
                for chunk in r.iter_bytes():
                    data += chunk
                    if len(data) > terms.limit_mb * 2**20:
                        why = f"{self.name}'s reply is larger than the limit of {terms.limit_mb} MB. Ask for less"
                        raise (OutcomeUnknown if writes else ToolError)(why)
                    if context.seconds_left < 0:
                        raise httpx2.ReadTimeout("")
                if r.status_code == TOO_MANY_REQUESTS:
                    slow_down(min(retry_after(r.headers) or PAUSES[-1], LONGEST_WAIT))
                return Reply(r, request.url, bytes(data))
        except NEVER_LEFT as error:
            raise ToolUnavailable(mask(f"{self.name} cannot be reached at {url.netloc.decode()} ({error})")) from None
        except httpx2.TimeoutException:
            raise (OutcomeUnknown if writes else ToolUnavailable)(late) from None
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
            said = reply.data
        said = said.decode(errors="replace") if isinstance(said, bytes) else said
        text = self.secrets.mask_error(said if isinstance(said, str) else json.dumps(said, ensure_ascii=False))
        error = error_for(status, f"{self.name} answered {status}: {shorten(' '.join(text.split()), 600)}", writes)
        error.retry_after = min(retry_after(reply.response.headers) or 0, LONGEST_WAIT) or None
        raise error


class _HungUp(ToolUnavailable):
    """Worth another try at once: most often the service had closed an idle connection."""
