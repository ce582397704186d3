"""Seeded nonsense for the parsers of model replies and OpenAPI documents."""

import copy
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.llm.prompts import code_in
from agent.sandbox.interpreter import sets_result
from agent.solver.sandbox_rewrites import rewritten
from agent.tools.registry import notes, refresh, toolbox_for
from agent.tools.signatures import signatures
from agent.values import leaves
from tests.support.loopback import Response
from tests.support.scripted_model import block

ROUNDS = 150
PIECES = [
    *(
        "```",
        "```python\n",
        "```py\r\n",
        "\n```",
        "\n",
        "\n    ",
        " ",
        "<think>",
        "</think>",
        "Sure! ",
        "\x00",
        "\ud83d",
    ),
    *(
        "result",
        " = ",
        "print(",
        ")",
        "(" * 300,
        "-" * 7000,
        "1+" * 400,
        "[",
        "]",
        "{",
        "}",
        "'",
        '"""',
        ":",
        ",",
        "\\",
    ),
    *("max(x, key=x.get)", "datetime.date", "lambda", "def f():", "import ", "*x", "9" * 5000, "é", "x, y = 1, 2"),
]
ODD_VALUES = [None, True, -1, 1.5, "", "text", "{", [], {}, [None], [[]], [{}], {"a": 1}, {"$ref": "#"}]
ODD_VALUES += [{"$ref": "#/paths"}, {"$ref": "#/nowhere"}, {"$ref": []}, "\ud800\x00"]
KEYWORDS = ["type", "enum", "items", "properties", "required", "anyOf", "allOf", "format", "default", "maximum"]
KEYWORDS += ["description", "additionalProperties", "content", "style", "schema", "$ref", "const", "nullable"]
REPLY_FIELDS = ["wanted", "needs_functions", "parts", "functions", "thoughts", "steps", "answer", "problem", "tips"]


def damaged(value, dice):
    """A copy in which a few parts, at any depth, are replaced, dropped or joined by an odd keyword."""
    value = copy.deepcopy(value)
    for _ in range(dice.randint(1, 3)):
        if not (paths := [path for path, _ in leaves(value)]):
            break
        path, parent = dice.choice(paths), value
        *steps, last = path[: max(len(path) - dice.randint(0, 3), 1)]
        for step in steps:
            parent = parent[step]
        if dice.random() < 0.15:
            del parent[last]
        else:
            key = dice.choice(KEYWORDS) if isinstance(parent, dict) and dice.random() < 0.5 else last
            parent[key] = copy.deepcopy(dice.choice(ODD_VALUES))
    return value


@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_any_reply_gives_code_or_none_and_rewriting_keeps_its_result(text):
    for reply in (text, block(text), block(f"result = {text}1")):
        code = code_in(reply)
        assert all(word in reply for word in code.split())
        assert sets_result(rewritten(code)) == sets_result(code)


@pytest.mark.parametrize("stages", [False, True])
def test_no_reply_ends_a_run_with_an_internal_error(stages, ask, model, helpdesk, configure, caplog):
    dice = random.Random(1)

    def nonsense(request):
        text = "".join(dice.choices(PIECES, k=dice.randint(0, 6)))
        fields = json.dumps({name: dice.choice(ODD_VALUES) for name in REPLY_FIELDS})
        chunk = damaged(
            {"choices": [{"delta": {"content": text}, "finish_reason": "stop"}], "usage": {"total_tokens": 1}}, dice
        )
        stream = Response(f"data: {json.dumps(chunk)}\n\n".encode(), headers={"Content-Type": "text/event-stream"})
        return dice.choice([text, block(text), block(f"result = {text}1"), fields, stream])

    configure(features={"cuga_mode": "accurate" if stages else "fast"}, advanced_features={"lite_mode": not stages})
    model.says("", nonsense)
    for _ in range(ROUNDS // 25):
        run = ask("count the tickets")
        assert run.status in ("succeeded", "failed") and "internal error" not in run.error
    assert not [record.exc_text for record in caplog.records if record.exc_info]


def test_a_damaged_document_gives_usable_tools_or_says_why_not_and_spares_other_servers(owner, home, helpdesk):
    whole, dice, losses = helpdesk.document(), random.Random(1), 0
    entries = [{name: {"url": f"{name}.json", "base_url": helpdesk.url}} for name in ("sound", "damaged")]
    (home / "mcp_servers.yaml").write_text(json.dumps({"services": entries}))
    (home / "sound.json").write_text(json.dumps(whole))
    for _ in range(ROUNDS):
        (home / "damaged.json").write_text(json.dumps(damaged(whole, dice)))
        losses += bool(refresh("damaged") or notes()["damaged"])
        tools = toolbox_for(owner).tools
        assert "sound_list_tickets" in tools and len(signatures(tools.values())) >= len(tools)
        names = [*tools, *(parameter.name for tool in tools.values() for parameter in tool.parameters)]
        assert [name for name in names if not name.isidentifier()] == []
    assert 0 < losses < ROUNDS / 2
