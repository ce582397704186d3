"""What the sample services hold and offer. Their OpenAPI documents and their behaviour both follow from this."""

from dataclasses import dataclass
from typing import Any

Schema = dict[str, Any]

INDUSTRIES = ("Technology", "Finance", "Healthcare", "Retail", "Energy", "Manufacturing")
SOURCES = ("web", "referral", "event", "advert")
STATUSES = ("new", "contacted", "qualified", "lost")
STAGES = ("prospecting", "proposal", "negotiation", "won", "lost")
DEFAULT_PAGE, LARGEST_PAGE = 50, 250

TEXT: Schema = {"type": "string"}
COUNT: Schema = {"type": "integer", "minimum": 0, "maximum": 10**15}
DATE: Schema = {"type": "string", "format": "date"}
EMAIL: Schema = {"type": "string", "format": "email"}


def one_of(values: tuple[str, ...]) -> Schema:
    """A new record takes the first value unless it is given another."""
    return {"type": "string", "enum": list(values)}


@dataclass(frozen=True)
class Resource:
    server: str
    singular: str
    plural: str
    fields: dict[str, Schema]  # besides the id
    filters: tuple[str, ...]
    required: tuple[str, ...]  # to create one
    operations: tuple[str, ...]
    editable: tuple[str, ...] = ()
    create_verb: str = "create"


ACCOUNTS = Resource(
    "crm",
    "account",
    "accounts",
    {"name": TEXT, "industry": one_of(INDUSTRIES), "city": TEXT, "state": TEXT, "revenue": COUNT, "employees": COUNT},
    filters=("name", "industry", "city", "state"),
    required=("name", "industry"),
    operations=("list", "get", "create", "update"),
    editable=("name", "revenue", "employees"),
)
CONTACTS = Resource(
    "crm",
    "contact",
    "contacts",
    {"account_id": COUNT, "name": TEXT, "email": EMAIL, "title": TEXT},
    filters=("account_id", "name", "title"),
    required=("account_id", "name", "email"),
    operations=("list", "get", "create", "update", "delete"),
    editable=("email", "title"),
)
LEADS = Resource(
    "crm",
    "lead",
    "leads",
    {
        "name": TEXT,
        "email": EMAIL,
        "source": one_of(SOURCES),
        "status": one_of(STATUSES),
        "score": COUNT,
        "created": DATE,
    },
    filters=("source", "status"),
    required=("name", "email"),
    operations=("list", "get", "create", "update", "delete"),
    editable=("status", "score"),
)
OPPORTUNITIES = Resource(
    "crm",
    "opportunity",
    "opportunities",
    {"account_id": COUNT, "name": TEXT, "stage": one_of(STAGES), "value": COUNT, "close_date": DATE},
    filters=("account_id", "stage"),
    required=("account_id", "name", "value"),
    operations=("list", "get", "create", "update"),
    editable=("stage", "value", "close_date"),
)
EMAILS = Resource(
    "mail",
    "email",
    "emails",
    {"to": EMAIL, "subject": TEXT, "body": TEXT, "created": DATE},
    filters=("to",),
    required=("to", "subject", "body"),
    operations=("list", "create"),
    create_verb="send",
)


@dataclass(frozen=True)
class Operation:
    resource: Resource
    kind: str

    @property
    def method(self) -> str:
        return {"create": "POST", "update": "PATCH", "delete": "DELETE"}.get(self.kind, "GET")

    @property
    def takes_id(self) -> bool:
        return self.kind in ("get", "update", "delete")

    @property
    def body(self) -> dict[str, Schema]:
        fields = self.resource.fields
        names = {"create": [name for name in fields if name != "created"], "update": self.resource.editable}
        return {name: fields[name] for name in names.get(self.kind, ())}


PROFILES = {
    "demo": [Operation(resource, kind) for resource in (ACCOUNTS, CONTACTS) for kind in ("list", "get")],
    "demo_crm": [
        Operation(resource, kind)
        for resource in (ACCOUNTS, CONTACTS, LEADS, OPPORTUNITIES, EMAILS)
        for kind in resource.operations
    ],
}


def servers_of(profile: str) -> list[str]:
    return list(dict.fromkeys(operation.resource.server for operation in PROFILES[profile]))
