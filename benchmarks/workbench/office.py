"""WorkBench's office as an OpenAPI service. Writes are recorded and not applied, so every task meets the same data."""

import csv
from pathlib import Path

from tests.support.helpdesk import INTEGER, TEXT, operation, query, record
from tests.support.loopback import Loopback

TABLES = {
    "events": "calendar_events.csv",
    "emails": "emails.csv",
    "customers": "customer_relationship_manager_data.csv",
    "tasks": "project_tasks.csv",
}
COLUMNS = {"inbox/outbox": "folder", "sender/recipient": "correspondent"}
FILTERS = {
    "events": ("participant_email",),
    "emails": ("correspondent", "folder"),
    "customers": ("customer_name", "assigned_to_email", "status", "product_interest"),
    "tasks": ("assigned_to_email", "list_name", "board"),
}
ENUM_COLUMNS = ("status", "product_interest", "list_name", "board", "folder")
# Named, with their arguments, as in the published answers.
WRITES = {
    "create_event": ("event_name", "participant_email", "event_start", "duration"),
    "update_event": ("event_id", "field", "new_value"),
    "delete_event": ("event_id",),
    "send_email": ("recipient", "subject", "body"),
    "reply_email": ("email_id", "body"),
    "forward_email": ("email_id", "recipient"),
    "delete_email": ("email_id",),
    "add_customer": ("customer_name", "assigned_to_email", "status"),
    "update_customer": ("customer_id", "field", "new_value"),
    "delete_customer": ("customer_id",),
    "create_task": ("task_name", "board", "assigned_to_email", "due_date", "list_name"),
    "update_task": ("task_id", "field", "new_value"),
}


def read_rows(path: Path):
    with path.open(newline="", encoding="utf-8") as file:
        return [{COLUMNS.get(name, name): value for name, value in row.items()} for row in csv.DictReader(file)]


class Office(Loopback):
    def __init__(self, folder: Path):
        super().__init__(self._respond)
        self.tables = {name: read_rows(folder / file) for name, file in TABLES.items()}
        people = {row["assigned_to_email"] for table in ("customers", "tasks") for row in self.tables[table]}
        self.people = sorted(people | set((folder / "email_addresses.csv").read_text().split()))
        self.writes = []

    def email_of(self, name):
        return next(email for email in self.people if email.startswith(f"{name.lower()}."))

    def _respond(self, request):
        name, given = request.path.strip("/"), request.query
        if name == "openapi.json":
            return self._document()
        if name in WRITES:
            self.writes.append((name, request.json))
            return {"id": f"{90000 + len(self.writes):08}"}
        if name == "people":
            return [{"email": email} for email in self.people if email.startswith(f"{given['name'].lower()}.")]
        filters = {column: given[column] for column in FILTERS[name] if column in given}
        rows = [row for row in self.tables[name] if filters.items() <= row.items()]
        skip = int(given.get("skip", 0))
        return {"items": rows[skip : skip + int(given.get("limit", 50))], "total": len(rows)}

    def _document(self):
        paging = [query("skip", INTEGER), query("limit", {**INTEGER, "default": 50, "maximum": 200})]
        people = {"type": "array", "items": record(email=TEXT)}
        paths = {"/people": {"get": operation("findPeople", people, [{**query("name", TEXT), "required": True}])}}
        for name, rows in self.tables.items():
            page = record(items={"type": "array", "items": record(**dict.fromkeys(rows[0], TEXT))}, total=INTEGER)
            filters = [query(column, self._schema(rows, column)) for column in FILTERS[name]]
            paths[f"/{name}"] = {"get": operation(f"list_{name}", page, filters + paging)}
        for name, fields in WRITES.items():
            paths[f"/{name}"] = {"post": operation(name, record(id=TEXT), body=record(**dict.fromkeys(fields, TEXT)))}
        info = {"title": "Office", "version": "1"}
        return {"openapi": "3.0.3", "info": info, "servers": [{"url": self.url}], "paths": paths}

    def _schema(self, rows, column):
        return {**TEXT, "enum": sorted({row[column] for row in rows})} if column in ENUM_COLUMNS else TEXT
