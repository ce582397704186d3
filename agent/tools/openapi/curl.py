"""Read a request from an address, or from a curl command as documentation and browsers give it."""

import argparse
import base64
import re
import shlex
from typing import NoReturn
from urllib.parse import quote

import httpx2

from agent.errors import Refused
from agent.tools.connections.http import Request
from agent.tools.openapi.operations import FORM, METHODS

WITHOUT_EFFECT = (
    "-s --silent -S --show-error -L --location -i --include -v --verbose -f --fail -g --globoff --compressed"
)


class _Options(argparse.ArgumentParser):
    def __init__(self) -> None:
        super().__init__(add_help=False, allow_abbrev=False)
        self.add_argument("address", nargs="?")
        self.add_argument("--url")
        self.add_argument("-X", "--request")
        self.add_argument("-H", "--header", action="append", default=[])
        self.add_argument("-d", "--data", "--data-raw", "--data-binary", action="append", default=[])
        self.add_argument("--data-urlencode", dest="data", action="append", type=_encoded)
        self.add_argument("--json")
        self.add_argument("-G", "--get", action="store_true")
        self.add_argument("-u", "--user")
        self.add_argument("-b", "--cookie")
        self.add_argument("-A", "--user-agent", "-o", "--output", "-m", "--max-time", dest="unused")
        self.add_argument(*WITHOUT_EFFECT.split(), dest="quiet", action="store_true")

    def error(self, message: str) -> NoReturn:
        raise Refused(f"This command cannot be read: {message}.")


def request_from(text: str) -> Request:
    text = re.sub(r"[\\^]\r?\n", " ", text.strip().removeprefix("$ "))
    try:
        words = shlex.split(re.sub(r"(?<=\s)\$'", "'", text))[1:] if re.match(r"curl(\.exe)?\s", text) else [text]
    except ValueError:
        raise Refused("This command cannot be read, since a quote in it is not closed.") from None
    given, unknown = _Options().parse_known_args(words[: words.index("|")] if "|" in words else words)
    if unknown:
        option = next((word.partition("=")[0] for word in unknown if word.startswith("-")), "a second address")
        raise Refused(f"This command cannot be read with {option}. Leave that out.")
    pairs = (header.partition(":") for header in given.header)
    headers = httpx2.Headers({name.strip(): value.strip() for name, _, value in pairs if value.strip()})
    if given.user:
        headers["Authorization"] = f"Basic {base64.b64encode(given.user.encode()).decode()}"
    if given.cookie:
        headers["Cookie"] = given.cookie
    url, body = _address(given.url or given.address or ""), given.json or "&".join(given.data)
    if body.startswith("@"):
        raise Refused("The body is in a file. Put its content into the command.")
    if given.get:
        url, body = url.copy_merge_params(body), ""
    if body:
        headers.setdefault("Content-Type", "application/json" if body.lstrip()[:1] in "{[" else FORM)
    method = (given.request or ("POST" if body else "GET")).upper()
    if method.lower() not in METHODS:
        raise Refused(f"{method} is no method that OpenAPI can describe.")
    return Request(method, url, dict(headers), body.encode() or None)


def _address(text: str) -> httpx2.URL:
    try:
        url = httpx2.URL(text)
    except httpx2.InvalidURL:
        url = httpx2.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise Refused("Give an address that starts with http:// or https://, or a curl command with one.")
    if url.userinfo:
        raise Refused("Give the user and password with curl's -u, and not in the address.")
    return url


def _encoded(field: str) -> str:
    name, equals, value = field.partition("=")
    return f"{name}={quote(value, safe='')}" if equals else quote(field, safe="")
