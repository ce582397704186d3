"""How well the model tells a rule from other second messages: python -m benchmarks.memory.remarks

The messages are model-written and model-labelled, and the prompt was not tuned on them.
"""

from collections import Counter

from benchmarks.memory.setup import product

RULES = [
    ("how many active users are there", "active means logged in this month"),
    ("total revenue by region", "always leave out test accounts"),
    ("list the late invoices", "no, I meant late by more than 30 days, that's what late is for us"),
    ("export the orders", "from now on use semicolons"),
    ("what did we sell in Q1", "our year starts in April"),
    ("who are our big customers", "Wrong. Big is anyone over 50k a year"),
    ("close the stale issues", "don't ever touch the ones labelled security"),
    ("average ticket age", "I want durations in days, not hours"),
    ("count the leads from Germany", "we write it as DE in the country field"),
    ("draft a reply to the last mail", "sign my mails with just my first name"),
]
OTHERS = [
    ("show order 1042", "oops, 1024"),
    ("mail the report to Sam", "no, to Samira"),
    ("sales for March", "I meant April"),
    ("top 5 products", "make it 10"),
    ("count the open tickets", "that can't be right"),
    ("list all customers", "just the ones in Lyon"),
    ("list the unpaid invoices", "sort them by due date"),
    ("show this week's meetings", "without the one on Friday"),
    ("which issues are unassigned", "assign them to me"),
    ("list the suppliers", "not the Spanish ones"),
    ("how many orders came in today", "and yesterday?"),
    ("total of the refunds", "thanks, that's what I needed"),
    ("list the projects", "what does archived mean here?"),
    ("show my tasks", "how many customers do we have"),
]


def main():
    with product():
        from memory.learning.by_model import reading_of

        for name, messages in (("rules", RULES), ("other messages", OTHERS)):
            kinds = [reading_of(*each)[0] for each in messages]
            print(*(f"  {kind:8} {said}" for kind, (_, said) in zip(kinds, messages, strict=True)), sep="\n")
            print(f"Of {len(messages)} {name}, it took {Counter(kinds)['rule']} for rules", flush=True)


if __name__ == "__main__":
    main()
