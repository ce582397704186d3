"""Resolve references to environment variables, and keep credentials out of all text that is shown or stored."""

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

_known: dict[str, None] = {}
_pattern: re.Pattern[str] | None = None
_lock = threading.Lock()


def resolve(text: str) -> str:
    """Fill in `env://VAR` and `${VAR}`."""

    def value_of(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        if not (value := os.environ.get(name, "").strip()):
            raise ToolUnavailable(f"the environment variable {name} is not set. Set it where cuga runs")
        return remember_if_secret(name, value)

    return REFERENCE.sub(value_of, text)


def resolve_url(text: str) -> str:
    url = resolve(text)
    for name, value in parse_qsl(url.partition("?")[2]):
        remember_if_secret(name, value)
    for segment in url.partition("?")[0].split("/")[3:]:
        if len(segment) >= 32:
            remember_if_secret("", segment)
    return remember_if_secret("", url)


def remember_if_secret(name: str, value: str) -> str:
    if found := re.search(r"://[^/:@\s]*:([^/\s]+)@", value):
        remember(unquote(found[1]))
    return remember(value) if is_secret(name, value) else value


def is_secret(name: str, value: str) -> bool:
    is_count = "tokens" in name.lower() and value.isdecimal()
    return bool((SECRET_NAME.search(name) and "://" not in value and not is_count) or TOKEN_LIKE.fullmatch(value))


def remember(secret: str) -> str:
    """From now on, hide this text in each form in which a service may echo it."""
    global _pattern
    if secret in _known or len(secret) < SHORTEST or STOCK.fullmatch(secret):
        return secret
    with _lock:
        forms = [quote(secret), quote(secret, safe=""), quote_plus(secret), json.dumps(secret)[1:-1], secret]
        known = sorted({*_known, *forms}, key=len, reverse=True)
        words = (re.escape(form) if len(form) >= 8 else rf"(?<!\w){re.escape(form)}(?!\w)" for form in known)
        _pattern = re.compile("|".join(words))
        _known.update(dict.fromkeys(forms))
    return secret


def redact(text: str) -> str:
    """Hide each credential that this process has resolved."""
    return _pattern.sub(HIDDEN, text) if _pattern else text


def redact_value(value: Json) -> Json:
    if _pattern is None:
        return value
    text = json.dumps(value, ensure_ascii=False)
    return _redacted(value) if any(form in text for form in list(_known)) else value


def _redacted(value: Json) -> Json:
    if isinstance(value, dict):
        return {redact(key): _redacted(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_redacted(item) for item in value]
    return redact(value) if isinstance(value, str) else value
