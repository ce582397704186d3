"""A paged service, put together from the traits that real ones have."""

import base64
import random
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode, urlsplit

from agent.tools.connections.secrets import Secrets
from agent.tools.entries.keys import Entry, Override
from agent.tools.learned_shapes import shape_of
from agent.tools.offers import Offer, tool_of
from agent.tools.paging.pages import Answer
from agent.tools.paging.wrappers import with_value
from agent.tools.tool import Parameter, ToolError

ADDRESS = "http://service.test/parcels"
ARGUMENTS = {
    "offset": ["offset", "skip", "startAt", "start_index"],
    "page": ["page", "pageNumber"],
    "token": ["cursor", "pageToken", "offset", "marker", "after"],
    "link": [""],
    "last id": ["after", "starting_after", "since_id", "after_id"],
    "size only": [""],
    "no way": [""],
}
TOKENS = [
    "next_cursor",
    "nextPageToken",
    "meta.next",
    "paging.next.after",
    "pageInfo.endCursor",
    "h:x-next-cursor",
    "=",
]
LINKS = [
    "next",
    "links.next",
    "_links.next.href",
    "@odata.nextLink",
    "nextRecordsUrl",
    "h:link",
    "h:next-page",
    "onward",
]
LISTS = ["", "data", "parcels", "shipments", "data.items", "_embedded.parcels", "result.page.rows"]
TOTALS = ["total", "total_count", "meta.totalItems", "h:x-total-count", "count"]
FLAGS = ["has_more", "pageInfo.hasNextPage", "truncated", "isLast"]


@dataclass(frozen=True)
class Traits:
    way: str
    argument: str
    onward: str  # where the token or link stands
    base: int  # the first offset or page number
    says_base: bool
    where: str  # of the list
    size: str  # the argument, if there is one
    cap: int
    over_cap: str  # declared, cut or refused
    total: str
    flag: str
    page_count: bool
    extras: bool
    described: bool
    ids: bool
    count: int
    past_the_end: str  # empty, 404 or last page
    change: str  # after one of the requests
    fault: str

    @classmethod
    def drawn(cls, seed):
        pick = random.Random(seed).choice
        way, where, cap = pick(list(ARGUMENTS)), pick(LISTS), pick([7, 20, 50, 100])

        def placed(places):
            return pick([place for place in places if where or place.startswith("h:")] or [""])

        onward = placed(TOKENS if way == "token" else LINKS) if way in ("token", "link") else ""
        traits = {
            "way": way,
            "argument": pick(ARGUMENTS[way]),
            "onward": onward,
            "base": pick([0, 1]),
            "says_base": pick([True, False]),
            "where": where,
            "size": pick(["limit", "per_page", "maxResults", *[""] * (way != "size only")]),
            "cap": cap,
            "over_cap": pick(["declared", "cut", "refused"]),
            "total": pick(["", placed(TOTALS)]),
            "flag": pick(["", "", placed(FLAGS)]),
            "page_count": bool(where) and pick([True, False, False]),
            "extras": bool(where) and pick([True, False]),
            "described": pick([True, False]),
            "ids": way == "last id" or pick([True, True, False]),
            "count": pick([0, 1, 2, 3, cap - 1, cap, cap + 1, 2 * cap, 2 * cap + 1, 3 * cap + 5]),
            "past_the_end": pick(["empty", "empty", "404", "last page"]),
            "change": pick(["", "", "", "one arrives", "one leaves", "one leaves and one arrives"]),
            "fault": pick(["", "", "", "", "ignores the position", "fails later"]),
        }
        return cls(**traits)

    @property
    def says_there_is_more(self):
        """A service that gives no sign at all, with pages of an unusual size, cannot be told from a whole list."""
        known_size = self.size and self.over_cap == "declared"
        usual = (self.cap >= 50 and self.size) or (
            self.way in ("offset", "page") and self.cap >= 20 and self.over_cap != "refused"
        )
        return self.total or self.flag or self.page_count or known_size or usual or self.onward not in ("", "onward")


