"""What is learned from examples, offers, replays and a model's paraphrases, and that it only ever leads to an offer."""

import json

import pytest

from agent.llm import embeddings
from benchmarks.recognition.sets import TODAY, store
from flows.language.tasks import Task
from flows.models import Paraphrase
from flows.recognition import candidates
from flows.recognition.training import tagger_for
from tests.flows.recognition.test_recognise import outcome, recognise
from tests.support.teaching import LONGEST, flow_of

HIRE = {
    "hire a canoe at Lake Siljan for 2": {"boat": "canoe", "place": "Lake Siljan", "people": 2},
    "we are 5 and want a sailing dinghy at Port Ellen": {"boat": "sailing dinghy", "place": "Port Ellen", "people": 5},
    "I need a kayak for one person in Bergen": {"boat": "kayak", "place": "Bergen", "people": 1},
    "reserve a pedal boat in Old Harbour for 4 people": {"boat": "pedal boat", "place": "Old Harbour", "people": 4},
}
FILING = "result = helpdesk_create_ticket(title={!r})['title']"


@pytest.fixture(autouse=True)
def loaded():
    embeddings.preload().result()


@pytest.mark.parametrize(
    "task", ["could we rent a rowing boat for 3 people at Loch Ness?", "in Loch Ness, 3 of us want a rowing boat"]
)
def test_values_that_were_never_taught_are_found_in_a_wording_that_was_never_taught(owner, task):
    store(owner, "hire", HIRE)
    assert outcome(owner, task) == ("confirm", ("hire", {"boat": "rowing boat", "place": "Loch Ness", "people": 3}))


@pytest.mark.parametrize("task", ["reserve a canoe in Bergen for 2 people on Friday", "what is the weather in Bergen"])
def test_a_task_that_says_more_or_something_else_is_not_offered(owner, task):
    store(owner, "hire", HIRE)
    assert outcome(owner, task) == ("none",)


@pytest.mark.parametrize(
    ("wording", "values", "names", "descriptions"),
    [
        (
            "feed the {}",
            ["goats", "guinea pigs"],
            ["sheep", "hens", "dog"],
            ["hungry", "smallest", "sick", "sheep slowly"],
        ),
        ("add {} to the choir", ["Rosa Diaz", "Ken Ito"], ["Amélie Roux"], ["New Hires", "Eva Later"]),
    ],
)
def test_a_description_in_the_place_of_a_name_is_only_offered(owner, wording, values, names, descriptions):
    store(owner, "flow", {wording.format(value): {"x": value} for value in values})
    decisions = {value: recognise(owner, wording.format(value)).decision for value in [*names, *descriptions]}
    assert decisions == dict.fromkeys(names, "replay") | dict.fromkeys(descriptions, "confirm")


def test_a_new_kind_is_only_offered_where_another_flow_could_take_it_as_a_name(owner):
    kinds = [("oak", "Hill"), ("oak", "Lane"), ("birch", "Park")]
    store(owner, "by_kind", {f"water the {kind} at {place}": {"kind": kind, "place": place} for kind, place in kinds})
    assert outcome(owner, "water the rowan at Park")[0] == "replay"
    store(
        owner, "by_name", {f"water {name} at Hill": {"name": name, "place": "Hill"} for name in ("Old Tom", "Big Sue")}
    )
    assert [outcome(owner, f"water the {kind} at Hill")[0] for kind in ("birch", "rowan")] == ["replay", "confirm"]


def test_a_pattern_is_only_offered_where_the_tagger_parts_its_values_otherwise(owner):
    boats = [
        ("hire a {} {}", "red", "canoe"),
        ("I want a {} {}", "dark blue", "kayak"),
        ("get me a {} {}", "green", "pedal boat"),
    ]
    boats += [("reserve a {} {} now", "pale yellow", "rowing boat")]
    store(
        owner,
        "hire",
        {text.format(*values): dict(zip(("colour", "boat"), values, strict=True)) for text, *values in boats},
    )
    decision, (_, arguments) = outcome(owner, "hire a red sailing boat")
    assert (decision, arguments) == ("replay", {"colour": "red", "boat": "sailing boat"})
    assert outcome(owner, "hire a red brown canoe")[0] == "confirm"


