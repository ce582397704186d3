"""The OpenAPI documents of the sample services."""

from cuga_site.demo.resources import COUNT, DEFAULT_PAGE, LARGEST_PAGE, PROFILES, Operation, Schema

TITLES = {"crm": "Sample CRM", "mail": "Sample mail outbox"}
PAGING = {
    "skip": {**COUNT, "default": 0},
    "limit": {"type": "integer", "minimum": 1, "maximum": LARGEST_PAGE, "default": DEFAULT_PAGE},
}


def document(profile: str, server: str, address: str) -> Schema:
    paths: dict[str, Schema] = {}
    for operation in PROFILES[profile]:
        resource = operation.resource
        if resource.server == server:
            path = f"/{resource.plural}" + (f"/{{{resource.singular}_id}}" if operation.takes_id else "")
            paths.setdefault(path, {})[operation.method.lower()] = _described(operation)
    info = {"title": TITLES[server], "version": "1"}
    return {"openapi": "3.0.3", "info": info, "servers": [{"url": f"{address}/{server}"}], "paths": paths}


def query_of(operation: Operation) -> dict[str, Schema]:
    resource = operation.resource
    return {name: resource.fields[name] for name in resource.filters} | PAGING if operation.kind == "list" else {}


def _described(operation: Operation) -> Schema:
    resource, kind = operation.resource, operation.kind
    verb = resource.create_verb if kind == "create" else kind
    noun = resource.plural if kind == "list" else resource.singular
    reply = _record({"id": COUNT, **resource.fields})
    if kind == "list":
        reply = _record({"items": {"type": "array", "items": reply}, "total": COUNT})
    parameters: list[Schema] = [
        {"name": name, "in": "query", "schema": schema} for name, schema in query_of(operation).items()
    ]
    if operation.takes_id:
        parameters.append({"name": f"{noun}_id", "in": "path", "required": True, "schema": COUNT})
    described = {
        "operationId": verb + noun.title(),
        "summary": f"{verb.title()} {noun}",
        "parameters": parameters,
        "responses": {"201" if kind == "create" else "200": _carrying(reply)},
    }
    if operation.body:
        required = {"required": list(resource.required)} if kind == "create" else {}
        body = {"type": "object", "properties": operation.body, **required}
        described["requestBody"] = {**_carrying(body), "required": True}
    return described


def _record(fields: dict[str, Schema]) -> Schema:
    return {"type": "object", "properties": fields, "required": list(fields)}


def _carrying(schema: Schema) -> Schema:
    return {"description": "JSON", "content": {"application/json": {"schema": schema}}}
