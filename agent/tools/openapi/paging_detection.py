"""Recognise paging: in an operation's description, and in one reply."""

import re
from dataclasses import dataclass

from agent.tools.connections.http import Reply
from agent.tools.openapi.operations import Field, Operation
from agent.tools.schemas import fields_of, is_shapeless, kind_of
from agent.tools.tool import Schema
from agent.values import Json

# Names are compared in lower case and without punctuation.
POSITIONS = {
    "cursor": "(page|start|next)?cursor|(next)?pagetoken|nexttoken|continuation(token)?|startingafter|marker|pageafter",
    "offset": "(page)?offset|skip|startat|startindex",
    "page": "page(number|num|no|index)?",
}
SIZE = re.compile("(page)?limit|perpage|(page)?size|pagelen|count|max(results|items)|top|take")
ITEMS = re.compile("items|results|data|records|values?|entries|elements|content|rows|hits|list|objects")
TOTAL = re.compile("total(count|items|results|records|elements|size|entries|hits)?|odatacount")
NEXT = re.compile("(odata)?next(page)?(url|uri|link|cursor|token|marker|offset)?|(end)?cursor|continuationtoken|after")
MORE = re.compile("(has)?more(results|items)?|hasnext(page)?")
WRAPPER = re.compile("meta(data)?|pag(ing|ination|e|einfo|eable)|links|responsemetadata|cursors|next")
CONTAINERS: dict[type, str] = {list: "array", dict: "object"}
ABOUT_THE_PAGE = re.compile(r"ok|success|status|object|kind|sort|errors?|warnings?|(prev|total|page|is|has).*|self")


@dataclass(frozen=True)
class Paging:
    kind: str  # cursor, offset, page, or link where only replies say how to go on
    position: Field | None
    size: Field | None
    key: str | None  # of the list in the reply, where the description names it
    returns: Schema


@dataclass(frozen=True)
class Page:
    items: list[Json]
    total: int | None
    more: bool | None  # None if the reply does not say
    link: str
    cursor: Json
    number: int | None


def bare(name: str) -> str:
    return re.sub("[^a-z]", "", name.lower())


def paging_of(operation: Operation) -> Paging | None:
    fields = [field for field in operation.fields if field.place in ("query", "field")]
    size = next((f for f in fields if SIZE.fullmatch(bare(f.name))), None)
    positions = [(kind, f) for kind in POSITIONS for f in fields if _is_position(f, kind, sized=bool(size))]
    kind, position = positions[0] if positions else ("link", None)
    size = size if position else None
    returns = operation.returns
    if kind_of(returns) == "array":
        return Paging(kind, position, size, None, returns)
    described, _ = fields_of(returns)
    if is_shapeless(returns) or (position and all(_is_about_the_page(name) for name in described) and described):
        return Paging(kind, position, size, None, {})
    key = _list_key({name: kind_of(schema) for name, schema in described.items()})
    if key is None or not (position or any(_leads_on(name) for name in described)):
        return None
    return Paging(kind, position, size, key, {**described[key], "type": "array"})


def page_of(value: Json, reply: Reply, paging: Paging) -> Page | None:
    """None if the reply is not a list, nor a wrapper around one."""
    facts: dict[str, Json] = {}
    if isinstance(value, dict):
        kinds = {name: CONTAINERS.get(type(item), "") for name, item in value.items()}
        key = paging.key if paging.key in value else _list_key(kinds)
        if key is None and paging.key and all(map(_is_about_the_page, value)):
            key = paging.key  # services leave an empty list out
        if key is None or not (paging.key or paging.position or any(map(_leads_on, value))):
            return None
        facts, value = _facts(value, key), value.get(key) or []
    if not isinstance(value, list):
        return None
    headers = reply.response.headers
    onward = [item for name, item in facts.items() if NEXT.fullmatch(name) and not isinstance(item, dict)]
    onward += [headers["x-next-page"]] if "x-next-page" in headers else []
    links = [item for item in onward if isinstance(item, str) and re.match(r"https?://|\?|/[^?]*\?", item)]
    if paging.kind == "link":
        links += [item for item in onward if isinstance(item, str) and item.startswith("/")]
    link = reply.response.links.get("next", {}).get("url") or next(iter(links), "")
    cursor = next((item for item in onward if item and item not in links), None)
    more = next((item for name, item in facts.items() if MORE.fullmatch(name) and isinstance(item, bool)), None)
    if more is None and (onward or link or reply.response.links.keys() & {"prev", "first", "last"}):
        more = bool(link or cursor)
    totals = [item for name, item in facts.items() if TOTAL.fullmatch(name)]
    totals += [headers.get("x-total-count"), headers.get("x-total")]
    if type(facts.get("count")) is int and facts["count"] > len(value):  # otherwise it may count this page only
        totals.append(facts["count"])
    total = next((int(item) for item in totals if str(item).isdecimal()), None)
    number = next((facts[name] for name in ("page", "currentpage", "number") if type(facts.get(name)) is int), None)
    return Page(value, total, more, link, cursor, number)


def _is_position(field: Field, kind: str, sized: bool) -> bool:
    name, is_number = bare(field.name), kind_of(field.schema) in ("integer", "number")
    said = str(field.schema.get("description", "")).lower()
    if kind == "cursor" and name == "after":
        return "cursor" in said or "pagina" in said
    if kind == "offset" and name in ("start", "from"):  # as often a time as a position
        return is_number and sized and (field.schema.get("default") == 0 or bool(re.search("offset|index|pag", said)))
    return bool(re.fullmatch(POSITIONS[kind], name)) and (kind == "cursor" or is_number or sized)


def _leads_on(name: str) -> bool:
    return bool(re.fullmatch("(odata)?next(page)?(url|uri|link)?|paging|pagination|links", bare(name)))


def _is_about_the_page(name: str) -> bool:
    patterns: tuple[str | re.Pattern[str], ...] = (
        SIZE,
        TOTAL,
        NEXT,
        MORE,
        WRAPPER,
        ABOUT_THE_PAGE,
        *POSITIONS.values(),
    )
    return any(re.fullmatch(pattern, bare(name)) for pattern in patterns)


def _list_key(kinds: dict[str, str]) -> str | None:
    """The one list of a wrapper. A record that merely holds a list has none."""
    rest = {name: kind for name, kind in kinds.items() if not _is_about_the_page(name)}
    lists = [name for name, kind in rest.items() if kind == "array"]
    if "id" in rest or "name" in rest:
        return None
    if usual := [name for name in lists if ITEMS.fullmatch(bare(name))]:
        return usual[0]
    return lists[0] if len(lists) == 1 and len(rest) <= 5 and "object" not in rest.values() else None


def _facts(wrapper: dict[str, Json], key: str = "") -> dict[str, Json]:
    facts = {bare(name): item for name, item in wrapper.items() if name != key}
    for name, item in list(facts.items()):
        if isinstance(item, dict) and name == "next":
            facts["next"] = next((item[k] for k in ("href", "url", "link", "after") if item.get(k)), None)
        elif isinstance(item, dict) and WRAPPER.fullmatch(name):
            facts = _facts(item) | facts
    return facts
