"""Tasks on the demo's records, model-written in everyday words. The right answers are computed without the agent."""

# ruff: noqa: E501  (one task a line)
import math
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
    firm, other, person, second, deal = accounts[133], accounts[610], contacts[208], contacts[355], deals[57]
    big = ("show the 8 accounts with the highest revenue", top(accounts, "revenue", 8))
    hot = ("list the leads that came from an event", where(leads, source="event"))
    choosing = [
        ("who is our biggest employer among the accounts?", names(top(accounts, "employees"), accounts)),
        ("top 2 accounts by revenue", names(top(accounts, "revenue", 2), accounts, ordered=True)),
        ("give me the smallest opportunity", names(top(deals, "value", 1, 1), deals)),
        ("Which 3 leads have the lowest score? Just their scores", lambda result, _: [v for _, v in leaves(result) if type(v) is int] == column(top(leads, "score", 3, 1), "score")),
        ("how many finance accounts have we got", number(len(where(accounts, industry="Finance")))),
        ("How many accounts are in Seattle?", number(len(where(accounts, city="Seattle")))),
        ("count the accounts in Florida", number(len(where(accounts, state="Florida")))),
        ("count the contacts whose title is CFO", number(len(where(contacts, title="CFO")))),
        ("How many leads are still new?", number(len(where(leads, status="new")))),
        ("count the web leads", number(len(where(leads, source="web")))),
        ("How many leads score above 900?", number(sum(lead["score"] > 900 for lead in leads))),
        ("names of the accounts with under 60 employees", names([a for a in accounts if a["employees"] < 60], accounts)),
        ("what's the pipeline in negotiation worth altogether", number(sum(column(where(deals, stage="negotiation"), "value")))),
        ("mean number of employees of the Energy accounts", number(statistics.mean(column(where(accounts, industry="Energy"), "employees")))),
        ("What is the median score of our leads?", number(statistics.median(column(leads, "score")))),
        ("break the leads down by status", mapping(Counter(column(leads, "status")))),
        ("total employees per industry", mapping(totals(accounts, "industry", "employees"))),
        ("Which source brings the most leads?", most(Counter(column(leads, "source")))),
        ("Which stage has the lowest total value?", most(totals(deals, "stage", "value"), min)),
        ("How many leads came in over the past 14 days?", number(sum(lead["created"] >= day(-14) for lead in leads))),
        ("how many opportunities close after today", number(sum(each["close_date"] > day(0) for each in deals))),
        (f"where is {firm['name']} based? The city is enough", names([firm], accounts, "city")),
        (f"What's the job title of the contact {person['name']}?", names([person], contacts, "title")),
        (f"Who are the contacts at the account {by_id[person['account_id']]['name']}?", names(where(contacts, account_id=person["account_id"]), contacts)),
        (f"Which account does the contact {second['name']} work for?", names([by_id[second["account_id"]]], accounts)),
        ("How many contacts are at accounts in Texas?", number(sum(by_id[c["account_id"]]["state"] == "Texas" for c in contacts))),
        ("total value of the opportunities of Technology accounts", number(sum(d["value"] for d in deals if by_id[d["account_id"]]["industry"] == "Technology"))),
        ("Which city is the account with the smallest opportunity in?", names([by_id[top(deals, "value", 1, 1)[0]["account_id"]]], accounts, "city")),
        ("Which cities are in company.txt but not in cities.txt?", naming([c for c in offices if c not in cities], {*cities, *offices})),
        ("count the accounts in the cities of company.txt", number(sum(a["city"] in offices for a in accounts))),
        ("open cities.txt and give me the longest name", naming([max(cities, key=len)], set(cities))),
        ("lead 40 is lost, update it", writing("crm_update_lead", {"lead_id": 40, "status": "lost"})),
        ("delete contact 15", writing("crm_delete_contact", {"contact_id": 15})),
        (f"Change the email of the contact {second['name']} to new@example.com", writing("crm_update_contact", {"contact_id": second["id"], "email": "new@example.com"})),
        (f"The account {other['name']} now has a revenue of 5000000", writing("crm_update_account", {"account_id": other["id"], "revenue": 5_000_000})),
        ("Mark all contacted leads with a score over 950 as qualified", each("crm_update_lead", "lead_id", [x for x in where(leads, status="contacted") if x["score"] > 950], status="qualified")),
        ("only those with more than 5000 employees", names([a for a in big[1] if a["employees"] > 5000], accounts), big),
        ("how many of them are qualified?", number(len(where(hot[1], status="qualified"))), hot),
        ("How many accounts are in Ohio?", number(len(where(accounts, state="Ohio"))), big),
        ("What is the highest score of any lead from a referral?", number(max(column(where(leads, source="referral"), "score"))), hot),
    ]  # fmt: skip
    scoring = [
        ("Which account has the lowest revenue?", names(top(accounts, "revenue", 1, 1), accounts)),
        ("the three biggest opportunities, please", names(top(deals, "value", 3), deals, ordered=True)),
        ("How many healthcare accounts are there in Texas?", number(len(where(accounts, industry="Healthcare", state="Texas")))),
        ("how many accounts do we have in Boston", number(len(where(accounts, city="Boston")))),
        ("count the opportunities under 50000", number(sum(each["value"] < 50_000 for each in deals))),
        ("sum up the revenue of all manufacturing accounts", number(sum(column(where(accounts, industry="Manufacturing"), "revenue")))),
        ("What's the average score of leads from adverts?", number(statistics.mean(column(where(leads, source="advert"), "score")))),
        ("number of opportunities in each stage", mapping(Counter(column(deals, "stage")))),
        ("Which industry has the fewest accounts?", most(Counter(column(accounts, "industry")), min)),
        ("How many leads are older than 60 days?", number(sum(lead["created"] < day(-60) for lead in leads))),
        (f"how many people work at {other['name']}?", number(other["employees"])),
        (f"I need the email of the contact {second['name']}", names([second], contacts, "email")),
        (f"Which state is the account of the contact {person['name']} in?", names([by_id[person["account_id"]]], accounts, "state")),
        ("How many opportunities belong to accounts in California?", number(sum(by_id[d["account_id"]]["state"] == "California" for d in deals))),
        ("How many cities are listed in company.txt?", number(len(offices))),
        (f"We won opportunity {deal['id']}! Record it", writing("crm_update_opportunity", {"opportunity_id": deal["id"], "stage": "won"})),
        ("Add a lead: Omar Reyes, omar@example.com, met at an event", writing("crm_create_lead", {"name": "Omar Reyes", "email": "omar@example.com", "source": "event"})),
        ("Delete the lost leads that have a score under 60", each("crm_delete_lead", "lead_id", [x for x in where(leads, status="lost") if x["score"] < 60])),
        ("and their total revenue?", number(sum(column(big[1], "revenue"))), big),
        ("How many contacts do we have?", number(len(contacts)), hot),
    ]  # fmt: skip
    return {"choosing": choosing, "scoring": scoring}
