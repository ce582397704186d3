"""Check a request to a sample service, and carry it out."""

import re
from collections.abc import Mapping
from datetime import date

from agent.models.runs import current_day
from agent.values import Json
from cuga_site.demo.description import query_of
from cuga_site.demo.resources import COUNT, DEFAULT_PAGE, Operation, Schema
from cuga_site.demo.seed import Record
from cuga_site.demo.store import Store


class Rejected(Exception):
    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status


def perform(store: Store, operation: Operation, id_text: str, query: Mapping[str, str], body: Json) -> Record:
    resource, kind = operation.resource, operation.resource.plural
    filters = _checked(query, query_of(operation))
    if operation.kind == "list":
        skip, limit = filters.pop("skip", 0), filters.pop("limit", DEFAULT_PAGE)
        return store.page(kind, filters, skip, limit)
    if operation.kind == "create":
        return store.create(kind, _new_record(store, operation, _checked(body, operation.body)))
    number = _value(f"{resource.singular}_id", id_text, COUNT)
    if operation.kind == "update":
        record = store.update(kind, number, _checked(body, operation.body))
    else:
        record = store.delete(kind, number) if operation.kind == "delete" else store.get(kind, number)
    if record is None:
        raise Rejected(404, f"There is no {resource.singular} with the id {number}.")
    return record


def _new_record(store: Store, operation: Operation, given: Record) -> Record:
    if missing := [name for name in operation.resource.required if name not in given]:
        raise Rejected(422, f"{', '.join(missing)} must be given.")
    if "account_id" in given and not store.get("accounts", given["account_id"]):
        raise Rejected(422, f"There is no account with the id {given['account_id']}.")
    return {name: given.get(name, _default(schema)) for name, schema in operation.resource.fields.items()}


def _default(schema: Schema) -> Json:
    if schema.get("format") == "date":
        return str(current_day())
    return 0 if schema["type"] == "integer" else schema.get("enum", [""])[0]


def _checked(given: Json, schemas: Mapping[str, Schema]) -> Record:
    if not isinstance(given, dict):
        raise Rejected(422, "The body must be a JSON object.")
    if unknown := [name for name in given if name not in schemas]:
        raise Rejected(422, f"{unknown[0]} is unknown here. Known: {', '.join(schemas) or 'nothing'}.")
    return {name: _value(name, value, schemas[name]) for name, value in given.items() if value is not None}


def _value(name: str, value: Json, schema: Schema) -> Json:
    if schema["type"] == "integer":
        whole = re.fullmatch(r"([0-9]{1,16})(\.0)?", str(value))
        if not whole or not schema["minimum"] <= int(whole[1]) <= schema["maximum"]:
            raise Rejected(422, f"{name} must be a whole number from {schema['minimum']} to {schema['maximum']}.")
        return int(whole[1])
    if not isinstance(value, str):
        raise Rejected(422, f"{name} must be a string.")
    if options := schema.get("enum"):
        if not (matches := [option for option in options if option.lower() == value.lower()]):
            raise Rejected(422, f"{name} must be one of {', '.join(options)}.")
        return matches[0]
    if schema.get("format") == "email" and not re.fullmatch(r"[^@\s]+@[^@\s]+", value):
        raise Rejected(422, f"{name} must be an email address.")
    try:
        return str(date.fromisoformat(value)) if schema.get("format") == "date" else value
    except ValueError:
        raise Rejected(422, f"{name} must be a date, written YYYY-MM-DD.") from None
