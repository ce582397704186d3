"""Where the model is: at the address that the environment or an admin gives, or served by this home."""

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
from agent.llm.local.status import CONTEXT_TOKENS, read_status
from agent.models import ModelConnection
from agent.tls import default_trust
from agent.values import Json, leaves, shorten

if TYPE_CHECKING:
    import openai

OPENAI_URL, DEFAULT_MODEL = "https://api.openai.com/v1", "gpt-4o"
USUAL_CONTEXT, CONTEXT_FIELDS = 128_000, ("max_model_len", "n_ctx", "context_length", "context_window")
IN_THE_ADMIN = {"OPENAI_BASE_URL": "the address", "OPENAI_API_KEY": "the key", "MODEL_NAME": "the name"}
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
    connected: bool = False  # in the admin, and not in the environment

    def setting(self, variable: str) -> str:
        """For messages: where the value of one of the environment's variables is set for this endpoint."""
        return f"{IN_THE_ADMIN[variable]} under Model in the admin" if self.connected else variable

    @property
    def name(self) -> str:
        """For messages, so without any credentials that the address holds."""
        url = urlsplit(self.base_url)
        return "The local model" if self.local else f"The model at {url.netloc.rpartition('@')[2]}{url.path}"


def is_set_in_environment() -> bool:
    return bool(_variable("OPENAI_API_KEY") or _variable("OPENAI_BASE_URL"))


def uses_local_model() -> bool:
    return not (is_set_in_environment() or ModelConnection.objects.exists())


def model_name() -> str:
    return shorten(config().model.local if uses_local_model() else _configured().model, 200)


def context_tokens() -> int:
    """The size of the model's context: as it is set, as its server's list of models says, or else a usual one."""
    if uses_local_model():
        return CONTEXT_TOKENS
    if stated := config().model.context_tokens:
        return stated
    listed = _listed(endpoint := _configured()).get(endpoint.model, {})
    sizes = (size for name in CONTEXT_FIELDS for path, size in leaves(listed) if path[-1] == name)
    return next((size for size in sizes if isinstance(size, int) and size > 0), USUAL_CONTEXT)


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
    by_proxy = not endpoint.local  # a proxy cannot reach our loopback
    return openai.OpenAI(
        base_url=url._replace(query="", path=url.path.rstrip("/").removesuffix("/chat/completions")).geturl(),
        api_key=endpoint.api_key,
        default_query=query,
        default_headers={"api-key": endpoint.api_key} if "api-version" in query else None,  # Azure's dated API
        timeout=openai.Timeout(endpoint.timeout, connect=min(endpoint.timeout, 10)),
        max_retries=0,  # the library's own pauses could not be cancelled
        http_client=openai.DefaultHttpxClient(verify=default_trust(), trust_env=by_proxy),
    )


def endpoint_at(address: str, key: str, model: str, connected: bool = False) -> Endpoint:
    endpoint = Endpoint(address, key or "none", model, config().model.timeout, connected=connected)
    if not _is_address(address):
        raise ModelError(f"Set {endpoint.setting('OPENAI_BASE_URL')} to an address like http://localhost:11434/v1.")
    if not (key.isascii() and key.isprintable()):
        raise ModelError(f"Copy {endpoint.setting('OPENAI_API_KEY')} again. It holds characters that no key has.")
    return endpoint


def _configured() -> Endpoint:
    if not is_set_in_environment():
        if (stored := ModelConnection.objects.first()) is None or (key := stored.key) is None:
            raise ModelError("The model's key cannot be read. Connect the model again, under Model in the admin.")
        return endpoint_at(stored.address, key, stored.name, connected=True)
    endpoint = endpoint_at(
        _variable("OPENAI_BASE_URL") or OPENAI_URL, _variable("OPENAI_API_KEY"), _variable("MODEL_NAME")
    )
    if endpoint.model:
        return endpoint
    names = list(_listed(endpoint))  # a server that has one model needs no MODEL_NAME
    return replace(endpoint, model=names[0] if len(names) == 1 else DEFAULT_MODEL)


def _is_address(text: str) -> bool:
    try:
        url = urlsplit(text)
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0 and text.isprintable()
    except ValueError:
        return False


def _listed(endpoint: Endpoint) -> dict[str, Json]:
    import openai

    try:
        return {} if endpoint.base_url == OPENAI_URL else _remembered_models(endpoint)
    except (openai.OpenAIError, ValueError, AttributeError, TypeError):
        return {}


def models_at(endpoint: Endpoint) -> dict[str, Json]:
    """What the server says of each of its models, by name."""
    return {model.id: model.to_dict(warnings=False) for model in client_for(endpoint).models.list(timeout=5).data}


_remembered_models = cache(models_at)


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()
