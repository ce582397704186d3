import time

import pytest

from agent.llm.client import Prompt, complete
from agent.llm.endpoint import ModelError
from tests.support.loopback import HANG_UP, Response
from tests.support.product import free_port
from tests.support.scripted_model import completion, delta, events, failure

PROMPT = Prompt([{"role": "user", "content": "ping"}], schema={"type": "object"})


def test_it_streams_and_counts_tokens(model):
    model.says("ping", "pong")
    seen = []
    reply = complete(PROMPT, seen.append)
    assert (reply.text, reply.tokens, reply.cut_off, seen) == ("pong", 120, False, ["pong"])


@pytest.mark.parametrize("count", ["many", -1, 2**40])
def test_a_count_of_tokens_that_no_run_could_store_is_estimated_instead(model, count):
    model.says("ping", events(delta("stop", content="pong"), {"choices": [], "usage": {"total_tokens": count}}))
    assert complete(PROMPT).tokens in range(1, 100)


@pytest.mark.parametrize(
    "reply",
    [
        "<think>```python\nno\n```</think>\npong",
        "Let me see.\n</think>\npong",
        events({"choices": []}, delta(reasoning_content="Hm."), delta(content="po"), delta("stop", content="ng")),
        completion("pong", stream=False),
    ],
)
def test_it_reads_the_reply_without_the_reasoning(model, reply):
    model.says("ping", reply)
    assert complete(PROMPT).text == "pong"


@pytest.mark.parametrize(
    "fault", [failure(429, "Slow down", **{"Retry-After": "0.01"}), failure(503, "Loading"), HANG_UP]
)
def test_it_tries_again_after_a_passing_fault(model, fault):
    model.says("ping", fault, "pong")
    assert complete(PROMPT).text == "pong"


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("temperature", "Unsupported value: 'temperature' does not support 0 with this model."),
        ("max_tokens", "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        ("response_format", "'json_schema' is not supported with this model."),
        ("stream_options", "Unrecognized request argument supplied: stream_options"),
    ],
)
def test_it_leaves_out_a_refused_option_from_then_on(model, option, message):
    model.says("ping", lambda request: failure(400, message) if option in request.json else "pong")
    assert [complete(PROMPT).text, complete(PROMPT).text] == ["pong", "pong"]
    assert len(model.requests) == 3
    assert ("max_completion_tokens" in model.requests[-1].json) == (option == "max_tokens")


def test_an_overflow_is_met_with_the_abridged_prompt(model):
    model.says("ping", failure(400, "This model's maximum context length is 8 tokens."))
    model.says("short", "pong")
    assert complete(Prompt(PROMPT.messages, abridged=[{"role": "user", "content": "short"}])).text == "pong"


def test_a_short_allowance_spent_on_reasoning_is_raised(model):
    model.says("ping", completion("<think>Well", "length"), "pong")
    assert complete(Prompt(PROMPT.messages, max_tokens=20)).text == "pong"
    assert [request.json["max_tokens"] for request in model.requests] == [20, 28_020]


@pytest.mark.parametrize(
    ("fault", "remedy"),
    [
        (failure(401, "Incorrect key sk-secret-key"), "Check OPENAI_API_KEY"),
        (failure(404, "No such model"), "Check MODEL_NAME"),
        (failure(429, "insufficient_quota"), "billing"),
        (failure(429, "Busy", **{"Retry-After": "3600"}), "later"),
        (failure(400, "the request exceeds the available context size"), "Shorten the task"),
        (Response(b"<html>", headers={"Content-Type": "text/html"}), "ends in /v1"),
        (completion("", "content_filter"), "Rephrase"),
        (lambda request: time.sleep(0.5) or "late", "model.timeout"),
    ],
)
def test_a_failure_names_its_remedy_and_never_the_key(model, monkeypatch, configure, fault, remedy):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret-key")
    configure(model={"timeout": 0.3 if callable(fault) else 30})
    model.says("ping", fault)
    with pytest.raises(ModelError, match=remedy) as raised:
        complete(PROMPT)
    assert "sk-secret-key" not in str(raised.value)


def test_a_model_that_is_down_or_misaddressed_is_named(model, monkeypatch):
    for address, message in (
        (f"http://127.0.0.1:{free_port()}/v1", "cannot be reached"),
        ("localhost:1", "to an address like"),
    ):
        monkeypatch.setenv("OPENAI_BASE_URL", address)
        with pytest.raises(ModelError, match=message):
            complete(PROMPT)


def test_a_pause_can_be_abandoned(model):
    def stop(text):
        raise InterruptedError

    model.says("ping", failure(429, "Busy", **{"Retry-After": "50"}))
    with pytest.raises(InterruptedError):
        complete(PROMPT, stop)


def test_azures_dated_address_is_used_as_it_is_copied(model, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{model.url}/openai/deployments/d/chat/completions?api-version=2024-10-21")
    complete(PROMPT)
    request = model.requests[0]
    assert request.target == "/openai/deployments/d/chat/completions?api-version=2024-10-21"
    assert request.headers["api-key"] == "none"


def test_a_server_with_one_model_needs_no_model_name(model, monkeypatch):
    monkeypatch.delenv("MODEL_NAME")
    complete(PROMPT)
    assert model.requests[-1].json["model"] == "scripted"
