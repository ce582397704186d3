import json
import subprocess
import sys
from pathlib import Path

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agent.llm import embeddings
from benchmarks.recognition import sets
from benchmarks.recognition.sets import TODAY, judged, store, tally
from flows.models import SavedFlow
from flows.recognition import recognise as recognising
from flows.recognition.suggestions import fitting_flows, suggest
from flows.recognition.wordings import accept, decline

TALLEST = {"get the tallest tree": {"n": 1}, "get the tallest 2 trees": {"n": 2}}
MOVE = {
    "move the bees from Elm Farm to Oakley": {"source": "Elm Farm", "target": "Oakley"},
    "move the bees from Ash Hill to Birchwood": {"source": "Ash Hill", "target": "Birchwood"},
}
FELL = {"fell tree 12": {"tree": 12}, "fell tree 7": {"tree": 7}}


def recognise(user, task):
    return recognising.recognise(user, task, TODAY)


def outcome(user, task):
    match = recognise(user, task)
    return match.decision, *((use.flow, use.arguments) for use in match.uses)


@pytest.fixture
def flows(owner):
    return {name: store(owner, name, taught) for name, taught in [("tallest", TALLEST), ("move", MOVE), ("fell", FELL)]}


@pytest.mark.parametrize("path", sorted(Path(sets.__file__).parent.glob("*.json")), ids=lambda path: path.stem)
def test_near_misses_do_not_replay_and_taught_wordings_do(owner, path):
    embeddings.preload().result()
    verdicts = judged(owner, json.loads(path.read_text()))
    assert {case["task"] for case, match, right in verdicts if match.decision == "replay" and not right} == set()
    counts = tally(verdicts)
    assert counts["same_wording", "replay"] >= 0.9 * counts["same_wording"]
    assert counts["new_wording", "confirm"] >= 0.5 * counts["new_wording"]


def test_a_sure_replay_with_numbers_needs_no_embeddings_and_three_queries(owner, flows, monkeypatch):
    monkeypatch.delattr(embeddings, "preload")
    recognise(owner, "get the tallest 3 trees")
    with CaptureQueriesContext(connection) as queries:
        assert outcome(owner, "get the tallest 5 trees") == ("replay", ("tallest", {"n": 5}))
    assert len(queries) == 3
    assert outcome(owner, "fell tree 3 and then fell tree 4")[0] == "replay"


def test_without_the_embedding_model_patterns_and_close_rewordings_still_work(owner, flows, configure, tmp_path):
    configure(model={"embeddings": str(tmp_path)})
    assert outcome(owner, "fell tree 3")[0] == "replay"
    assert outcome(owner, "list the 4 tallest trees") == ("confirm", ("tallest", {"n": 4}))
    assert outcome(owner, "get the 4 trees") == ("none",)


def test_a_new_wording_is_offered_with_each_value_in_its_role(owner, flows):
    offer = ("confirm", ("move", {"source": "Oakley", "target": "Elm Farm"}))
    assert outcome(owner, "transfer the bees to Elm Farm from Oakley") == offer


@pytest.mark.parametrize(
    ("task", "reason"),
    [
        ("do not fell tree 3", "a negation (“not”)"),
        ("sell the bees from Oakley to Elm Farm", "adds “sell” and lacks “move”"),
        ("did you move the bees from Oakley to Elm Farm?", "asks a question"),
        ("get the tallest 3 trees in Wales", "nothing in that flow stands for “Wales”"),
        ("get the tallest 3 dead trees", "adds “dead”"),
        ("get the tallest trees", "“trees” where “tree” was taught"),
        ("move the bees from Oakley", "The nearest wording"),
    ],
)
def test_a_near_miss_is_told_why(owner, flows, task, reason):
    match = recognise(owner, task)
    assert (match.decision, match.uses) == ("none", ()) and reason in match.reason


def test_a_name_that_is_built_into_a_flow_is_not_offered_for_another(owner):
    store(owner, "hand", {f"hand the hives of {name} to Raj": {"name": name} for name in ("Ada", "Bo")})
    assert outcome(owner, "hand Raj the hives of Eva") == ("confirm", ("hand", {"name": "Eva"}))
    assert outcome(owner, "hand the hives of Raj to Eva") == ("none",)


def test_two_flows_that_fit_are_not_chosen_between_unasked(owner, flows):
    store(owner, "twin", FELL)
    match = recognise(owner, "fell tree 3")
    assert match.decision == "confirm" and "also fits" in match.reason


def test_an_own_flow_beats_a_shared_one(owner, teammate, team, flows):
    flows["tallest"].groups.add(team)
    tasks = ("get the tallest 3 trees", "list the 3 tallest trees")
    assert [outcome(teammate, task)[1][0] for task in tasks] == ["tallest", "tallest"]
    store(teammate, "mine", TALLEST)
    assert [outcome(teammate, task) for task in tasks] == [(d, ("mine", {"n": 3})) for d in ("replay", "confirm")]


