"""Resolve references to environment variables, and keep credentials out of what is shown or stored."""

import json
import logging
import os
import re
import threading
import traceback
from collections.abc import Iterable
from urllib.parse import parse_qsl, quote, quote_plus, unquote

from agent.tools.tool import ToolUnavailable
from agent.values import Json

HIDDEN = "[secret]"
REFERENCE = re.compile(r"\Aenv://(\w+)\Z|\$\{(?:env:|(input:))?([\w-]+)(?::-([^}]*))?\}")
SECRET_NAME = re.compile(
    r"key|token|secret|passw|pwd|credential|authorization|cookie|(?<![a-z])(auth|pass|pat|sig)$", re.I
)
TOKEN_LIKE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+=-]{16,}")
# What no ordinary word is: long, or of letters mixed with other signs. Only these are masked in data.
NO_WORD = re.compile(r".{16,}|(?=.*[^\W\d_])(?=.*[\W\d_]).{8,}", re.DOTALL)
NOTHING = re.compile("(?!)")


class Secrets:
    """The credentials of one connection, which are masked in its replies and errors and in no other's."""

    def __init__(self, of_a_user: bool = False) -> None:
        """What a user gives as a credential must not change what others' flows and memory hold."""
        self._of_a_user = of_a_user
        self._known: set[str] = set()
        self._long_forms: list[str] = []
        self._in_data, self._in_errors, self._lock = NOTHING, NOTHING, threading.Lock()

    def resolve(self, text: str) -> str:
        """Fill in `env://VAR`, `${VAR}`, `${env:VAR}` and `${VAR:-default}`."""

        def value_of(found: re.Match[str]) -> str:
            name, default = found[1] or found[3], found[4]
            if found[2]:
                raise ToolUnavailable(f"{found[0]} asks an editor for a value. Write ${{NAME}}, and set that variable")
            if not (value := os.environ.get(name, "").strip() or default or "") and default is None:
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
        holders = (self,) if self._of_a_user else (self, _of_all_connections)
        for secrets in holders if secret and secret not in self._known else ():
            with secrets._lock:
                known = secrets._known | {secret}
                secrets._long_forms = _forms(filter(NO_WORD.fullmatch, known))
                secrets._in_data, secrets._in_errors = _any_of(secrets._long_forms), _any_of(_forms(known))
                secrets._known = known
        return secret

    def mask_error(self, text: str) -> str:
        """However short the credential."""
        return self._in_errors.sub(HIDDEN, text)

    def mask(self, value: Json) -> Json:
        text = json.dumps(value, ensure_ascii=False) if self._long_forms else ""
        return self._masked(value) if any(form in text for form in self._long_forms) else value

    def _masked(self, value: Json) -> Json:
        if isinstance(value, dict):
            return {self._masked(key): self._masked(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._masked(item) for item in value]
        return self._in_data.sub(HIDDEN, value) if isinstance(value, str) else value


_of_all_connections = Secrets()


def redact(value: Json) -> Json:
    """Mask the credentials of all connections, for what leaves its run: memory and flows."""
    return _of_all_connections.mask(value)


class RedactingFilter(logging.Filter):
    """Keeps the credentials of all connections out of the log."""

    def filter(self, record: logging.LogRecord) -> bool:
        if _of_all_connections._known:
            record.msg, record.args = _of_all_connections.mask_error(record.getMessage()), None
            if record.exc_info and record.exc_info[1]:
                told = "".join(traceback.format_exception(record.exc_info[1])).rstrip()
                record.exc_text = _of_all_connections.mask_error(told)
        return True


def is_secret(name: str, value: str) -> bool:
    is_setting = ("tokens" in name.lower() and value.isdecimal()) or value.lower() in ("true", "false", "0", "1")
    return bool((SECRET_NAME.search(name) and "://" not in value and not is_setting) or TOKEN_LIKE.fullmatch(value))


def _forms(secrets: Iterable[str]) -> list[str]:
    spelled = ((quote(s), quote(s, safe=""), quote_plus(s), json.dumps(s)[1:-1], s) for s in secrets)
    return sorted({form for forms in spelled for form in forms}, key=len, reverse=True)


def _any_of(forms: list[str]) -> re.Pattern[str]:
    words = [re.escape(form) if len(form) >= 8 else rf"(?<![^\W_]){re.escape(form)}(?![^\W_])" for form in forms]
    return re.compile("|".join([re.escape(HIDDEN), *words])) if words else NOTHING
