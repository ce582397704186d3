"""Resolve references to environment variables, and keep credentials out of what is shown or stored."""

import json
import os
import re
import threading
from urllib.parse import parse_qsl, quote, quote_plus, unquote

from agent.tools.tool import ToolUnavailable
from agent.values import Json

HIDDEN = "[secret]"
REFERENCE = re.compile(r"\Aenv://(\w+)\Z|\$\{(\w+)\}")
SECRET_NAME = re.compile(r"key|token|secret|passw|pwd|credential|authorization|(?<![a-z])(auth|pass|pat|sig)$", re.I)
TOKEN_LIKE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+=-]{16,}")
SHORTEST = 4  # anything shorter turns up in ordinary data
# So do the passwords that services come with, and what stands in for a key that is not needed.
STOCK = re.compile(r"admin|changeme|empty|false|guest|none|null|ollama|password|postgres|root|test|true", re.I)


class Secrets:
    """The credentials of one connection, which are masked in its replies and errors and in no other's."""

    def __init__(self) -> None:
        self._forms: frozenset[str] = frozenset()
        self._pattern, self._lock = re.compile("(?!)"), threading.Lock()

    def resolve(self, text: str) -> str:
        """Fill in `env://VAR` and `${VAR}`."""

        def value_of(found: re.Match[str]) -> str:
            name = found[1] or found[2]
            if not (value := os.environ.get(name, "").strip()):
                raise ToolUnavailable(f"the environment variable {name} is not set. Set it where cuga runs")
            return self.add_if_secret(name, value)

        return REFERENCE.sub(value_of, text)

    def resolve_url(self, text: str) -> str:
        url = self.resolve(text)
        for name, value in parse_qsl(url.partition("?")[2]):
            self.add_if_secret(name, value)
        for segment in url.partition("?")[0].split("/")[3:]:
            if len(segment) >= 32:
                self.add_if_secret("", segment)
        return self.add_if_secret("", url)

    def add_if_secret(self, name: str, value: str) -> str:
        if found := re.search(r"://[^/:@\s]*:([^/\s]+)@", value):
            self.add(unquote(found[1]))
        return self.add(value) if is_secret(name, value) else value

    def add(self, secret: str) -> str:
        """From now on, mask this text in each form in which a service may echo it."""
        if secret in self._forms or len(secret) < SHORTEST or STOCK.fullmatch(secret):
            return secret
        forms = {quote(secret), quote(secret, safe=""), quote_plus(secret), json.dumps(secret)[1:-1], secret}
        for secrets in (self, _of_all_connections):
            with secrets._lock:
                known = sorted(secrets._forms | forms, key=len, reverse=True)
                words = (re.escape(form) if len(form) >= 8 else rf"(?<!\w){re.escape(form)}(?!\w)" for form in known)
                secrets._pattern, secrets._forms = re.compile("|".join(words)), frozenset(known)
        return secret

    def mask(self, value: Json) -> Json:
        text = json.dumps(value, ensure_ascii=False) if self._forms else ""
        return self._masked(value) if any(form in text for form in self._forms) else value

    def _masked(self, value: Json) -> Json:
        if isinstance(value, dict):
            return {self._masked(key): self._masked(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._masked(item) for item in value]
        return self._pattern.sub(HIDDEN, value) if isinstance(value, str) else value


_of_all_connections = Secrets()


def redact(value: Json) -> Json:
    """Mask the credentials of all connections, for what leaves its run: logs, memory and flows."""
    return _of_all_connections.mask(value)


def is_secret(name: str, value: str) -> bool:
    is_count = "tokens" in name.lower() and value.isdecimal()
    return bool((SECRET_NAME.search(name) and "://" not in value and not is_count) or TOKEN_LIKE.fullmatch(value))
