"""Read a failed model request: whether to ask in another way or later, and else what to tell the user."""

import re
from typing import Any

from agent.llm.endpoint import Endpoint
from agent.values import shorten

# As OpenAI, Azure, vLLM, llama.cpp and LiteLLM word it.
OVERFLOW = re.compile(
    r"context[ _]?(length|size|window)|exceed_context|prompt is too long"
    r"|input tokens exceed|max_\w*tokens'? .*too large",
    re.I,
)
OPTIONS = {
    "parallel_tool_calls": "parallel.tool.calls",
    "tools": r"\btools\b|tool.(choice|use|calling)\b|function.calling",
    "temperature": "temperature",
    "response_format": "response_format|json_schema|grammar",
    "stream_options": "stream_options|include_usage",
    "max_tokens": "max_tokens",
    "max_completion_tokens": "max_completion_tokens",
    "stream": r"\bstream(ing)?\b",
}
TRIES, BUSY_TRIES, LONGEST_PAUSE = 3, 6, 60


class NotACompletion(Exception):
    """The endpoint answered with something else, such as a web page."""


def is_overflow(error: Exception) -> bool:
    return _status(error) == 413 or (_status(error) != 429 and bool(OVERFLOW.search(str(error))))


def refused_option(error: Exception, sent: dict[str, Any]) -> str | None:
    if isinstance(error, NotACompletion):
        return "stream" if "stream" in sent else None
    if _status(error) not in (400, 404, 422, 500, 501) or is_overflow(error):
        return None
    named = next((name for name, words in OPTIONS.items() if name in sent and re.search(words, str(error), re.I)), None)
    # Some take a call back only with the reasoning that led to it, each in a field of its own. All take it as text.
    if named in (None, "tools") and _status(error) != 500 and any("tool_calls" in m for m in sent["messages"]):
        return "earlier calls"
    return named


def pause_before_retry(error: Exception, failures: int) -> float | None:
    """Seconds, or None if another try is of no use."""
    status = _status(error)
    if status == 429:
        pause = _retry_after(error)
        pause = 2 ** (failures - 1) if pause is None else pause
        return pause if failures < BUSY_TRIES and pause <= LONGEST_PAUSE and not _is_spent(error) else None
    passing = status is None or status == 408 or status >= 500
    hopeless = _is_timeout(error) or is_overflow(error) or isinstance(error, NotACompletion)
    return 0.25 * failures**2 if passing and not hopeless and failures < TRIES else None


def explained(error: Exception, endpoint: Endpoint) -> str:
    status, model, said = _status(error), endpoint.name, _said(error, endpoint)
    check = "See the server log." if endpoint.local else "Check that it is running, and OPENAI_BASE_URL."
    if is_overflow(error):
        return f"{model} has too small a context for this task ({said}). Shorten the task, or use a larger model."
    if status in (401, 403):
        return f"{model} refused the key ({said}). Check OPENAI_API_KEY."
    if status == 404:
        return (
            f"{model} does not know {endpoint.model!r}, or that path ({said}). "
            "Check MODEL_NAME, and OPENAI_BASE_URL, which usually ends in /v1."
        )
    if status == 429:
        remedy = "Check the account's billing." if _is_spent(error) else "Send the task again later."
        return f"{model} is over its rate limit or quota ({said}). {remedy}"
    if status and status < 500:
        return f"{model} refused the request ({said}). Check MODEL_NAME and OPENAI_BASE_URL."
    if isinstance(error, NotACompletion):
        return f"{model} did not answer with a chat completion. Check OPENAI_BASE_URL, which usually ends in /v1."
    if _is_timeout(error):
        return f"{model} did not answer in time. Check that it is running, or raise model.timeout."
    if status or getattr(error, "body", None):
        return f"{model} failed ({said}). Send the task again later."
    return f"{model} cannot be reached ({said}). {check}"


def _status(error: Exception) -> int | None:
    return getattr(error, "status_code", None)


def _is_timeout(error: Exception) -> bool:
    import httpx2
    import openai

    return isinstance(error, openai.APITimeoutError | httpx2.TimeoutException)


def _is_spent(error: Exception) -> bool:
    return "insufficient_quota" in str(error)


def _retry_after(error: Exception) -> float | None:
    headers = getattr(getattr(error, "response", None), "headers", {})
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value := headers.get(name, "")):
            return float(value) * unit
    return None


def _said(error: Exception, endpoint: Endpoint) -> str:
    body = getattr(error, "body", None)
    text = body.get("message") if isinstance(body, dict) else None
    text = " ".join(str(text or (error if _status(error) else error.__cause__ or error)).split())
    return shorten(text.replace(endpoint.api_key, "***") if len(endpoint.api_key) > 7 else text, 300).rstrip(".")
