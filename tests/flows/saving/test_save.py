import pytest

from agent.errors import Conflict
from cuga_site.runs.start import add_examples, start_save
from flows.models import SavedFlow
from tests.support.scripted_model import block, completion
from tests.support.teaching import LONGEST, flow_of

BY_PRIORITY = "result = len(helpdesk_list_tickets(priority={!r}))"


def test_two_examples_become_a_verified_flow_by_comparison_alone(longest, model):
    version = longest.version
    assert (longest.name, version.patterns[0]) == ("get_longest_tickets", "get the longest {n} tickets")
    about = {"description": "It was “2” in “get the longest 2 tickets”.", "example": 2}
    assert version.parameters == [{"name": "n", "type": "int", "default": 1, **about}]
    assert version.code.startswith("def get_longest_tickets(n: int = 1) -> list:")
    assert "Reproduces the result and the writes of 2 examples from recorded replies" in version.checks
    assert version.origin == "compared" and len(model.prompts) == 3  # the third is the fresh example


def test_the_save_asks_for_examples_and_waits(ask, reply, settled, model, helpdesk):
    for count in (2, 3):
        model.codes(f"get the longest {count} tickets", LONGEST.format(count))
    saving = settled(start_save(ask("get the longest 2 tickets")))
    assert (saving.status, saving.question["kind"]) == ("waiting", "examples")
    assert flow_of(reply(saving, text="get the longest 3 tickets\n")).examples.count() == 2


def test_a_task_is_saved_as_it_is_without_examples(teach, ask):
    flow = flow_of(teach({"count the urgent tickets": BY_PRIORITY.format("urgent")}))
    assert flow.version.parameters == []
    assert (ask("Count the urgent tickets.").route, ask("count the low tickets").route) == ("replay", "agent")


def test_a_run_without_tools_cannot_be_saved(ask, model):
    model.codes("add 2 and 2", "result = 2 + 2")
    with pytest.raises(Conflict, match="used no tool"):
        start_save(ask("add 2 and 2"), [])


def test_create_then_comment_is_saved_and_only_the_first_run_writes(teach, ask, helpdesk):
    create = "ticket = helpdesk_create_ticket(title={!r})\nprint(ticket)"
    comment = "result = helpdesk_add_comment(ticket_id={}, text='On it')"
    saving = teach(
        {
            'open a ticket "No sound" and acknowledge it': [create.format("No sound"), comment.format(1121)],
            'open a ticket "Slow" and acknowledge it': [create.format("Slow"), comment.format(-7_700_000_001)],
        }
    )
    assert "1121" not in flow_of(saving).version.code and len(helpdesk.writes) == 2
    assert ask('open a ticket "Dark screen" and acknowledge it', approve_writes=True).route == "replay"
    assert helpdesk.writes[2:] == [
        ("/tickets", {"title": "Dark screen"}),
        ("/tickets/1122/comments", {"text": "On it"}),
    ]


def test_a_tools_enum_bounds_a_slot(teach, ask):
    flow = flow_of(teach({f"count the {level} tickets": BY_PRIORITY.format(level) for level in ("low", "high")}))
    assert flow.version.known_values == {"priority": {"values": ["low", "high", "urgent"], "closed": True}}
    assert (ask("count the Urgent tickets").result, ask("count the stale tickets").route) == (40, "agent")


def test_my_means_whoever_runs_a_shared_flow(teach, ask, team, teammate):
    flow = flow_of(teach({"list my tickets": "result = helpdesk_list_tickets(assignee='owner@example.com')"}))
    flow.groups.add(team)
    assert {ticket["assignee"] for ticket in ask("list my tickets", teammate).result} == {"teammate@example.com"}


def test_relative_dates_are_resolved_at_replay_in_the_configured_zone(teach, ask, configure):
    configure(clock={"fixed_at": "2030-01-10T12:00:00Z", "time_zone": "Pacific/Auckland"})
    program = "result = sorted({t['due'] for t in helpdesk_list_tickets() if t['due'] == '2030-01-12'})"
    flow_of(teach({"list what is due tomorrow": program}))
    configure(clock={"fixed_at": "2030-01-20T12:00:00Z"})
    assert ask("list what is due tomorrow").result == ["2030-01-22"]