def test_a_private_or_disabled_flow_is_put_forward_in_no_way(owner, outsider, flows):
    SavedFlow.objects.filter(name="tallest").update(enabled=False)
    assert "disabled" in recognise(owner, "get the tallest 3 trees").reason
    for user in (owner, outsider):
        assert outcome(user, "get the tallest 3 trees") == outcome(user, "list the 3 tallest trees") == ("none",)
        assert fitting_flows(user, "get the tallest 3 trees and sing") == []
        assert "tallest" not in [found.flow for typed in ("", "get the tall") for found in suggest(user, typed)]


def test_the_index_follows_sharing_membership_and_deletion(owner, teammate, team, flows):
    def decision():
        return recognise(teammate, "fell tree 3").decision

    assert decision() == "none"
    flows["fell"].groups.add(team)
    assert decision() == "replay"
    teammate.groups.clear()
    assert decision() == "none"
    teammate.groups.add(team)
    flows["fell"].delete()
    assert decision() == "none"


def test_the_index_reloads_only_what_changed(owner, flows):
    recognise(owner, "fell tree 3")
    store(owner, "plant", {"plant 5 oaks": {"n": 5}})
    assert outcome(owner, "plant 6 oaks") == ("replay", ("plant", {"n": 6}))
    with CaptureQueriesContext(connection) as queries:
        recognise(owner, "fell tree 3")
    assert not any("flows_flowversion" in query["sql"] for query in queries)


def test_an_accepted_wording_replays_for_that_user_until_they_decline_it(owner, teammate, team, flows):
    flows["tallest"].groups.add(team)
    accept(owner, recognise(owner, "list the 3 tallest trees").uses[0], TODAY)
    assert outcome(owner, "list the 8 tallest trees") == ("replay", ("tallest", {"n": 8}))
    assert outcome(teammate, "list the 8 tallest trees")[0] == "confirm"
    decline(owner, recognise(owner, "list the 8 tallest trees").uses[0])
    assert "you declined" in recognise(owner, "List the 8 tallest trees, please").reason
    assert outcome(owner, "list the 9 tallest trees")[0] == "confirm"


@pytest.mark.parametrize("link", [" and then ", ", then ", ". After that, "])
def test_a_chain_replays_each_part(owner, flows, link):
    chain = ("replay", ("fell", {"tree": 3}), ("tallest", {"n": 2}))
    assert outcome(owner, f"First fell tree 3{link}get the tallest 2 trees") == chain


def test_a_chain_with_a_reworded_part_is_offered(owner, flows):
    chain = ("confirm", ("fell", {"tree": 3}), ("tallest", {"n": 2}))
    assert outcome(owner, "fell tree 3 and then list the 2 tallest trees") == chain


@pytest.mark.parametrize(
    ("task", "decision", "reason"),
    [
        ("fell tree 3 and then sing", "none", "none matches “sing”"),
        (" and then ".join(["fell tree 3"] * 11), "none", "more than 10 parts"),
        ("fell tree 3 and then count them", "confirm", "“them” may refer to an earlier part"),
        ('move the bees from Oakley to "Ely and then fell tree 3"', "replay", "The whole task"),
    ],
)
def test_a_chain_replays_only_if_each_part_stands_alone(owner, flows, task, decision, reason):
    store(owner, "count", {"count them": {}})
    match = recognise(owner, task)
    assert match.decision == decision and reason in match.reason


def test_the_agent_gets_the_flows_that_do_part_of_a_task(owner, flows):
    found = fitting_flows(owner, "find the 3 tallest trees, fell each of them and write a report")
    assert set(found) == {flows["tallest"].pk, flows["fell"].pk}


def test_suggestions_follow_what_is_typed(owner, flows):
    def suggested(typed):
        return [found.flow for found in suggest(owner, typed)]

    SavedFlow.objects.filter(name="move").update(replays=5)
    assert suggested("") == ["move", "fell", "tallest"]
    assert suggested("mo") == suggested("please move the bees from Far Field t") == ["move"]
    assert suggest(owner, "show the tall")[0].pattern == "get the tallest {n} trees"
    assert suggested("what is the weather") == []


def test_the_index_sees_what_another_process_saved_and_deleted(product):
    def elsewhere(code):
        script = f"import django; django.setup(); from django.contrib.auth.models import User; {code}"
        environment = product.environment | {"DJANGO_SETTINGS_MODULE": "cuga_site.settings"}
        subprocess.run([sys.executable, "-c", script], env=environment, check=True)

    def decision():
        return api.post("flows/match/", json={"task": "fell tree 3"}).json()["decision"]

    api, owner = product.start().api(), "User.objects.get(username='owner')"
    assert decision() == "none"
    elsewhere(f"from benchmarks.recognition.sets import store; store({owner}, 'fell', {FELL})")
    assert decision() == "replay"
    elsewhere(f"{owner}.flows.get().delete()")
    assert decision() == "none"
