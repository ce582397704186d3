"""Fixtures that teach flows the way a user does."""

import pytest

from cuga_site.runs.start import start_save
from flows.models import SavedFlow

LONGEST = """tickets = sorted(helpdesk_list_tickets(), key=lambda t: t['hours'], reverse=True)
result = [t['id'] for t in tickets[:{}]]"""


@pytest.fixture
def save(settled):
    """save(run, *examples) returns the run that saves it, once that has ended or waits."""
    return lambda run, *examples: settled(start_save(run, list(examples)))


@pytest.fixture
def teach(ask, save, model, helpdesk):
    """teach({task: program or programs, ...}) runs the first task, and saves it with the others as examples."""

    def taught(programs):
        for task, code in programs.items():
            model.codes(task, *([code] if isinstance(code, str) else code))
        first, *others = programs
        run = ask(first, approve_writes=True)
        assert run.status == "succeeded", run.error or run.question
        return save(run, *others)

    return taught


def flow_of(saving):
    assert saving.status == "succeeded", saving.error or saving.question
    return SavedFlow.objects.get(name=saving.flow)


@pytest.fixture
def longest(teach):
    """A saved flow that reads."""
    return flow_of(teach({"get the longest ticket": LONGEST.format(1), "get the longest 2 tickets": LONGEST.format(2)}))


@pytest.fixture
def commenting(teach, helpdesk):
    """A saved flow that writes."""
    program = "result = helpdesk_add_comment(ticket_id={}, text={!r})['text']"
    examples = {
        f'comment "{text}" on ticket {id}': program.format(id, text) for id, text in [(1001, "hi"), (1002, "seen it")]
    }
    flow = flow_of(teach(examples))
    helpdesk.writes.clear()
    return flow
