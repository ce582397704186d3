"""The one model client, for any OpenAI-compatible endpoint."""

import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from agent.config import config
from agent.llm.endpoint import Endpoint, ModelError, client_for, find_endpoint
from agent.llm.failures import NotACompletion, explained, is_overflow, pause_before_retry, refused_option
from agent.values import Json, storable

Message = dict[str, str]
Progress = Callable[[str], None]
PROGRESS_SECONDS = 0.1
LOCAL_MAX_TOKENS = 320  # half a minute on two cores; a longer reply of a small model has run away
MOST_TOKENS = 10_000_000  # in one call; a larger count is nonsense, and would overflow a run's total
REASONING = re.compile(r"\A\s*<(think|thinking|reasoning)>.*?(?:</\1>|\Z)|\A.*?^</think>", re.DOTALL | re.MULTILINE)

_refused: defaultdict[Endpoint, set[str]] = defaultdict(set)  # the options that each endpoint does not take


@dataclass(frozen=True)
class Prompt:
    messages: list[Message]
    max_tokens: int | None = None  # a hint for short replies
    schema: Json = None  # a JSON schema for the reply, which not every endpoint honours
    temperature: float = 0
    abridged: list[Message] | None = None  # sent instead if the messages overflow the model's context


@dataclass(frozen=True)
class Reply:
    text: str  # without any reasoning
    cut_off: bool
    tokens: int  # prompt and reply together


def complete(prompt: Prompt, on_progress: Progress = lambda text: None) -> Reply:
    """Stream one reply. `on_progress` gets the text so far, and may raise to abandon the request."""
    reply = _persist(prompt, on_progress)
    if reply.cut_off and not reply.text and (prompt.max_tokens or 0) > 1:  # reasoning used up the short allowance
        longer = _persist(replace(prompt, max_tokens=None), on_progress)
        return replace(longer, tokens=reply.tokens + longer.tokens)
    return reply


def _persist(prompt: Prompt, on_progress: Progress) -> Reply:
    """Ask until there is a reply, or a failure that neither waiting nor asking in another way mends."""
    import httpx2
    import openai

    failures, left_out = 0, set[str]()
    while True:
        endpoint = find_endpoint(lambda: on_progress(""))
        options = _options(endpoint, prompt, _refused[endpoint] | left_out)
        try:
            reply = _request(endpoint, options, on_progress)
        except (openai.OpenAIError, httpx2.HTTPError, NotACompletion) as error:
            if is_overflow(error) and "length" not in left_out:  # vLLM counts the allowance for the reply too
                left_out.add("length")
            elif is_overflow(error) and prompt.abridged:
                prompt = replace(prompt, messages=prompt.abridged, abridged=None)
            elif option := refused_option(error, options):
                left_out.add(option)
            elif (pause := pause_before_retry(error, failures := failures + 1)) is not None:
                _wait(pause, on_progress)
            else:
                raise ModelError(explained(error, endpoint)) from error
        else:
            _refused[endpoint] |= left_out - {"length"}
            return reply


def _options(endpoint: Endpoint, prompt: Prompt, left_out: set[str]) -> dict[str, Any]:
    longest = min(prompt.max_tokens or config().model.max_tokens, config().model.max_tokens)
    options: dict[str, Any] = {"temperature": prompt.temperature, "stream": True}
    if "length" not in left_out:
        name = "max_completion_tokens" if "max_tokens" in left_out else "max_tokens"
        options[name] = min(longest, LOCAL_MAX_TOKENS) if endpoint.local else longest
    if "stream" not in left_out:
        options["stream_options"] = {"include_usage": True}
    if prompt.schema:
        options["response_format"] = {"type": "json_schema", "json_schema": {"name": "reply", "schema": prompt.schema}}
    if endpoint.local:  # chunks then arrive while the prompt is read, so that a stopped run frees the model
        options["extra_body"] = {"return_progress": True}
    kept = {name: value for name, value in options.items() if name not in left_out}
    return {"model": endpoint.model, "messages": prompt.messages, **kept}


def _request(endpoint: Endpoint, options: dict[str, Any], on_progress: Progress) -> Reply:
    create = client_for(endpoint).chat.completions.create
    try:
        if not options.get("stream"):
            return _assemble([create(**options)], options, on_progress)
        with create(**options) as chunks:
            return _assemble(chunks, options, on_progress)
    except (ValueError, AttributeError, TypeError) as error:  # the library hands on whatever JSON came
        raise NotACompletion(str(error)) from error


def _assemble(chunks: Iterable[Any], options: dict[str, Any], on_progress: Progress) -> Reply:
    text, finish, tokens, reported, answered = "", None, 0, 0.0, False
    for chunk in chunks:
        counted = chunk.usage and chunk.usage.total_tokens
        tokens = counted if type(counted) is int and 0 < counted < MOST_TOKENS else tokens
        for choice in chunk.choices or ():  # Azure opens with a chunk that has none
            part = getattr(choice, "delta", None) or getattr(choice, "message", None)
            text += (part and (part.content or part.refusal)) or ""
            finish, answered = choice.finish_reason or finish, True
        if time.monotonic() - reported > PROGRESS_SECONDS:
            on_progress(_without_reasoning(text))
            reported = time.monotonic()
    if not answered:
        raise NotACompletion("it holds no choices")
    if finish == "content_filter":
        raise ModelError("The provider's content filter blocked the reply. Rephrase the task.")
    tokens = tokens or (len(str(options["messages"])) + len(text)) // 4
    broken_off = finish is None and text.count("```") % 2 == 1
    return Reply(_without_reasoning(text), finish == "length" or broken_off, tokens)


def _without_reasoning(text: str) -> str:
    return storable(REASONING.sub("", text, count=1)).strip()


def _wait(seconds: float, on_progress: Progress) -> None:
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        on_progress("")
        time.sleep(min(left, PROGRESS_SECONDS))
