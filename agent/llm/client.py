"""The one model client, for any OpenAI-compatible endpoint."""

import time
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

from agent.config import config
from agent.llm.endpoint import Endpoint, ModelError, client_for, find_endpoint
from agent.llm.failures import (
    FailedInside,
    NotACompletion,
    Truncated,
    explained,
    is_overflow,
    pause_before_retry,
    refused_option,
)
from agent.llm.prompts import sole_code
from agent.llm.stream import PROGRESS_SECONDS, Progress, Received, receive
from agent.llm.tool_calls import RUN_PYTHON, as_sent, code_and_problem
from agent.llm.truncation import was_truncated
from agent.values import Json

Message = dict[str, str]
CHARACTERS_A_TOKEN = 4
LOCAL_MAX_TOKENS = 320  # half a minute on two cores; a longer reply of a small model has run away

_refused: defaultdict[Endpoint, set[str]] = defaultdict(set)  # the options that each endpoint does not take
# Only these get room to reason, since some providers count the whole allowance against a rate limit.
_reasoning: set[Endpoint] = set()


@dataclass(frozen=True)
class Prompt:
    messages: list[Message]  # one of the assistant may have `code`, and the next then holds its outcome
    max_tokens: int | None = None  # a hint for short replies, reasoning aside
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


def complete(prompt: Prompt, on_progress: Progress = lambda text: None, endpoint: Endpoint | None = None) -> Reply:
    """Stream one reply. `on_progress` gets the text so far, and may raise to abandon the request.

    Without an `endpoint`, it goes to the model that is configured.
    """
    import httpx2
    import openai

    given, failures, spent, left_out = endpoint, 0, 0, set[str]()
    while True:  # until there is a reply, or a failure that neither waiting nor asking in another way mends
        endpoint = given or find_endpoint(lambda: on_progress(""))
        options = _options(endpoint, prompt, _refused[endpoint] | left_out)
        try:
            received = _request(endpoint, options, on_progress)
            _check_it_was_read(endpoint, options, received.prompt_tokens, on_progress)
        except (openai.OpenAIError, httpx2.HTTPError, NotACompletion, FailedInside, Truncated) as error:
            if is_overflow(error) and not isinstance(error, Truncated) and "length" not in left_out:
                left_out.add("length")  # vLLM counts the allowance for the reply too
            elif is_overflow(error) and prompt.abridged:
                prompt = replace(prompt, messages=prompt.abridged, abridged=None)
            elif option := refused_option(error, options):
                left_out.add(option)
            elif (pause := pause_before_retry(error, failures := failures + 1)) is not None:
                _wait(pause, on_progress)
            else:
                raise ModelError(explained(error, endpoint)) from error
            continue
        _refused[endpoint] |= left_out - {"length"}
        spent += received.tokens or (len(str(prompt.messages)) + len(received.shown)) // CHARACTERS_A_TOKEN
        if received.reasoned and prompt.max_tokens != 1:  # one token is asked for only to fill a cache
            _reasoning.add(endpoint)
        if not received.cut_off or _options(endpoint, prompt, _refused[endpoint] | left_out) == options:
            return _reply(received, prompt, spent)


def _options(endpoint: Endpoint, prompt: Prompt, left_out: set[str]) -> dict[str, Any]:
    limits = config().model
    longest = min(filter(None, [limits.max_tokens, prompt.max_tokens, endpoint.local and LOCAL_MAX_TOKENS]))
    longest += limits.reasoning_tokens if endpoint in _reasoning and longest > 1 else 0
    while f"{longest} tokens" in left_out:
        longest //= 2
    options: dict[str, Any] = {"temperature": prompt.temperature, "stream": True}
    if "length" not in left_out:
        options["max_completion_tokens" if "max_tokens" in left_out else "max_tokens"] = longest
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
    try:
        with client_for(endpoint).chat.completions.with_streaming_response.create(**options) as response:
            return receive(response, endpoint.timeout, on_progress)
    except (ValueError, AttributeError, TypeError, KeyError) as error:  # the library hands on whatever JSON came
        raise NotACompletion(str(error)) from error


def _check_it_was_read(endpoint: Endpoint, options: dict[str, Any], counted: int, on_progress: Progress) -> None:
    import openai

    def count(messages: list[Json]) -> int:
        short = {"max_completion_tokens" if "max_completion_tokens" in options else "max_tokens": 16}
        try:
            return _request(endpoint, options | short | {"messages": messages}, lambda _: on_progress("")).prompt_tokens
        except (openai.OpenAIError, ModelError):  # a server that says no does not cut in silence
            return 0

    if was_truncated(endpoint, options["messages"], counted, count):
        raise Truncated(f"it read only {counted:,} tokens of the prompt")


def _reply(received: Received, prompt: Prompt, tokens: int) -> Reply:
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
