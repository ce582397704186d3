"""Tasks on the demo's records, model-written in everyday words. The right answers are computed without the agent."""

# ruff: noqa: E501  (one task a line)
import math
import random
import statistics
from collections import Counter
from datetime import date, timedelta

from agent.values import leaves

TODAY = date(2030, 6, 12)


def number(expected):
    """The result holds that number and no other."""

    def check(result, _):
        found = [value for _, value in leaves(result) if type(value) in (int, float)]
        return len(found) == 1 and math.isclose(found[0], expected, abs_tol=0.051)

    return check


def naming(expected, among, ordered=False):
    """Of the texts in `among`, the result holds exactly the expected ones."""
    assert expected

    def check(result, _):
        found = list(dict.fromkeys(value for _, value in leaves(result) if value in among))
        return found == expected if ordered else set(found) == set(expected)

    return check


def mapping(expected):
    return lambda result, _: result == dict(expected) or result == [list(pair) for pair in expected.items()]


def writing(tool, *expected):
    """Exactly these writes were made, each with at least these arguments."""
    assert expected

    def check(_, writes):
        return len(writes) == len(expected) and all(
            any(step.name == tool and arguments.items() <= step.input.items() for step in writes)
            for arguments in expected
        )

    check.writes = True
    return check


def tasks(data, files):
    """By set. Each is a task, its check and perhaps what came before it in the chat: a task and its result."""
    accounts, contacts, leads, deals = (data[kind] for kind in ("accounts", "contacts", "leads", "opportunities"))
    cities, offices = (files[name].splitlines() for name in ("cities.txt", "company.txt"))

    def column(records, field="name"):
        return [record[field] for record in records]

    def where(records, **fields):
        return [record for record in records if fields.items() <= record.items()]

    def top(records, field, count=1, sign=-1):
        return sorted(records, key=lambda record: sign * record[field])[:count]

    def names(chosen, among, field="name", ordered=False):
        return naming(column(chosen, field), set(column(among, field)), ordered)

    def totals(records, by, field):
        return {key: sum(column(where(records, **{by: key}), field)) for key in dict.fromkeys(column(records, by))}

    def most(counts, pick=max):
        return naming([pick(counts, key=counts.get)], set(counts))

    def day(offset):
        return str(TODAY + timedelta(days=offset))

    def each(tool, key, records, **changes):
        return writing(tool, *({key: record["id"], **changes} for record in records))

    by_id = {account["id"]: account for account in accounts}
    firm, other, person, second = accounts[271], accounts[48], contacts[512], contacts[77]
    lead, deal = leads[121], deals[203]
    big = ("show the 10 biggest opportunities", top(deals, "value", 10))
    hot = ("list the leads that came by referral", where(leads, source="referral"))
    # In pairs of one kind. A seeded draw puts one of each pair in each set.
    written = [
        ("which of our accounts makes the most money?", names(top(accounts, "revenue"), accounts)),
        ("what's the tiniest account we have, headcount-wise", names(top(accounts, "employees", 1, 1), accounts)),
        ("gimme our 4 best scoring leads", names(top(leads, "score", 4), leads, ordered=True)),
        ("can you pull up the five lowest-value opportunities", names(top(deals, "value", 5, 1), deals, ordered=True)),
        ("how many retail accounts do we have these days", number(len(where(accounts, industry="Retail")))),
        ("quick one: how many opportunities have we lost?", number(len(where(deals, stage="lost")))),
        ("how many of our accounts are based in Denver", number(len(where(accounts, city="Denver")))),
        ("number of CTOs among our contacts?", number(len(where(contacts, title="CTO")))),
        ("how many energy accounts have we got in Oregon", number(len(where(accounts, industry="Energy", state="Oregon")))),
        ("count the web leads that are already qualified", number(len(where(leads, source="web", status="qualified")))),
        ("how many accounts have more than 8000 staff", number(sum(a["employees"] > 8000 for a in accounts))),
        ("how many opportunities are worth at least 400k?", number(sum(d["value"] >= 400_000 for d in deals))),
        ("what do the opportunities we won add up to?", number(sum(column(where(deals, stage="won"), "value")))),
        ("total headcount across our Chicago accounts pls", number(sum(column(where(accounts, city="Chicago"), "employees")))),
        ("on average, what do our event leads score?", number(statistics.mean(column(where(leads, source="event"), "score")))),
        ("whats the average size of an opportunity at the proposal stage", number(statistics.mean(column(where(deals, stage="proposal"), "value")))),
        ("give me a count of accounts for each industry", mapping(Counter(column(accounts, "industry")))),
        ("I'd like to see how many leads we have per source", mapping(Counter(column(leads, "source")))),
        ("in which state do we have the most accounts", most(Counter(column(accounts, "state")))),
        ("which industry brings in the most revenue overall?", most(totals(accounts, "industry", "revenue"))),
        ("how many leads did we get in the last 30 days", number(sum(x["created"] >= day(-30) for x in leads))),
        ("how many opportunities have a close date that's already passed", number(sum(d["close_date"] < day(0) for d in deals))),
        (f"what's the revenue of {firm['name']}?", number(firm["revenue"])),
        (f"remind me what industry {other['name']} is in", names([other], accounts, "industry")),
        (f"our contact {person['name']}, what's their email?", names([person], contacts, "email")),
        (f"what score did we give the lead {lead['name']}", number(lead["score"])),
        (f"who do we know at {firm['name']}? list the contacts", names(where(contacts, account_id=firm["id"]), contacts)),
        (f"which account is opportunity {deal['id']} for? I need its name", names([by_id[deal["account_id"]]], accounts)),
        ("how many of our contacts work at finance accounts", number(sum(by_id[c["account_id"]]["industry"] == "Finance" for c in contacts))),
        ("add up the value of all opportunities with accounts in Florida", number(sum(d["value"] for d in deals if by_id[d["account_id"]]["state"] == "Florida"))),
        ("which cities show up in both cities.txt and company.txt", naming([c for c in cities if c in offices], {*cities, *offices})),
        ("anything in cities.txt that isn't in company.txt? list those", naming([c for c in cities if c not in offices], {*cities, *offices})),
        ("just spoke to lead 88, mark them as contacted", writing("crm_update_lead", {"lead_id": 88, "status": "contacted"})),
        ("opportunity 31 has moved on to negotiation, can you update that", writing("crm_update_opportunity", {"opportunity_id": 31, "stage": "negotiation"})),
        (f"the contact {second['name']} got promoted, set the title to COO", writing("crm_update_contact", {"contact_id": second["id"], "title": "COO"})),
        ("new lead from the web: Dana Whitfield, dana@example.org", writing("crm_create_lead", {"name": "Dana Whitfield", "email": "dana@example.org", "source": "web"})),
        ("any new leads scoring below 40 should be marked lost", each("crm_update_lead", "lead_id", [x for x in where(leads, status="new") if x["score"] < 40], status="lost")),
        ("get rid of the advert leads with a score under 50", each("crm_delete_lead", "lead_id", [x for x in where(leads, source="advert") if x["score"] < 50])),
        ("ok and what are those worth together?", number(sum(column(big[1], "value"))), big),
        ("how many of them are still new", number(len(where(hot[1], status="new"))), hot),
    ]  # fmt: skip
    chance = random.Random(1)
    pairs = [chance.sample(written[at : at + 2], 2) for at in range(0, len(written), 2)]
    return {"choosing": [pair[0] for pair in pairs], "scoring": [pair[1] for pair in pairs]}
