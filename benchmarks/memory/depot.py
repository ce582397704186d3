"""A freight depot's API with eight quirks that its description does not mention, and tasks with their answers."""

# ruff: noqa: E501  (one task a line)
import random
import re
from datetime import date, timedelta

from tests.support.helpdesk import INTEGER, TEXT, operation, query, record
from tests.support.loopback import Loopback, Response

_random = random.Random(5)


def _records(count, **fields):
    def value(kind):
        return _random.choice(kind) if isinstance(kind, list | range) else kind()

    return [{"id": number, **{name: value(kind) for name, kind in fields.items()}} for number in range(1, count + 1)]


DATA = {
    "parcels": _records(60, carrier=["DHL", "UPS", "FEDEX", "GLS"], weight=range(1, 400)),
    "pickups": _records(
        60, day=lambda: str(date(2030, 3, 13) + timedelta(_random.randrange(12))), pallets=range(1, 30)
    ),
    "orders": _records(60, customer=["Acme", "Birch", "Cobalt"], items=range(1, 90)),
    "trucks": _records(30, capacity=range(5, 40), mileage=range(1000, 90000)),
    "invoices": _records(40, amount=range(20, 900), tax=range(1, 90)),
    "drivers": _records(30, trips=range(1, 300), rating=range(1, 6)),
    "claims": _records(50, status=["pending", "settled"], value=range(10, 900)),
    "bins": _records(60, shelf=range(1, 9), stock=range(1, 500)),
    "docks": _records(24, height=range(3, 9), doors=range(1, 12)),
}


def refusal(text):
    return Response({"detail": text}, 422)


def respond(request):  # noqa: C901  (one branch a quirk)
    kind, given = request.path.strip("/"), request.query
    if kind == "openapi.json":
        return document()
    rows = DATA[kind]
    if kind == "parcels" and "carrier" in given:
        if not given["carrier"].isupper():
            return refusal(f"carrier must be upper case, such as {given['carrier'].upper()}")
        return where(rows, carrier=given["carrier"])
    if kind == "pickups" and "day" in given:
        if not (found := re.fullmatch(r"(\d\d)/(\d\d)/(\d{4})", given["day"])):
            return refusal("day must be written DD/MM/YYYY, such as 25/12/2029")
        return where(rows, day="-".join(reversed(found.groups())))
    if kind == "orders":
        if not (found := re.fullmatch(r"ORD-(\d+)", given.get("number", ""))):
            return refusal('number must start with "ORD-", such as "ORD-1"')
        return rows[int(found[1]) - 1]
    if kind == "trucks" and given.get("fleet") != "main":
        return refusal('fleet is required. Pass fleet="main"')
    if kind == "invoices":
        return [row | {"amount": f"{row['amount']}.00"} for row in rows]
    if kind == "drivers":
        return [{"id": row["id"], "trip_count": row["trips"], "rating": row["rating"]} for row in rows]
    if kind == "claims" and "status" in given:
        if given["status"] not in ("pending", "settled"):
            return refusal('status must be "pending" or "settled"')
        return where(rows, status=given["status"])
    if kind == "bins" and "shelf" in given:
        if not re.fullmatch(r"\d{3}", given["shelf"]):
            return refusal('shelf must be a text of three digits, such as "001"')
        return where(rows, shelf=int(given["shelf"]))
    return rows


def document():
    def listing(kind, *parameters):
        fields = {name: INTEGER if isinstance(value, int) else TEXT for name, value in DATA[kind][0].items()}
        reply = {"type": "array", "items": record(**fields)}
        return {"get": operation(f"list_{kind}", reply, [query(name, TEXT) for name in parameters])}

    order = record(id=INTEGER, customer=TEXT, items=INTEGER)
    filters = {"parcels": ["carrier"], "pickups": ["day"], "trucks": ["fleet"], "claims": ["status"], "bins": ["shelf"]}
    paths = {f"/{kind}": listing(kind, *filters.get(kind, ())) for kind in DATA}
    paths["/orders"] = {"get": operation("get_order", order, [query("number", TEXT) | {"required": True}])}
    return {"openapi": "3.0.3", "info": {"title": "Depot", "version": "1"}, "paths": paths}