def test_the_model_writes_the_function_and_corrects_it(teach, ask, model):
    function = "def flow(level: str):\n    return len(helpdesk_list_tickets(priority={}))\nflow('low')\nflow('high')"
    model.says("Task 2: how many tickets have high", "Sure!")
    model.says("def flow", block(function.format("level")))
    model.says("Write the corrected function", block(function.format("'low'")), block(function.format("level")))
    programs = {
        "count the low tickets": BY_PRIORITY.format("low"),
        "how many tickets have high priority": "result = sum(t['priority'] == 'high' for t in helpdesk_list_tickets())",
    }
    model.says("for t in helpdesk_list_tickets()", "Sure!")
    flow = flow_of(teach(programs))
    assert flow.version.origin == "written"
    assert any("level reaches no call" in each and "'low' belongs to one example" in each for each in model.prompts)
    assert ask("count the urgent tickets").route == "replay"


def test_a_function_from_a_reply_that_was_cut_off_is_not_saved(teach, model):
    function = "def flow(level: str):\n    return len(helpdesk_list_tickets(priority=level))\nflow('low')\nflow('high')"
    for cue in ("for t in helpdesk_list_tickets()", "Write the corrected function"):
        model.says(cue, completion(f"{block(function)}\nNo, rather", "length"))
    programs = {
        "count the low tickets": BY_PRIORITY.format("low"),
        "how many tickets have high priority": "result = sum(t['priority'] == 'high' for t in helpdesk_list_tickets())",
    }
    assert "cut off" in teach(programs).error


@pytest.mark.parametrize(
    ("programs", "reason"),
    [
        (
            {
                "count the low tickets": BY_PRIORITY.format("low"),
                "close ticket 1003": "result = helpdesk_add_comment(1003, 'x')",
            },
            "Save them as separate flows",
        ),
        ({"get the longest 2 tickets": LONGEST.format(2), "get the longest 3 tickets": LONGEST.format(2)}, "ignores 3"),
        (
            {
                f"list the {word} tickets": "result = helpdesk_list_tickets(priority='low')"
                for word in ("low", "urgent")
            },
            "\"list the urgent tickets\" does not say 'low'",
        ),
        (
            {
                f"list {count} {priority} tickets": f"result = helpdesk_list_tickets(priority='low')[:{count}]"
                for count, priority in ((2, "low"), (3, "urgent"))
            },
            "does not say 'low'",
        ),
        (
            {
                "get the longest ticket": [
                    "print(helpdesk_list_tickets()[:3])",
                    "result = helpdesk_get_ticket(ticket_id=1002)",
                ]
            },
            "1002 was copied from a tool's reply",
        ),
        (
            {
                "if any ticket is urgent, open a ticket": [
                    "print(helpdesk_list_tickets())",
                    "result = helpdesk_create_ticket('!')",
                ]
            },
            "the code tests none",
        ),
    ],
)
def test_it_saves_nothing_that_would_be_wrong_next_time(teach, programs, reason):
    saving = teach(programs)
    assert saving.status == "failed" and not SavedFlow.objects.exists()
    assert reason in saving.error + " ".join(step.output for step in saving.steps.filter(kind="note"))


def test_an_id_that_all_examples_share_stays_if_the_user_says_so(teach, reply):
    program = "helpdesk_list_tickets()\nresult = helpdesk_add_comment(ticket_id=1007, text={!r})"
    saving = teach({f'log "{text}"': program.format(text) for text in ("one", "two")})
    assert saving.question["choices"]["1"] == "Always 1007"
    assert flow_of(reply(saving, text="1")).version.constants == [1007]


def test_saving_a_duplicate_offers_to_extend_the_flow(longest, teach, reply, ask):
    saving = teach({f"rank {count} by effort spent": LONGEST.format(count) for count in (3, 4)})
    assert (saving.question["kind"], saving.question["flow"]) == ("extend", longest.name)
    assert flow_of(reply(saving, approve=True)).version.number == 2
    assert SavedFlow.objects.count() == 1
    assert ask("rank 6 by effort spent").arguments == {"n": 6}


def test_a_later_example_can_free_a_fixed_value(teach, model, settled, ask, helpdesk):
    program = "result = [t['id'] for t in helpdesk_list_tickets(priority={!r})[:{}]]"
    flow = flow_of(teach({f"list {count} low tickets": program.format("low", count) for count in (2, 3)}))
    model.codes("list 4 high tickets", program.format("high", 4))
    assert flow_of(settled(add_examples(flow, ["list 4 high tickets"]))).versions.count() == 2
    assert ask("list 1 urgent ticket").arguments == {"n": 1, "priority": "urgent"}
