import pytest

from agent.llm.prompts import object_in


@pytest.mark.parametrize(
    "reply",
    [
        '{"tips": ["a } b"]}',
        'In the form {tips: [...]}, see [1]:\n```json\n{"tips": ["a } b"]}\n```',
        '{"tips": ["a } b"]}\nI left out {rationale}.',
        "{'tips': ['a } b',]}",
    ],
)
def test_the_object_is_found_among_prose(reply):
    assert object_in(reply) == {"tips": ["a } b"]}


@pytest.mark.parametrize("reply", ["", "I am not sure.", "[1]", '{"a":' * 3000])
def test_a_reply_without_an_object_gives_an_empty_one(reply):
    assert object_in(reply) == {}
