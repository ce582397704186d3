import json
from dataclasses import replace

import pytest

from agent.llm import client, stream
from agent.llm.client import Prompt, Reply, complete
from agent.llm.endpoint import find_endpoint
from agent.llm.prompts import code_in, fenced, sole_code
from tests.support.loopback import Response
from tests.support.scripted_model import block, completion, delta, events, failure

CODE = 'print("é")\nresult = 1'
ARGUMENTS = json.dumps({"code": CODE})
TASK = {"role": "user", "content": "ping"}
PROMPT = Prompt([TASK], offers_code=True)
EARLIER = [TASK, {"role": "assistant", "content": "Looking.", "code": "print(1)"}, {"role": "user", "content": "1"}]
AS_TEXT = [TASK, {"role": "assistant", "content": f"Looking.\n\n{block('print(1)')}"}, EARLIER[2]]


def call(arguments=ARGUMENTS, name="run_python", **fields):
    return {"index": 0, "id": "a", "type": "function", "function": {"name": name, "arguments": arguments}} | fields


def in_pieces(finish):
    pieces = [delta(tool_calls=[{"index": 0, "function": {"arguments": letter}}]) for letter in ARGUMENTS]
    return events(delta(content="On it.", tool_calls=[call("")]), *pieces, delta(finish))


@pytest.mark.parametrize(
    "reply",
    [
        in_pieces("tool_calls"),
        events(delta("STOP", tool_calls=[call(index=None, id="")])),
        events(delta("tool_use", content=block("draft = 1"), tool_calls=[call({"code": CODE})])),
        Response({"choices": [{"finish_reason": "tool_calls", "message": {"tool_calls": [call()]}}]}),
        completion(f"<think>{block('draft = 1')}</think>\n{block(CODE)}\n", "end_turn"),
    ],
)
def test_code_is_handed_over_by_one_call_or_one_bare_block(model, reply):
    model.says("ping", reply)
    found = complete(PROMPT)
    assert (found.code, found.cut_off, found.problem) == (CODE, False, "")
    assert CODE not in found.text
    sent = model.requests[0].json
    assert ([tool["function"]["name"] for tool in sent["tools"]], sent["parallel_tool_calls"]) == (
        ["run_python"],
        False,
    )


@pytest.mark.parametrize(
    "text",
    [
        f"Like this:\n{block(CODE)}",
        f"{block(CODE)}\nShall I?",
        f"{block('a')}\n{block('b')}",
        "```python\na",
        "```\na\n```",
    ],
)
def test_a_block_among_words_or_left_open_is_only_text(model, text):
    model.says("ping", text)
    assert complete(PROMPT) == Reply(text, False, 120)


def test_a_block_stays_text_where_no_code_was_asked_for(model):
    model.says("ping", block(CODE))
    assert complete(Prompt([TASK])) == Reply(block(CODE), False, 120)
    assert "tools" not in model.requests[0].json


@pytest.mark.parametrize("ending", ["length", "abort", "something new", None])
def test_a_reply_that_did_not_end_normally_hands_over_nothing(model, ending):
    for reply in (in_pieces(ending), completion(block(CODE), ending)):
        model.says("ping", reply)
        found = complete(PROMPT)
        assert (found.code, found.cut_off) == ("", True)


@pytest.mark.parametrize(
    ("calls", "problem"),
    [
        ([call(), call(index=1, id="b")], "2 calls"),
        ([call(), call(id="b")], "2 calls"),
        ([call(name="shop_refund")], "'shop_refund' cannot be called"),
        *(([call(arguments)], "must be JSON") for arguments in (ARGUMENTS[:-2], "[]", '{"code": 1}', "{}")),
    ],
)
def test_calls_that_give_no_program_are_explained_to_the_model(model, calls, problem):
    model.says("ping", events(delta("tool_calls", content=block(CODE), tool_calls=calls)))
    found = complete(PROMPT)
    assert found.code == ""
    assert problem in found.problem


def test_code_is_shown_as_it_arrives(model, monkeypatch):
    monkeypatch.setattr(stream, "PROGRESS_SECONDS", -1)
    model.says("ping", in_pieces("tool_calls"))
    seen = []
    complete(PROMPT, seen.append)
    assert {"On it.", f"On it.\n\n{block('print(')}", f"On it.\n\n{block(CODE)}"} <= set(seen)


def test_earlier_code_goes_back_as_a_call_with_its_outcome(model):
    complete(Prompt(EARLIER, offers_code=True))
    task, said, outcome = model.requests[0].json["messages"]
    (made,) = said.pop("tool_calls")
    assert (task, said) == (TASK, {"role": "assistant", "content": "Looking."})
    assert json.loads(made["function"]["arguments"]) == {"code": "print(1)"}
    assert outcome == {"role": "tool", "tool_call_id": made["id"], "content": "1"}


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (400, "registry.ollama.ai/library/gemma3:4b does not support tools"),
        (400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'),
        (500, "tools param requires --jinja flag"),
        (404, "No endpoints found that support tool use."),
    ],
)
def test_an_endpoint_without_tools_is_asked_in_text_from_then_on(model, status, message):
    model.says("ping", lambda request: failure(status, message) if "tools" in request.json else block(CODE))
    assert complete(Prompt(EARLIER, offers_code=True)).code == CODE
    model.requests.clear()
    assert complete(Prompt(EARLIER, offers_code=True)).code == CODE
    (request,) = model.requests
    assert request.json["messages"] == AS_TEXT
    assert "parallel_tool_calls" not in request.json


@pytest.mark.parametrize(
    "message",
    [
        "Function call is missing a thought_signature. This is required for tools to work correctly.",
        "Missing `reasoning_content` field in the assistant message at message index 2.",
    ],
)
def test_an_endpoint_that_wants_its_reasoning_back_gets_earlier_code_as_text_and_keeps_its_tool(model, message):
    model.says("ping", lambda sent: in_pieces("stop") if sent.json["messages"] == AS_TEXT else failure(400, message))
    assert complete(Prompt(EARLIER, offers_code=True)).code == CODE
    assert "tools" in model.requests[-1].json


def test_the_local_model_is_never_sent_tools(model, monkeypatch):
    local = replace(find_endpoint(lambda: None), local=True)
    monkeypatch.setattr(client, "find_endpoint", lambda _: local)
    complete(Prompt(EARLIER, offers_code=True))
    assert "tools" not in model.requests[0].json
    assert model.requests[0].json["messages"] == AS_TEXT


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (f"Here:\n{block('a')}\nIt gives\n```json\n1\n```", "a"),
        ("```\na\n```", "a"),
        ("```Python\r\na```", "a"),
        (f"{block('a')}\nNo:\n{block('b')}", ""),
        (f"{block('a')}\nNo:\n```python\nb", ""),
        ("```python\na", ""),
    ],
)
def test_only_a_replys_one_closed_block_is_its_code(reply, code):
    assert code_in(reply) == code


def test_code_that_holds_a_fence_survives_being_fenced():
    code = 'result = """\n```\ntext\n```\n"""'
    assert sole_code(fenced(code)) == code
