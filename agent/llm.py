"""The one model client, for any OpenAI-compatible endpoint."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from django.conf import settings

from agent.config import config
from agent.local_model.status import read_status
from agent.stops import RunError
from agent.values import Json, shorten, storable

if TYPE_CHECKING:
    import openai

Message = dict[str, str]
Progress = Callable[[str], None]
PROGRESS_SECONDS = 0.1


class ModelError(RunError):
    pass


@dataclass(frozen=True)
class Prompt:
    messages: list[Message]
    max_tokens: int | None = None  # a hint for short replies
    schema: Json = None  # a JSON schema for the reply, which not every endpoint honours
    temperature: float = 0


@dataclass(frozen=True)
class Reply:
    text: str
    cut_off: bool
    tokens: int  # prompt and reply together


@dataclass(frozen=True)
class Endpoint:
    base_url: str | None
    api_key: str
    model: str


def uses_local_model() -> bool:
    return not (os.environ.get("OPENAI_API_KEY") or os.environ.get("OPENAI_BASE_URL"))


def complete(prompt: Prompt, on_progress: Progress = lambda text: None) -> Reply:
    """Stream one reply. `on_progress` gets the text so far, and may raise to abandon the request."""
    import openai

    endpoint = _endpoint(on_progress)
    try:
        return _stream(endpoint, prompt, on_progress)
    except openai.OpenAIError as error:
        raise ModelError(f"The model failed: {shorten(str(error), 300)}") from error


def _endpoint(on_progress: Progress) -> Endpoint:
    if not uses_local_model():
        base_url, key = os.environ.get("OPENAI_BASE_URL"), os.environ.get("OPENAI_API_KEY")
        return Endpoint(base_url or None, key or "none", os.environ.get("MODEL_NAME") or "gpt-4o")
    while (status := read_status(settings.CUGA_STATE)).preparing:
        on_progress("")
        time.sleep(0.3)
    if status.state != "ready":
        raise ModelError(status.detail)
    return Endpoint(status.base_url, status.api_key, "local")


def _stream(endpoint: Endpoint, prompt: Prompt, on_progress: Progress) -> Reply:
    options: dict[str, Any] = {
        "temperature": prompt.temperature,
        "max_tokens": prompt.max_tokens or config().model.max_tokens,
    }
    if prompt.schema:
        options["response_format"] = {"type": "json_schema", "json_schema": {"name": "reply", "schema": prompt.schema}}
    options |= {"model": endpoint.model, "messages": prompt.messages, "stream_options": {"include_usage": True}}
    text, finish, tokens, reported = "", None, 0, 0.0
    with _client(endpoint, 900 if uses_local_model() else config().model.timeout).chat.completions.create(
        stream=True, **options
    ) as chunks:
        for chunk in chunks:
            tokens = chunk.usage.total_tokens if chunk.usage else tokens
            for choice in chunk.choices:
                text, finish = text + (choice.delta.content or ""), choice.finish_reason or finish
            if time.monotonic() - reported > PROGRESS_SECONDS:
                on_progress(text)
                reported = time.monotonic()
    return Reply(storable(text), finish == "length", tokens)


@cache
def _client(endpoint: Endpoint, timeout: float) -> "openai.OpenAI":
    import openai

    return openai.OpenAI(base_url=endpoint.base_url, api_key=endpoint.api_key, timeout=timeout)
