"""How often the agent solves 30 demo tasks, with how many model calls and in what time.

    python -m benchmarks.agent_tasks [--modes lite,balanced] [--tasks 1-10,25] [--home FOLDER] [--verbose]

It uses the configured model, or else the local one. The right answers are computed from the demo's records, without
the agent's tools. Prompts are tuned on those 30. Tasks 31 to 42 are held out: --verbose does not show their code.
"""

# ruff: noqa: E501  (one task a line)
import argparse
import math
import os
import statistics
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from datetime import date, timedelta
from pathlib import Path

import django

from agent.values import leaves

TODAY = date(2030, 6, 12)
MODES = {
    "lite": (True, "fast"),
    "fast": (False, "fast"),
    "balanced": (False, "balanced"),
    "accurate": (False, "accurate"),
}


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
    """No write changes the answer of a later task."""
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

    def day(offset):
        return str(TODAY + timedelta(days=offset))

    by_id = {account["id"]: account for account in accounts}
    states, by_industry = Counter(column(accounts, "state")), totals(accounts, "industry", "revenue")
    firm, person, richest = accounts[41], contacts[76], top(accounts, "revenue")[0]
    weak = [lead for lead in where(leads, status="new") if lead["score"] < 60]
    return [
        ("get top account by revenue", names(top(accounts, "revenue"), accounts)),
        ("How many accounts are in Texas?", number(states["Texas"])),
        ("Show the 5 accounts with the fewest employees", names(top(accounts, "employees", 5, 1), accounts, ordered=True)),
        ("What is the total value of won opportunities?", number(sum(column(where(deals, stage="won"), "value")))),
        ("average score of qualified leads", number(statistics.mean(column(where(leads, status="qualified"), "score")))),
        ("What is the combined revenue of the Retail accounts in Ohio?", number(sum(column(where(accounts, industry="Retail", state="Ohio"), "revenue")))),
        ("List the names of accounts with more than 8900 employees", names([a for a in accounts if a["employees"] > 8900], accounts)),
        (f"What is the email address of the contact {person['name']}?", names([person], contacts, "email")),
        ("Which city is account 250 in?", names([by_id[250]], accounts, "city")),
        ("top 3 Healthcare accounts in California by revenue", names(top(where(accounts, industry="Healthcare", state="California"), "revenue", 3), accounts, ordered=True)),
        ("Count the leads by source", mapping(Counter(column(leads, "source")))),
        ("Give me the total opportunity value for each stage", mapping(totals(deals, "stage", "value"))),
        ("Which state has the most accounts?", naming([states.most_common(1)[0][0]], set(states))),
        ("Which industry has the highest total revenue?", naming([max(by_industry, key=by_industry.get)], set(by_industry))),
        ("How many different cities do we have accounts in?", number(len(set(column(accounts, "city"))))),
        (f"List the contacts of the account {firm['name']}", names(where(contacts, account_id=firm["id"]), contacts)),
        ("How many contacts work at accounts in the Energy industry?", number(sum(by_id[c["account_id"]]["industry"] == "Energy" for c in contacts))),
        ("Get the emails of the contacts at the account with the highest revenue", names(where(contacts, account_id=richest["id"]), contacts, "email")),
        ("What is the name of the account that has the largest opportunity?", names([by_id[top(deals, "value")[0]["account_id"]]], accounts)),
        ("How many leads were created in the last 30 days?", number(sum(lead["created"] >= day(-30) for lead in leads))),
        ("How many opportunities have a close date before 2030-03-01?", number(sum(deal["close_date"] < "2030-03-01" for deal in deals))),
        ("Identify the common cities between my cuga_workspace/cities.txt and cuga_workspace/company.txt", naming([c for c in cities if c in offices], {*cities, *offices})),
        ("How many accounts are in the cities listed in cities.txt?", number(sum(a["city"] in cities for a in accounts))),
        ("Sort the cities in company.txt in reverse alphabetical order", naming(sorted(offices, reverse=True), set(offices), True)),
        ("Set the status of lead 12 to qualified", writing("crm_update_lead", {"lead_id": 12, "status": "qualified"})),
        ('Send an email to ops@example.com with the subject "Audit" and the body "Starts on Monday"', writing("mail_send_email", {"to": "ops@example.com", "subject": "Audit", "body": "Starts on Monday"})),
        ("Create a lead named Rita Moss with the email rita@example.com from a referral", writing("crm_create_lead", {"name": "Rita Moss", "email": "rita@example.com", "source": "referral"})),
        ("Mark all new leads with a score below 60 as lost", writing("crm_update_lead", *({"lead_id": lead["id"], "status": "lost"} for lead in weak))),
        (f"Change the title of the contact {person['name']} to Treasurer", writing("crm_update_contact", {"contact_id": person["id"], "title": "Treasurer"})),
        (f"Update the number of employees of the account {firm['name']} to 120", writing("crm_update_account", {"account_id": firm["id"], "employees": 120})),
        ("how many of our accounts are based in Denver", number(len(where(accounts, city="Denver")))),
        ("What do the lost opportunities add up to?", number(sum(column(where(deals, stage="lost"), "value")))),
        ("Show me the four most valuable opportunities", names(top(deals, "value", 4), deals, ordered=True)),
        ("Find the Energy account with the lowest revenue", names(top(where(accounts, industry="Energy"), "revenue", 1, 1), accounts)),
        ("How many opportunities are worth at least 400000?", number(sum(deal["value"] >= 400_000 for deal in deals))),
        ("number of accounts per state", mapping(states)),
        (f"What industry is the account of the contact {contacts[410]['name']} in?", names([by_id[contacts[410]["account_id"]]], accounts, "industry")),
        ("How many opportunities belong to Retail accounts?", number(sum(by_id[d["account_id"]]["industry"] == "Retail" for d in deals))),
        ("How many lines does cities.txt have?", number(len(cities))),
        ("What is the average value of an opportunity?", number(statistics.mean(column(deals, "value")))),
        ("Rename account 77 to Tidewater Supply", writing("crm_update_account", {"account_id": 77, "name": "Tidewater Supply"})),
        (f"We have contacted the lead {leads[20]['name']}. Please record that", writing("crm_update_lead", {"lead_id": 21, "status": "contacted"})),
    ]  # fmt: skip


