from agent.tools.paging.wrappers import at
from agent.tools.tool import ToolError
from tests.agent.tools.paging.paged_service import PagedService, Traits

SEEDS = range(600)


def outcome(traits):
    service = PagedService(traits)
    try:
        reply = service.tool().invoke({})
    except ToolError as error:
        return f"refused: {error}"
    weights = [row["weight"] for row in (reply if isinstance(reply, list) else at(reply, traits.where.split(".")))]
    if len(set(weights)) < len(weights):
        return "a record twice"
    return "whole" if {row["weight"] for row in service.lasting} <= set(weights) else "short"


def can_be_followed(traits):
    return traits.way not in ("size only", "no way") and not traits.fault


def test_no_service_gives_a_short_list_or_a_record_twice_and_those_that_can_be_followed_are():
    drawn = [traits for traits in map(Traits.drawn, SEEDS) if traits.says_there_is_more]
    outcomes = {traits: outcome(traits) for traits in drawn}
    assert not {traits: said for traits, said in outcomes.items() if said in ("short", "a record twice")}
    followed = [said for traits, said in outcomes.items() if can_be_followed(traits)]
    assert len(followed) > 200 and followed.count("whole") > 0.98 * len(followed)
