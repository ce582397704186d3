"""The one model client, for any OpenAI-compatible endpoint."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from agent.config import config
from agent.llm.endpoint import Endpoint, ModelError, client_for, find_endpoint
from agent.llm.failures import NotACompletion, explained, is_overflow, pause_before_retry, refused_option
from agent.llm.prompts import sole_code
from agent.llm.stream import Received
from agent.llm.tool_calls import RUN_PYTHON, as_sent, code_and_problem
from agent.values import Json

Message = dict[str, str]
Progress = Callable[[str], None]
PROGRESS_SECONDS = 0.1
LOCAL_MAX_TOKENS = 320  # half a minute on two cores; a longer reply of a small model has run away

_refused: defaultdict[Endpoint, set[str]] = defaultdict(set)  # the options that each endpoint does not take


@dataclass(frozen=True)
class Prompt:
    messages: list[Message]  # one of the assistant may have `code`, and the next then holds its outcome
    max_tokens: int | None = None  # a hint for short replies
    schema: Json = None  # a JSON schema for the reply, which not every endpoint honours
    temperature: float = 0
    abridged: list[Message] | None = None  # sent instead if the messages overflow the model's context
    offers_code: bool = False  # whether the model may call `run_python`


@dataclass(frozen=True)
class Reply:
    text: str  # without any reasoning
    cut_off: bool  # it did not end normally
    tokens: int  # prompt and reply together
    code: str = ""  # the whole program that the model handed over
    problem: str = ""  # for the model: why its calls gave no code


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
            received = _request(endpoint, options, on_progress)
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
            return _reply(received, prompt)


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
    if prompt.offers_code and not endpoint.local and "tools" not in left_out:
        options |= {"tools": [RUN_PYTHON], "parallel_tool_calls": False}
    messages = as_sent(prompt.messages, native="tools" in options and "earlier calls" not in left_out)
    kept = {name: value for name, value in options.items() if name not in left_out}
    return {"model": endpoint.model, "messages": messages, **kept}


def _request(endpoint: Endpoint, options: dict[str, Any], on_progress: Progress) -> Received:
    create = client_for(endpoint).chat.completions.create
    try:
        if not options.get("stream"):
            return _assemble([create(**options)], on_progress)
        with create(**options) as chunks:
            return _assemble(chunks, on_progress)
    except (ValueError, AttributeError, TypeError) as error:  # the library hands on whatever JSON came
        raise NotACompletion(str(error)) from error


def _assemble(chunks: Iterable[Any], on_progress: Progress) -> Received:
    received, reported = Received(), 0.0
    for chunk in chunks:
        received.add(chunk)
        if time.monotonic() - reported > PROGRESS_SECONDS:
            on_progress(received.shown)
            reported = time.monotonic()
    if not received.answered:
        raise NotACompletion("it holds no choices")
    if received.ending == "content_filter":
        raise ModelError("The provider's content filter blocked the reply. Rephrase the task.")
    return received


def _reply(received: Received, prompt: Prompt) -> Reply:
    tokens = received.tokens or (len(str(prompt.messages)) + len(received.shown)) // 4
    reply = Reply(received.text, received.cut_off, tokens)
    if reply.cut_off or not prompt.offers_code:  # half a program may do half the writes
        return reply
    if received.calls:
        code, problem = code_and_problem(received.calls)
        return replace(reply, code=code, problem=problem)
    return replace(reply, text="", code=code) if (code := sole_code(reply.text)) else reply


def _wait(seconds: float, on_progress: Progress) -> None:
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        on_progress("")
        time.sleep(min(left, PROGRESS_SECONDS))
