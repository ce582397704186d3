"""A small OpenAPI service with a paged list and writes. Its tools are named helpdesk_*."""

from tests.support.loopback import Loopback, Response

INTEGER, TEXT = {"type": "integer"}, {"type": "string"}
PRIORITY = {"type": "string", "enum": ["low", "high", "urgent"]}
PEOPLE = ["ana@example.com", "bo@example.com", "chen@example.com", "owner@example.com", "teammate@example.com"]


def record(required=None, **fields):
    return {"type": "object", "properties": fields, "required": list(fields) if required is None else required}


def operation(name, reply, parameters=(), body=None):
    def carrying(schema):
        return {"description": "JSON", "content": {"application/json": {"schema": schema}}}

    described = {"operationId": name, "parameters": list(parameters), "responses": {"200": carrying(reply)}}
    return described | ({"requestBody": {**carrying(body), "required": True}} if body else {})


def query(name, schema):
    return {"name": name, "in": "query", "schema": schema}


class Helpdesk(Loopback):
    def __init__(self):
        super().__init__(self._respond)
        self.tickets = [
            {
                "id": 1000 + number,
                "title": f"Ticket {number}",
                "priority": PRIORITY["enum"][number % 3],
                "assignee": PEOPLE[number % 5],
                "hours": number * 37 % 251,
                "due": f"2030-01-{number % 28 + 1:02}",
            }
            for number in range(1, 121)
        ]
        self.writes = []  # (path, body) of each write that took effect
        self.renamed = {}  # fields of a ticket that the service has renamed, to stage drift
        self.before = self.after = lambda request: None  # either may return a reply, to stage a fault
        self.document_url = f"{self.url}/openapi.json"

    def longest(self, count):
        return [ticket["id"] for ticket in sorted(self.tickets, key=lambda ticket: -ticket["hours"])[:count]]

    def _respond(self, request):
        if request.path == "/openapi.json":
            return self.document()
        if fault := self.before(request):
            return fault
        reply = self._list(request.query) if request.path == "/tickets" and request.method == "GET" else None
        reply = reply or self._ticket(request)
        return self.after(request) or reply

    def _list(self, query):
        filters = {name: query[name] for name in ("priority", "assignee") if name in query}
        found = [ticket for ticket in self.tickets if filters.items() <= ticket.items()]
        skip, limit = int(query.get("skip", 0)), min(int(query.get("limit", 20)), 50)
        return {"items": [self._shown(ticket) for ticket in found[skip : skip + limit]], "total": len(found)}

    def _ticket(self, request):
        parts = request.path.split("/")[2:]
        if not parts:
            self.tickets.append({"id": 1001 + len(self.tickets), "priority": "low", "hours": 0, **request.json})
        ticket = next((t for t in self.tickets if str(t["id"]) == parts[0]), None) if parts else self.tickets[-1]
        if ticket is None:
            return Response({"detail": "No such ticket"}, 404)
        if request.method != "GET":
            self.writes.append((request.path, request.json))
        if request.method == "PATCH":
            ticket.update(request.json)
        return {"id": 5000 + len(self.writes), **request.json} if parts[1:] else self._shown(ticket)

    def _shown(self, ticket):
        return {self.renamed.get(name, name): value for name, value in ticket.items()}

    def document(self):
        fields = {"title": TEXT, "priority": PRIORITY, "assignee": TEXT, "hours": INTEGER, "due": TEXT}
        ticket = record(**self._shown({"id": INTEGER, **fields}))
        ticket_id = [{"name": "ticket_id", "in": "path", "required": True, "schema": INTEGER}]
        listing = [query("priority", PRIORITY), query("assignee", TEXT)]
        listing += [query("skip", INTEGER), query("limit", {**INTEGER, "default": 20, "maximum": 50})]
        page = record(items={"type": "array", "items": ticket}, total=INTEGER)
        paths = {
            "/tickets": {
                "get": operation("listTickets", page, listing),
                "post": operation("createTicket", ticket, body=record(["title"], **fields)),
            },
            "/tickets/{ticket_id}": {
                "get": operation("getTicket", ticket, ticket_id),
                "patch": operation("updateTicket", ticket, ticket_id, record([], **fields)),
            },
            "/tickets/{ticket_id}/comments": {
                "post": operation("addComment", record(id=INTEGER, text=TEXT), ticket_id, record(text=TEXT))
            },
        }
        info = {"title": "Helpdesk", "version": "1"}
        return {"openapi": "3.0.3", "info": info, "servers": [{"url": self.url}], "paths": paths}
