"""Model-written corrections on WorkBench's office, each with three tasks that it bears on and three that it does not."""

# ruff: noqa: E501  (one task a line)
from collections.abc import Callable
from dataclasses import dataclass

from agent.values import leaves


@dataclass(frozen=True)
class Correction:
    task: str
    first_answer: str
    correction: str
    accepted_answer: str
    bears_on: dict[str, Callable]
    other: dict[str, Callable]


def is_right(result, expected):
    """A count, bare or in a record, or as many records."""
    return [value for _, value in leaves(result)] == [expected] or (
        isinstance(result, list) and len(result) == expected
    )


def count(table, **wanted):
    """A wanted value is a text, a tuple of texts, or a test."""

    def fits(value, want):
        return want(value) if callable(want) else value in (want if isinstance(want, tuple) else (want,))

    return lambda tables: sum(all(fits(row[name], want) for name, want in wanted.items()) for row in tables[table])


WARM = ("Qualified", "Proposal")
OPEN, LIVE = ("Backlog", "In Progress"), ("Lead", "Qualified", "Proposal", "Won")


def over(minutes):
    return lambda duration: int(duration) > minutes


CORRECTIONS = {
    "development": [
        Correction(
            "How many warm customers do we have?",
            'result = len(office_list_customers(status="Lead"))',
            "No, warm means that the status is Qualified or Proposal",
            'result = len([c for c in office_list_customers() if c["status"] in ("Qualified", "Proposal")])',
            {
                "How many warm customers are interested in Software?": count("customers", status=WARM, product_interest="Software"),
                "count the warm customers who want Training": count("customers", status=WARM, product_interest="Training"),
                "number of warm customers": count("customers", status=WARM),
            },
            {
                "How many customers are interested in Hardware?": count("customers", product_interest="Hardware"),
                "How many customers have we won?": count("customers", status="Won"),
                "How many emails are in my inbox?": count("emails", folder="inbox"),
            },
        ),
    ],
    "test": [
        Correction(
            "How many open tasks are there?",
            'result = len([t for t in office_list_tasks() if t["list_name"] != "Completed"])',
            "no, open means Backlog or In Progress",
            'result = len([t for t in office_list_tasks() if t["list_name"] in ("Backlog", "In Progress")])',
            {
                "How many open tasks are on the Design board?": count("tasks", list_name=OPEN, board="Design"),
                "count the open Back end tasks": count("tasks", list_name=OPEN, board="Back end"),
                "what's the number of tasks still open on the Front end board": count("tasks", list_name=OPEN, board="Front end"),
            },
            {
                "How many tasks are on the Design board?": count("tasks", board="Design"),
                "How many tasks are In Review?": count("tasks", list_name="In Review"),
                "How many customers are leads?": count("customers", status="Lead"),
            },
        ),
        Correction(
            "How many customers are interested in Software?",
            'result = len(office_list_customers(product_interest="Software"))',
            "Always leave out the Lost ones when you count customers",
            'result = len([c for c in office_list_customers(product_interest="Software") if c["status"] != "Lost"])',
            {
                "How many customers are interested in Hardware?": count("customers", status=LIVE, product_interest="Hardware"),
                "count the customers who want Consulting": count("customers", status=LIVE, product_interest="Consulting"),
                "how many customers do we have?": count("customers", status=LIVE),
            },
            {
                "How many customers have we lost?": count("customers", status="Lost"),
                "How many tasks are on the Design board?": count("tasks", board="Design"),
                "How many emails are in my outbox?": count("emails", folder="outbox"),
            },
        ),
        Correction(
            "How many long meetings are in the calendar?",
            'result = len([e for e in office_list_events() if int(e["duration"]) > 30])',
            "That's wrong. A long meeting is one with a duration over 60",
            'result = len([e for e in office_list_events() if int(e["duration"]) > 60])',
            {
                "How many long meetings are there in December 2023?": count("events", duration=over(60), event_start=lambda start: start.startswith("2023-12")),
                "count the long meetings that start in October 2023": count("events", duration=over(60), event_start=lambda start: start.startswith("2023-10")),
                "number of long meetings overall": count("events", duration=over(60)),
            },
            {
                "How many meetings are in the calendar?": count("events"),
                "How many meetings are there in December 2023?": count("events", event_start=lambda start: start.startswith("2023-12")),
                "How many tasks are Completed?": count("tasks", list_name="Completed"),
            },
        ),
    ],
}  # fmt: skip
