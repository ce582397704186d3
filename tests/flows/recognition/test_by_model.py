import json

import pytest

from agent.llm import embeddings
from benchmarks.recognition.sets import TODAY, store
from flows.recognition.recognise import recognise, recognise_with_model
from flows.recognition.wordings import decline
from tests.flows.recognition.test_recognise import MOVE

TASK = "the bees at Oakley should move over to Far Field"
ARGUMENTS = {"source": "Oakley", "target": "Far Field"}


@pytest.fixture
def asked(owner):
    """asked(task, reply) is the match and the prompts that the model got."""
    embeddings.preload().result()
    store(owner, "move", MOVE)

    def ask(task, reply):
        prompts, text = [], reply if isinstance(reply, str) else json.dumps(reply)
        return recognise_with_model(owner, task, TODAY, lambda prompt: prompts.append(prompt) or text), prompts

    return ask


def test_the_models_choice_is_only_offered(asked, owner):
    assert recognise(owner, TASK, TODAY).decision == "none"
    match, prompts = asked(TASK, f"Sure!\n```json\n{json.dumps({'flow': 'move', 'arguments': ARGUMENTS})}\n```")
    assert (match.decision, match.uses[0].arguments, len(prompts)) == ("confirm", ARGUMENTS, 1)
    assert prompts[0].messages[-1]["content"].endswith(TASK)
    decline(owner, match.uses[0])
    assert asked(TASK, "")[1] == []


def test_the_model_is_not_asked_if_nothing_is_near_or_the_words_deny_it(asked):
    tasks = ["sing a song", "never move the bees from Oakley to Ely", "sell the bees from Oakley to Ely"]
    assert [asked(task, "")[1] for task in tasks] == [[], [], []]


def test_no_rubbish_reply_comes_to_an_offer(asked):
    wrong = [None, [], "x", {}, {"source": "Oakley"}, ARGUMENTS | {"speed": 1}, ARGUMENTS | {"source": {"a": []}}]
    wrong += [ARGUMENTS | {"target": value} for value in ("Paris", "", "\ud800", float("nan"))]
    replies = ["", "move", "{", '{"flow": "move", "argu', '{"a":' * 5000, "[1]", {"flow": ["move"]}, {"flow": "none"}]
    for reply in [*replies, {"flow": "other"}, *({"flow": "move", "arguments": given} for given in wrong)]:
        match, prompts = asked(TASK, reply)
        assert (match.decision, match.uses, len(prompts)) == ("none", (), 1), reply


def test_a_choice_that_leaves_a_value_of_the_task_unused_is_not_offered(asked):
    match, _ = asked(TASK, {"flow": "move", "arguments": ARGUMENTS | {"target": "Far"}})
    assert match.decision == "none" and "“Field”" in match.reason
