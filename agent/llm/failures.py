"""Read a failed model request: whether to ask in another way or later, and else what to tell the user."""

import re
from typing import Any

from agent.llm.endpoint import Endpoint
from agent.retry_after import retry_after
from agent.values import shorten

# As the providers and servers in docs/models.md word them.
OVERFLOW = re.compile(
    r"context[ _]?(length|size|window|limit)|exceed_context|prompt is too long|input token(s| count \S+) exceed", re.I
)
SPENT = re.compile(r"insufficient_quota|billing_error|credit balance|budget.exceeded|api usage limits", re.I)
FILTERED = re.compile(r"content.?(filter|policy)|moderation|\A(safety|recitation|blocklist|prohibited_content)\Z", re.I)
STATUS_OF_TYPE = {"rate_limit_error": 429, "rate_limit_exceeded": 429, "overloaded_error": 529}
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
LEAST_ALLOWANCE = 2048


class NotACompletion(Exception):
    """The endpoint answered with something else, such as a web page."""


class FailedInside(Exception):
    """A reply with the status 200 holds an error."""

    @property
    def body(self) -> object:
        return self.args[0]


class Truncated(Exception):
    """The endpoint dropped part of the prompt, and answered all the same."""


def is_overflow(error: Exception) -> bool:
    if _status(error) == 429:  # no wait helps a request that is larger than a whole minute's limit
        return "request too large" in str(error).lower()
    return _status(error) == 413 or isinstance(error, Truncated) or bool(OVERFLOW.search(str(error)))


def refused_option(error: Exception, sent: dict[str, Any]) -> str | None:
    if isinstance(error, NotACompletion):
        return "stream" if "stream" in sent else None
    if _status(error) not in (400, 402, 404, 422, 500, 501) or is_overflow(error) or FILTERED.search(str(error)):
        return None
    allowance = sent.get("max_tokens") or sent.get("max_completion_tokens") or 0
    # An error that names both options asks for the other one.
    if allowance > LEAST_ALLOWANCE and len(set(re.findall(r"max_?\w*tokens", str(error), re.I))) == 1:
        return f"{allowance} tokens"
    if _is_spent(error):
        return None
    named = next((name for name, words in OPTIONS.items() if name in sent and re.search(words, str(error), re.I)), None)
    # Some take a call back only with the reasoning that led to it, each in a field of its own. All take it as text.
    if named in (None, "tools") and _status(error) != 500 and any("tool_calls" in m for m in sent["messages"]):
        return "earlier calls"
    return named


def pause_before_retry(error: Exception, failures: int) -> float | None:
    """Seconds, or None if another try is of no use."""
    status = _status(error)
    if _is_spent(error) or is_overflow(error) or FILTERED.search(str(error)):
        return None
    if status in (402, 429, 529) or _retry_after(error) is not None or "overloaded" in str(error).lower():
        pause = _retry_after(error)
        pause = 2 ** (failures - 1) if pause is None else pause
        return pause if failures < BUSY_TRIES and pause <= LONGEST_PAUSE else None
    passing = status is None or status == 408 or status >= 500
    hopeless = _is_timeout(error) or isinstance(error, NotACompletion)
    return 0.25 * failures**2 if passing and not hopeless and failures < TRIES else None


def explained(error: Exception, endpoint: Endpoint) -> str:
    status, model, said = _status(error), endpoint.name, _said(error, endpoint)
    address, key, name = map(endpoint.setting, ("OPENAI_BASE_URL", "OPENAI_API_KEY", "MODEL_NAME"))
    check = "See the server log." if endpoint.local else f"Check that it is running, and {address}."
    if isinstance(error, Truncated):
        return f"{model} drops what does not fit its context ({said}). Give the model a larger context on its server."
    if _is_spent(error):
        return f"{model} has no credit left ({said}). Check the account's billing."
    if FILTERED.search(str(error)):
        return f"The provider's content filter blocked the task ({said}). Rephrase the task."
    if is_overflow(error):
        return f"{model} has too small a context for this task ({said}). Shorten the task, or use a larger model."
    if status in (401, 403) or (status == 400 and "api key" in said.lower()):
        return f"{model} refused the key ({said}). Check {key}."
    if status == 404:
        return (
            f"{model} does not know {endpoint.model!r}, or that path ({said}). "
            f"Check {name}, and {address}, which usually ends in /v1."
        )
    if status in (402, 429, 529):
        return f"{model} is overloaded, or over its rate limit ({said}). Send the task again later."
    if status and status < 500 and status != 408:
        return f"{model} refused the request ({said}). Check {name} and {address}."
    if isinstance(error, NotACompletion):
        return f"{model} did not answer with a chat completion. Check {address}, which usually ends in /v1."
    if _is_timeout(error):
        return f"{model} did not answer in time. Check that it is running, or raise model.timeout."
    if status or getattr(error, "body", None):
        return f"{model} failed ({said}). Send the task again later."
    return f"{model} cannot be reached ({said}). {check}"


def _status(error: Exception) -> int | None:
    """That of the response, or the one that an error inside a stream stands for."""
    code, kind = str(_body(error).get("code")), str(_body(error).get("type"))
    inner = int(code) if re.fullmatch("[45][0-9][0-9]", code) else STATUS_OF_TYPE.get(kind, STATUS_OF_TYPE.get(code))
    return getattr(error, "status_code", inner)


def _body(error: Exception) -> dict[str, Any]:
    match getattr(error, "body", None):
        case [{"error": dict() as body}] | (dict() as body):
            return body
    return {}


def _is_timeout(error: Exception) -> bool:
    import httpx2
    import openai

    return isinstance(error, openai.APITimeoutError | httpx2.TimeoutException)


def _is_spent(error: Exception) -> bool:
    return (_status(error) == 402 and _retry_after(error) is None) or bool(SPENT.search(f"{error} {_body(error)}"))


def _retry_after(error: Exception) -> float | None:
    return retry_after(getattr(getattr(error, "response", None), "headers", {}))


def _said(error: Exception, endpoint: Endpoint) -> str:
    text = _body(error).get("message")
    text = " ".join(str(text or (error if _status(error) else error.__cause__ or error)).split())
    return shorten(text.replace(endpoint.api_key, "***") if len(endpoint.api_key) > 7 else text, 300).rstrip(".")
