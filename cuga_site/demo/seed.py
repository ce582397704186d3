"""The made-up records that a new home's sample services start with. They are the same in every home, dates aside."""

import itertools
import random
from datetime import date, timedelta
from typing import Any

from cuga_site.demo.resources import INDUSTRIES, SOURCES, STAGES, STATUSES

Record = dict[str, Any]

CITIES = {
    "California": ("Los Angeles", "San Diego", "San Francisco"),
    "Colorado": ("Denver", "Boulder"),
    "Florida": ("Miami", "Orlando", "Tampa"),
    "Illinois": ("Chicago",),
    "Massachusetts": ("Boston",),
    "New York": ("Albany", "Buffalo"),
    "Ohio": ("Cleveland", "Columbus"),
    "Oregon": ("Portland",),
    "Texas": ("Austin", "Dallas", "Houston"),
    "Washington": ("Seattle", "Spokane"),
}
BRANDS = """
    Alder Amber Anchor Aspen Basalt Beacon Birch Bramble Canyon Cedar Cinder Cobalt Comet Coral Delta Ember Falcon Fern
    Flint Garnet Glacier Harbor Hazel Heron Indigo Juniper Kestrel Lantern Maple Meadow Nimbus Onyx Orchard Pebble
    Quartz Raven Saffron Summit Thistle Willow
"""
TRADES = """
    Alliance Associates Brands Collective Company Dynamics Enterprises Group Holdings Industries International Labs
    Logistics Networks Partners Products Resources Services Solutions Supply Systems Trading Union Ventures Works
"""
FIRST_NAMES = """
    Ada Aisha Amir Ana Ben Bianca Carlos Chen Clara Dara Diego Elena Emeka Farah Felix Grace Hana Hugo Imani Ivan Jade
    Jonas Kai Keiko Lars Leila Luca Maya Mei Nadia Noah Olga Omar Pablo Priya Quinn Rosa Sam Sofia Tariq Tess Uma Victor
    Wen Yara Yusuf Zoe Zane
"""
LAST_NAMES = """
    Abbott Alvarez Baker Bauer Castro Cohen Dubois Eriksen Fischer Garcia Gupta Haddad Hughes Ito Jensen Kim Kowalski
    Larsen Lopez Mensah Moreau Nguyen Novak Okafor Patel Petrov Reyes Rossi Sato Silva Singh Tanaka Turner Vega Walsh
    Weber Yang Young Zhang Ziegler
"""
TITLES = ("CEO", "CFO", "CTO", "Buyer", "Office Manager", "Sales Director")
DEALS = ("renewal", "expansion", "pilot", "upgrade")


def seed_records(today: date) -> dict[str, list[Record]]:
    chance = random.Random(1)
    companies, people = _names(chance, BRANDS, TRADES), _names(chance, FIRST_NAMES, LAST_NAMES)
    places = [(city, state) for state, cities in CITIES.items() for city in cities]
    # Sampling leaves no ties, so that "the top three" has one answer.
    revenues, sizes = chance.sample(range(100, 95_000), 1000), chance.sample(range(5, 9000), 1000)
    accounts: list[Record] = []
    for name, thousands, employees in zip(companies, revenues, sizes, strict=True):
        city, state = chance.choice(places)
        place = {"industry": chance.choice(INDUSTRIES), "city": city, "state": state}
        accounts.append({"name": name, **place, "revenue": thousands * 1000, "employees": employees})
    account_ids = range(1, len(accounts) + 1)

    contacts: list[Record] = []
    for account_id in [*account_ids, *chance.choices(account_ids, k=500)]:
        name = people.pop()
        email = _address(name, accounts[account_id - 1]["name"])
        contacts.append({"account_id": account_id, "name": name, "email": email, "title": chance.choice(TITLES)})

    leads: list[Record] = []
    for score in chance.sample(range(1, 1000), 300):
        name, created = people.pop(), today - timedelta(days=chance.randrange(365))
        origin = {"source": chance.choice(SOURCES), "status": chance.choice(STATUSES)}
        leads.append({"name": name, "email": _address(name, "mail"), **origin, "score": score, "created": str(created)})

    opportunities: list[Record] = []
    for hundreds in chance.sample(range(20, 5000), 400):
        account_id, stage = chance.choice(account_ids), chance.choice(STAGES)
        closing = today + timedelta(days=chance.randrange(1, 180) * (-1 if stage in ("won", "lost") else 1))
        name = f"{accounts[account_id - 1]['name']} {chance.choice(DEALS)}"
        deal = {"stage": stage, "value": hundreds * 100, "close_date": str(closing)}
        opportunities.append({"account_id": account_id, "name": name, **deal})

    tables = {"accounts": accounts, "contacts": contacts, "leads": leads, "opportunities": opportunities}
    return {kind: [{"id": number, **row} for number, row in enumerate(rows, 1)] for kind, rows in tables.items()}


def _names(chance: random.Random, firsts: str, seconds: str) -> list[str]:
    names = [" ".join(pair) for pair in itertools.product(firsts.split(), seconds.split())]
    chance.shuffle(names)
    return names


def _address(person: str, company: str) -> str:
    return f"{person.replace(' ', '.')}@{company.replace(' ', '-')}.example".lower()