class PagedService:
    def __init__(self, traits):
        self.traits, self.requests = traits, 0
        self.rows = [self._row(number) for number in range(10, 10 + traits.count)]
        self.lasting = list(self.rows)  # those that are there throughout

    def tool(self):
        traits, number = self.traits, {"type": "integer"}
        position = number if traits.way in ("offset", "page") else {"type": "string"}
        position = position | ({"default": traits.base} if traits.says_base and position is number else {})
        size = number | ({"maximum": traits.cap} if traits.over_cap == "declared" else {})
        parameters = [
            Parameter(name, schema) for name, schema in [(traits.argument, position), (traits.size, size)] if name
        ]
        sample = self._reply([self._row(1)], 0, 1, more=True, query={})[0]
        returns = shape_of([sample]) if traits.described else {}
        offer = Offer("list", "listParcels", "", tuple(parameters), returns, False, False, self._send, "/parcels")
        return tool_of(
            offer, "api", Entry(url=ADDRESS, calls_per_second=1), Override(operation_id=""), False, Secrets()
        )

    def _row(self, number):
        return {"id": f"{number:04}", "weight": number} if self.traits.ids else {"weight": number}

    def _send(self, ask, writes, context):
        query = dict(parse_qsl(urlsplit(ask.link).query)) if ask.link else ask.arguments
        traits, self.requests = self.traits, self.requests + 1
        size = int(query.get(traits.size) or traits.cap)
        if size > traits.cap and traits.over_cap != "cut":
            raise ToolError("too large", 400)
        size = min(size, traits.cap)
        start = 0 if traits.fault == "ignores the position" else self._start(query, size)
        if start and traits.fault == "fails later":
            raise ToolError("no", 403)
        if start and start >= len(self.rows) and traits.way == "page":
            if traits.past_the_end == "404":
                raise ToolError("no such page", 404)
            start = max(len(self.rows) - 1, 0) // size * size if traits.past_the_end == "last page" else start
        body, headers = self._reply(self.rows[start : start + size], start, size, start + size < len(self.rows), query)
        self._change()
        return Answer(body, 0, headers, f"{ADDRESS}?{urlencode(query)}")

    def _start(self, query, size):
        traits = self.traits
        if (given := query.get(traits.argument or "from")) is None:
            return 0
        if traits.way in ("offset", "page"):
            return max(int(given) - traits.base, 0) * (size if traits.way == "page" else 1)
        try:
            last = given if traits.way == "last id" else base64.b32decode(str(given)).decode()
            return sum(row["weight"] <= int(last) for row in self.rows)
        except ValueError:
            raise ToolError("no such token", 400) from None

    def _reply(self, rows, start, size, more, query):
        traits, facts = self.traits, {}
        if traits.onward and more:
            token = base64.b32encode(f"{rows[-1]['weight']:05}".encode()).decode()
            link = f"{ADDRESS}?{urlencode({**query, 'from': token})}"
            facts[traits.argument if traits.onward == "=" else traits.onward] = token if traits.way == "token" else link
        facts |= {traits.total: len(self.rows)} if traits.total else {}
        facts |= {traits.flag: more != (traits.flag == "isLast")} if traits.flag else {}
        facts |= {"total_pages": -(-len(self.rows) // size)} if traits.page_count else {}
        if traits.extras:
            facts |= {
                "took": 3,
                "region": "north",
                "couriers": [{"id": row["weight"] % 3} for row in rows[:2]],
                "warnings": [],
            }
        body, headers = with_value({}, tuple(filter(None, traits.where.split("."))), rows), {}
        for place, value in facts.items():
            if place.startswith("h:"):
                headers[place[2:]] = {"next": value} if place == "h:link" else str(value)
            else:
                body = with_value(body, (place,) if "@" in place else tuple(place.split(".")), value)
        return body, headers

    def _change(self):
        traits = self.traits
        if self.requests != 1 + traits.count % 3 or not self.rows:
            return
        if "leaves" in traits.change:
            self.lasting.remove(self.rows.pop(0))
        if "arrives" in traits.change:
            self.rows.insert(*((len(self.rows), self._row(9000)) if "leaves" in traits.change else (0, self._row(5))))