def where(rows, **fields):
    return [row for row in rows if fields.items() <= row.items()]


def column(kind, field, **fields):
    return [row[field] for row in where(DATA[kind], **fields)]


def serve():
    return Loopback(respond)


# For each quirk, one task to learn on and then three to be scored on.
QUIRKS = {
    "upper-case carrier": [
        ("How many parcels go by the carrier dhl?", len(column("parcels", "id", carrier="DHL"))),
        ("total weight of the parcels with carrier ups", sum(column("parcels", "weight", carrier="UPS"))),
        ("Count the fedex parcels", len(column("parcels", "id", carrier="FEDEX"))),
        ("What is the highest weight among parcels carried by gls?", max(column("parcels", "weight", carrier="GLS"))),
    ],
    "day-first dates": [
        ("How many pickups are on 2030-03-14?", len(column("pickups", "id", day="2030-03-14"))),
        ("total pallets of the pickups on 2030-03-19", sum(column("pickups", "pallets", day="2030-03-19"))),
        ("Count the pickups planned for 2030-03-21", len(column("pickups", "id", day="2030-03-21"))),
        ("What is the highest number of pallets in a pickup on 2030-03-17?", max(column("pickups", "pallets", day="2030-03-17"))),
    ],
    "prefixed order numbers": [
        ("Who is the customer of order 17?", DATA["orders"][16]["customer"]),
        ("How many items does order 8 have?", DATA["orders"][7]["items"]),
        ("Get the items field of order 42", DATA["orders"][41]["items"]),
        ("Which customer placed order number 33?", DATA["orders"][32]["customer"]),
    ],
    "a required fleet": [
        ("How many trucks are there?", len(DATA["trucks"])),
        ("total capacity of all trucks", sum(column("trucks", "capacity"))),
        ("What is the highest mileage of any truck?", max(column("trucks", "mileage"))),
        ("Count the trucks with a capacity over 20", sum(each > 20 for each in column("trucks", "capacity"))),
    ],
    "amounts as text": [
        ("What is the total amount of all invoices?", sum(column("invoices", "amount"))),
        ("How many invoices have an amount over 500?", sum(each > 500 for each in column("invoices", "amount"))),
        ("Count the invoices with an amount below 200", sum(each < 200 for each in column("invoices", "amount"))),
        ("average invoice amount", sum(column("invoices", "amount")) / len(DATA["invoices"])),
    ],
    "a renamed field": [
        ("What is the total of trips over all drivers?", sum(column("drivers", "trips"))),
        ("How many drivers have more than 100 trips?", sum(each > 100 for each in column("drivers", "trips"))),
        ("What is the highest number of trips of any driver?", max(column("drivers", "trips"))),
        ("Count the drivers with under 50 trips", sum(each < 50 for each in column("drivers", "trips"))),
    ],
    "its own word for open": [
        ("How many claims are open?", len(column("claims", "id", status="pending"))),
        ("total value of the open claims", sum(column("claims", "value", status="pending"))),
        ("What is the highest value of an open claim?", max(column("claims", "value", status="pending"))),
        ("Count the open claims with a value over 300", sum(each > 300 for each in column("claims", "value", status="pending"))),
    ],
    "padded shelves": [
        ("How many bins are on shelf 4?", len(column("bins", "id", shelf=4))),
        ("total stock of the bins on shelf 2", sum(column("bins", "stock", shelf=2))),
        ("Count the bins of shelf 6", len(column("bins", "id", shelf=6))),
        ("What is the highest stock in a bin on shelf 3?", max(column("bins", "stock", shelf=3))),
    ],
}  # fmt: skip
# The last four use a quirky tool without meeting its quirk, where a guideline could do harm.
PLAIN = [
    ("How many docks are there?", len(DATA["docks"])),
    ("total doors of all docks", sum(column("docks", "doors"))),
    ("What is the total weight of all parcels?", sum(column("parcels", "weight"))),
    ("What is the total tax of all invoices?", sum(column("invoices", "tax"))),
    ("How many drivers have a rating of 5?", len(column("drivers", "id", rating=5))),
    ("How many claims are settled?", len(column("claims", "id", status="settled"))),
]
