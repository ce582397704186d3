"""What providers and servers are documented or reported to send, staged on loopback."""

import time

import pytest

from agent.llm import client
from agent.llm.client import Prompt, complete
from agent.llm.endpoint import ModelError
from tests.support.loopback import Response
from tests.support.scripted_model import completion, delta, events, failure

PING = [{"role": "user", "content": "ping"}]
PROMPT = Prompt(PING)


def usage(prompt=10, **fields):
    return {
        "choices": [],
        "usage": {"prompt_tokens": prompt, "completion_tokens": 5, "total_tokens": prompt + 5} | fields,
    }


def allowances(model):
    return [request.json.get("max_tokens") for request in model.requests]


@pytest.mark.parametrize(
    "sign",
    [
        delta(reasoning="Hm."),
        delta(reasoning_content="Hm."),
        delta(content="<thought>Hm.</thought>"),
        delta(content=[{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}]),
        usage(completion_tokens_details={"reasoning_tokens": 4}),
        usage(total_tokens=90),
    ],
)
def test_a_model_that_is_seen_to_reason_gets_room_for_it_from_then_on(model, sign):
    model.says("ping", events(sign, delta("length", content="po")), events(sign, delta("stop", content="pong")))
    assert [complete(Prompt(PING, 20)).text, complete(PROMPT).text] == ["pong", "pong"]
    assert allowances(model) == [20, 28_020, 32_000]


def test_a_model_that_does_not_reason_keeps_the_short_allowance(model):
    model.says("ping", completion("po", "length"))
    assert complete(Prompt(PING, 20)).cut_off
    assert allowances(model) == [20]


def test_reasoning_that_never_ends_is_asked_for_only_twice(model):
    model.says("ping", completion("<think>Well", "length"))
    assert (complete(PROMPT).cut_off, allowances(model)) == (True, [4000, 32_000])


@pytest.mark.parametrize(
    "refusal",
    [
        failure(400, "max_tokens is too large: 32000. This model supports at most 8192 completion tokens"),
        failure(402, "This request requires more credits, or fewer max_tokens."),
    ],
)
def test_an_allowance_that_is_refused_is_halved_from_then_on(model, configure, refusal):
    configure(model={"max_tokens": 32_000})
    model.says("ping", lambda request: refusal if request.json["max_tokens"] > 8192 else "pong")
    assert [complete(PROMPT).text, complete(PROMPT).text] == ["pong", "pong"]
    assert allowances(model) == [32_000, 16_000, 8000, 8000]


@pytest.mark.parametrize(
    "busy",
    [
        failure(529, "Too many users"),
        failure(503, "The model is overloaded."),
        events(delta(content="wrong"), {"error": {"type": "overloaded_error", "message": "Busy"}}),
        events(delta(content="wrong"), {"error": {"code": 429, "message": "Slow down"}}),
        events({"choices": [{"finish_reason": "error", "error": {"code": "429", "message": "Slow down"}}]}),
    ],
)
def test_a_busy_model_is_waited_for_even_in_the_middle_of_a_reply(model, monkeypatch, busy):
    pauses = []
    monkeypatch.setattr(client, "_wait", lambda seconds, _: pauses.append(seconds))
    model.says("ping", *[busy] * 4, "pong")
    assert (complete(PROMPT).text, pauses) == ("pong", [1, 2, 4, 8])


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (failure(402, "Insufficient credits"), "no credit"),
        (failure(400, "Your credit balance is too low to access the API."), "no credit"),
        (Response({"error": {"message": "Over", "type": "budget_exceeded"}}, 400), "no credit"),
        (Response({"error": {"message": "The response was filtered", "code": "content_filter"}}, 400), "filter"),
        (failure(403, "This model requires moderation, and your input was flagged"), "filter"),
        (completion("", "content_filter: PROHIBITED_CONTENT"), "filter"),
        (completion("", "SAFETY"), "filter"),
        (events(delta("stop", refusal="I cannot help with that.")), "declined the task: I cannot help"),
        (completion("", "refusal"), "declined"),
        (Response([{"error": {"code": 400, "message": "API key not valid."}}], 400), r"valid\). Check OPENAI_API_KEY"),
    ],
)
def test_a_failure_that_no_second_try_mends_has_a_message_of_its_own(model, reply, message):
    model.says("ping", reply)
    with pytest.raises(ModelError, match=message):
        complete(PROMPT)
    assert len(model.requests) == 1


def trickle(piece, times, end=b""):
    def pieces():
        for _ in range(times):
            yield piece
            time.sleep(0.02)
        yield end

    return lambda request: Response(pieces(), headers={"Content-Type": "text/event-stream"})


@pytest.mark.parametrize("keep_alive", [b": waiting\n\n", b"\n", events(delta(content="")).body])
def test_keep_alives_do_not_defeat_the_time_limit(model, configure, keep_alive):
    configure(model={"timeout": 0.3})
    model.says("ping", trickle(keep_alive, 200, completion("late").body))
    with pytest.raises(ModelError, match="in time"):
        complete(PROMPT)


def test_a_model_that_keeps_reasoning_is_not_silent(model, configure):
    configure(model={"timeout": 0.6})
    model.says("ping", trickle(events(delta(reasoning="Hm.")).body, 40, completion("pong").body))
    assert complete(PROMPT).text == "pong"


def test_a_request_can_be_abandoned_during_keep_alives(model):
    def stop(text):
        raise InterruptedError

    model.says("ping", trickle(b": waiting\n\n", 200))
    with pytest.raises(InterruptedError):
        complete(PROMPT, stop)


def with_context(tokens):
    """A server that drops the oldest messages until the rest fit, at one token a word."""

    def reply(request):
        sizes = [len(message["content"].split()) for message in request.json["messages"]]
        while sum(sizes) > tokens and len(sizes) > 1:
            sizes.pop(0)
        return events(delta("stop", content=f"read {len(sizes)}"), usage(min(sum(sizes), tokens)))

    return reply


@pytest.mark.parametrize("first", [[], [{"role": "user", "content": "the small task"}]])
def test_a_prompt_that_is_cut_in_silence_is_shortened_or_fails(model, first):
    messages = [*first, {"role": "user", "content": "ping " * (2047 if first else 3000)}]
    model.says("ping", with_context(2048))
    assert complete(Prompt(messages, abridged=PING * 3)).text == "read 3"
    with pytest.raises(ModelError, match="larger context"):
        complete(Prompt(messages))


def test_a_prompt_that_fits_is_checked_once(model):
    model.says("ping", with_context(2048))
    prompt = Prompt([{"role": "user", "content": "ping " * 1500}])
    assert [complete(prompt).text, complete(prompt).text] == ["read 1", "read 1"]
    assert allowances(model) == [4000, 16, 4000]
