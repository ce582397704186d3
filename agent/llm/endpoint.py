"""Where the model is: at the address that the environment gives, or served by this home."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, urlsplit

from django.conf import settings

from agent.config import config
from agent.errors import RunError
from agent.llm.local.status import read_status

if TYPE_CHECKING:
    import openai

OPENAI_URL, DEFAULT_MODEL = "https://api.openai.com/v1", "gpt-4o"
LOCAL_SECONDS = 900.0  # the local model takes requests one at a time


class ModelError(RunError):
    pass


@dataclass(frozen=True)
class Endpoint:
    base_url: str
    api_key: str = field(repr=False)
    model: str
    timeout: float
    local: bool = False

    @property
    def name(self) -> str:
        """For messages, so without any credentials that the address holds."""
        url = urlsplit(self.base_url)
        return "The local model" if self.local else f"The model at {url.netloc.rpartition('@')[2]}{url.path}"


def uses_local_model() -> bool:
    return not (_variable("OPENAI_API_KEY") or _variable("OPENAI_BASE_URL"))


def find_endpoint(while_waiting: Callable[[], None]) -> Endpoint:
    if not uses_local_model():
        return _configured()
    while (status := read_status(settings.CUGA_STATE)).preparing:
        while_waiting()
        time.sleep(0.3)
    if status.state != "ready":
        raise ModelError(status.detail)
    return Endpoint(status.base_url, status.api_key, "local", max(LOCAL_SECONDS, config().model.timeout), local=True)


@cache
def client_for(endpoint: Endpoint) -> "openai.OpenAI":
    import openai

    url = urlsplit(endpoint.base_url)
    query = dict(parse_qsl(url.query))
    return openai.OpenAI(
        base_url=url._replace(query="", path=url.path.rstrip("/").removesuffix("/chat/completions")).geturl(),
        api_key=endpoint.api_key,
        default_query=query,
        default_headers={"api-key": endpoint.api_key} if "api-version" in query else None,  # Azure's dated API
        timeout=openai.Timeout(endpoint.timeout, connect=min(endpoint.timeout, 10)),
        max_retries=0,  # the library's own pauses could not be cancelled
        http_client=openai.DefaultHttpxClient(trust_env=not endpoint.local),  # a proxy cannot reach our loopback
    )


def _configured() -> Endpoint:
    base_url, key = _variable("OPENAI_BASE_URL") or OPENAI_URL, _variable("OPENAI_API_KEY") or "none"
    if not _is_address(base_url):
        raise ModelError("OPENAI_BASE_URL is not an address. Set it to one like http://localhost:11434/v1.")
    if not (key.isascii() and key.isprintable()):
        raise ModelError("OPENAI_API_KEY holds characters that no key has. Copy the key again.")
    endpoint = Endpoint(base_url, key, _variable("MODEL_NAME"), config().model.timeout)
    return endpoint if endpoint.model else replace(endpoint, model=_sole_model(endpoint))


def _is_address(text: str) -> bool:
    try:
        url = urlsplit(text)
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0 and text.isprintable()
    except ValueError:
        return False


def _sole_model(endpoint: Endpoint) -> str:
    """A server that has one model needs no MODEL_NAME."""
    import openai

    try:
        names = [] if endpoint.base_url == OPENAI_URL else _model_names(endpoint)
    except (openai.OpenAIError, ValueError, AttributeError, TypeError):
        return DEFAULT_MODEL
    return names[0] if len(names) == 1 else DEFAULT_MODEL


@cache
def _model_names(endpoint: Endpoint) -> list[str]:
    return [model.id for model in client_for(endpoint).models.list(timeout=5).data]


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()