def test_a_value_that_holds_a_word_of_a_neighbouring_flow_does_not_replay(owner):
    store(owner, "note", {f"file the {x}": {"x": x} for x in ("lease", "gas bill")})
    store(owner, "copies", {f"file the {n} copies of the {x}": {"n": n, "x": x} for n, x in [(2, "deed"), (3, "will")]})
    assert outcome(owner, "file the water bill")[0] == "replay"
    assert outcome(owner, "file the deed copies")[0] != "replay"


@pytest.mark.parametrize(
    ("wording", "same", "opposite"),
    [
        (
            "move {} euros from savings to checking",
            "move 20 euros to checking from savings",
            "move 20 euros from checking to savings",
        ),
        ("convert {} dollars to euros", "convert 20 dollars into euros", "convert 20 euros to dollars"),
        ("lock gate {}", "I want to lock gate 20 up", "unlock gate 20"),
        ("list the orders above {}", "show the orders above 20", "list the orders below 20"),
    ],
)
def test_a_task_that_means_the_opposite_is_not_another_wording(owner, wording, same, opposite):
    store(owner, "flow", {wording.format(n): {"n": n} for n in (5, 9)})
    assert (outcome(owner, same), outcome(owner, opposite)) == (("confirm", ("flow", {"n": 20})), ("none",))


def test_an_offer_teaches_its_wording_although_a_number_was_edited(longest, ask, reply, helpdesk):
    run = reply(ask("list the 3 longest tickets"), approve=True, arguments={"n": 5})
    assert run.result == helpdesk.longest(5)
    again = ask("list the 8 longest tickets")
    assert (again.status, again.result) == ("succeeded", helpdesk.longest(8))


def test_words_that_were_edited_away_do_not_replay_although_their_wording_does(teach, ask, reply):
    flow_of(teach({f"open a ticket for {name}": FILING.format(name) for name in ("Ida Berg", "Tom Lund")}))
    offer = ask("for Bob, open a ticket", approve_writes=True)
    [name] = offer.question["arguments"]
    assert reply(offer, approve=True, arguments={name: "Robert Ek"}).result == "Robert Ek"
    assert ask("for Eva Holm, open a ticket", approve_writes=True).result == "Eva Holm"
    again = ask("for Bob, open a ticket", approve_writes=True).question
    assert again["arguments"] == {name: "Robert Ek"} and "you changed" in again["reason"]


def test_the_tagger_learns_from_the_users_replays(longest, ask, owner):
    def taught_words():
        return len(tagger_for(candidates.nearest(owner, Task("longest tickets", TODAY), 1)[0]).roles)

    before = taught_words()
    assert ask("get the longest 7 tickets").route == "replay"
    assert taught_words() == before + 5


def test_a_models_paraphrases_lead_to_offers_and_never_to_a_replay(model, teach, owner):
    good = "dig out the {n} biggest time sinks"
    bad = ["do not get the longest {n} tickets", "get the longest {count} tickets", "{n}", "{", 7, "get {n} in Wales"]
    model.paraphrases = json.dumps({"wordings": [*bad, good]})
    flow = flow_of(teach({f"get the longest {n} tickets": LONGEST.format(n) for n in (3, 2)}))
    assert [each.pattern for each in Paraphrase.objects.all()] == [good]
    assert outcome(owner, good.format(n=6)) == ("confirm", (flow.name, {"n": 6}))


@pytest.mark.parametrize("answer", ["I am not sure.", '{"wordings": 5}', '{"wordings": {"a": 1}}'])
def test_a_useless_reply_leaves_no_paraphrase_and_fails_nothing(model, teach, answer, caplog):
    model.paraphrases = answer
    flow_of(teach({f"get the longest {n} tickets": LONGEST.format(n) for n in (3, 2)}))
    assert not Paraphrase.objects.exists() and "failed" not in caplog.text