def held_out(position):
    return position > 30


def measure(mode, chosen, verbose):
    from django.conf import settings
    from django.contrib.auth.models import User

    from agent import background
    from agent.solver.solve import warm_up
    from agent.tools.registry import toolbox_for
    from cuga_site.demo import samples, seed, service
    from cuga_site.runs.start import start_task

    lite, care = MODES[mode]
    current = settings.CUGA.model_dump()
    current["features"]["cuga_mode"], current["advanced_features"]["lite_mode"] = care, lite
    settings.CUGA = type(settings.CUGA).model_validate(current)
    for file in settings.CUGA_STATE.glob(f"{service.DATA}*"):
        file.unlink()
    samples.write_sample_files()
    user, rows = User.objects.get_or_create(username="benchmark")[0], []
    with service.serving_demo("demo_crm"):
        started = time.perf_counter()
        warm_up(toolbox_for(user))
        print(f"{mode}: warmed up in {time.perf_counter() - started:.0f} s", flush=True)
        for position, (task, check) in enumerate(tasks(seed.seed_records(TODAY), samples.FILES), 1):
            if position not in chosen:
                continue
            run = start_task(user, task, approve_writes=True)
            background.drain()
            run.refresh_from_db()
            writes = list(run.steps.filter(writes=True, state="done"))
            right = run.status == "succeeded" and check(run.result, writes) and (hasattr(check, "writes") or not writes)
            rows.append((position, right, run.model_calls, run.seconds))
            print(f"{position:2} {'right' if right else 'WRONG'} {run.model_calls} calls {run.seconds:4.0f} s  {task}")
            if verbose and not right and not held_out(position):
                for step in run.steps.filter(kind__in=["model", "code"]):
                    print(step.output["text"] if step.kind == "model" else f"-> {step.error}")
                print("=>", run.error or run.answer[:200])
            print(end="", flush=True)
    return rows


def report(mode, rows):
    groups = {
        "tuned on": [row for row in rows if not held_out(row[0])],
        "held out": [row for row in rows if held_out(row[0])],
    }
    for name, group in groups.items():
        if group:
            _, right, calls, seconds = zip(*group, strict=True)
            print(
                f"{mode}, {name}: {sum(right)}/{len(group)} right ({sum(right) / len(group):.0%}), "
                f"{statistics.mean(calls):.1f} model calls a task, median {statistics.median(seconds):.1f} s"
            )


def positions(text):
    spans = [[int(end) for end in part.split("-")] for part in text.split(",")]
    return {position for span in spans for position in range(span[0], span[-1] + 1)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--modes", default="lite,balanced", help=f"any of {', '.join(MODES)}")
    parser.add_argument("--tasks", default="1-30", type=positions)
    parser.add_argument("--home", type=Path, help="use the local model that is served in this home")
    parser.add_argument("--verbose", action="store_true", help="show the replies of tasks that went wrong")
    options = parser.parse_args()
    if unknown := set(modes := options.modes.split(",")) - set(MODES):
        parser.error(f"unknown mode {unknown.pop()}")
    with ExitStack() as stack:
        os.environ.pop("DATABASE_URL", None)
        os.environ.pop("REDIS_URL", None)
        os.environ.update(
            DJANGO_SETTINGS_MODULE="cuga_site.settings",
            CUGA_HOME=stack.enter_context(tempfile.TemporaryDirectory()),
            CUGA_CLOCK__FIXED_AT=f"{TODAY}T12:00:00",
            CUGA_ADVANCED_FEATURES__ENABLE_MEMORY="false",
        )
        django.setup()
        from django.conf import settings

        from agent.llm.endpoint import uses_local_model
        from agent.llm.local import status, supervisor
        from cuga_site.cli.preparation import migrate

        migrate()
        if options.home:
            for name in (status.FILE, status.LOCK):
                os.link(options.home / ".cuga" / name, settings.CUGA_STATE / name)
        elif uses_local_model():
            stack.enter_context(supervisor.serving_local_model())
        print("Model:", settings.CUGA.model.local if uses_local_model() else os.environ.get("MODEL_NAME"))
        for mode in modes:
            report(mode, measure(mode, options.tasks, options.verbose))


if __name__ == "__main__":
    main()
