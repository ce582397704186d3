"""One page of a list: its records, and each sign of whether more follow."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import combinations
from urllib.parse import urljoin, urlsplit

from agent.tools.naming import snake_case
from agent.tools.paging import names
from agent.tools.paging.names import bare, nouns_in
from agent.tools.paging.plan import POSITIONS, Paging
from agent.tools.paging.wrappers import USUAL_SIZES, Path, at, holds_only, is_named, is_record
from agent.values import Json, canonical, preview

LINK = re.compile(r"https?://|\?|/[^?]*\?|[\w./-]+\?\w[^=]*=")
OTHER_HEADERS = re.compile("rate|quota|credit|time|cost|cache|cookie|content-(?!range)|^(access-control|location|date)")
OF_AN_ORDER = re.compile(r"(?!request|trace|page)\w+_(id|number)|currency|subtotal|tax")
RANGE = re.compile(r"(?!bytes)\w* ?\d+-\d+/(\d+)")


@dataclass(frozen=True)
class Ask:
    """A request for one page."""

    arguments: dict[str, Json]
    link: str = ""  # where to send it, if the service said so

    @property
    def key(self) -> tuple[str, str]:
        return canonical(self.arguments), self.link


@dataclass(frozen=True)
class Answer:
    value: Json
    size: int = 0  # in bytes
    headers: Mapping[str, Json] = field(default_factory=dict)
    url: str = ""
    text: str = ""  # that the value was parsed from, where code may have been written for that


@dataclass(frozen=True)
class Fact:
    """A value beside the list, or a header."""

    place: str  # as the operator would write it
    name: str  # bare
    value: Json
    near: bool = True  # it stands where paging is spoken of, not in something like statistics
    in_header: bool = False

    def __str__(self) -> str:
        return f"{self.place} is {preview(self.value, 80)}"


@dataclass(frozen=True)
class Page:
    ask: Ask
    answer: Answer
    items: list[Json]
    facts: list[Fact]
    onward: list[Fact]  # links and tokens, the empty ones included
    flag: bool | None  # whether it says in so many words that more follow
    more: bool | None  # the same, by a flag or by a link or token that is named as the next
    sign: str  # what says so
    total: int | None
    page_count: int | None
    size: int | None  # the most that it could have held

    @property
    def looks_full(self) -> bool:
        """Services also cap a page without saying so."""
        return len(self.items) in (self.size, *USUAL_SIZES)

    def fact(self, place: str) -> Json:
        return next((fact.value for fact in self.facts if fact.place.lower() == place.lower()), None)

    def is_link(self, fact: Fact) -> bool:
        by_name = re.search("url|uri|link|href|path|^next(page)?$", fact.name)
        return isinstance(fact.value, str) and bool(LINK.match(fact.value) or (by_name and fact.value[:1] == "/"))

    def leads_here(self, fact: Fact) -> bool:
        """Whether it is a link to the same list with another query."""
        if not (self.is_link(fact) and self.answer.url):
            return False
        here, there = urlsplit(self.answer.url), urlsplit(urljoin(self.answer.url, fact.value))
        return here.path.rstrip("/") == there.path.rstrip("/") and there.query not in ("", here.query)


def page_of(ask: Ask, answer: Answer, path: Path | None, paging: Paging) -> Page:
    value, declared = answer.value, paging.declared
    items = (at(value, path) if path is not None else None) or []
    facts = [*_beside(value, path or ()), *_in_headers(answer.headers)]
    record = is_record(value) and not (paging.having(*POSITIONS) or declared.items)
    of_list = [fact for fact in facts if not record or _is_of_a_records_list(fact, items)]

    def placed(place: str) -> list[Fact]:
        return [fact for fact in facts if fact.place.lower() == place.lower()]

    onward = placed(declared.next) if declared.next else [fact for fact in of_list if _leads_on(fact, ask, paging)]
    firm = [fact for fact in onward if declared.next or names.NEXT.fullmatch(fact.name)]
    flags = [(fact, bool(fact.value)) for fact in placed(declared.more)] if declared.more else _flags(of_list)
    flag = any(said for _, said in flags) if flags else None
    signs = [fact for fact, said in flags if said] or [fact for fact in firm if not is_blank(fact.value)]
    closed = firm or any(f.in_header and f.name in ("prev", "first", "last") for f in of_list) or declared.next
    more = flag if flag is not None else True if signs else False if closed else None
    numbers = [(fact, number) for fact in of_list if fact.near and (number := _number(fact.value)) is not None]
    totals = [_number(fact.value) for fact in placed(declared.total)] or _totals(numbers, value, path, items, paging)
    page_count = next((number for fact, number in numbers if names.PAGES.fullmatch(fact.name)), None)
    sizes = [number for fact, number in numbers if names.SIZE.fullmatch(fact.name)]
    if size := paging.size:
        sizes += [_number(at(ask.arguments, size.path) or size.schema.get("default")) or 0, size.largest]
    sign = str(signs[0]) if signs else ""
    largest = min(filter(None, sizes), default=None)
    return Page(ask, answer, items, facts, onward, flag, more, sign, next(iter(totals), None), page_count, largest)


def is_blank(token: Json) -> bool:
    return not token or token in ("0", "-1", -1, "null")


def incomplete(page: Page) -> Fact | None:
    """What says that the service gave up on its own search, which no further page makes good."""
    said = (fact for fact in page.facts if fact.near and fact.value is True and names.INCOMPLETE.fullmatch(fact.name))
    return None if is_record(page.answer.value) else next(said, None)


def _beside(value: Json, path: Path, above: Path = (), near: bool = True) -> Iterator[Fact]:
    if isinstance(value, list) and above and bare(above[-1]) in ("link", "links"):
        links = (link for link in value if isinstance(link, dict))
        value = {str(link.get("rel", link.get("relation"))): link.get("href", link.get("url")) for link in links}
    if not isinstance(value, dict) or len(above) > len(path) + 2:
        return
    outer = bare(above[-1]) if above and above != path[: len(above)] else ""
    qualified = outer == "total" or names.NEXT.fullmatch(outer) or names.ELSEWHERE.fullmatch(outer)
    for key, item in value.items():
        here = (*above, key)
        if here == path:
            continue
        yield Fact(".".join(here), outer + bare(key) if qualified else bare(key), item, near)
        on_path = here == path[: len(here)]
        if on_path or not is_record(item) or names.NEXT.fullmatch(bare(key)):
            yield from _beside(item, path, here, on_path or (near and bool(names.ABOUT_PAGES.fullmatch(bare(key)))))


def _in_headers(headers: Mapping[str, Json]) -> Iterator[Fact]:
    for header, value in headers.items():
        if isinstance(value, dict):  # the relations of a Link header
            yield from (Fact(f"{header}.{rel}", bare(rel), url, in_header=True) for rel, url in value.items())
        elif header == "content-range":
            yield from [Fact(header, "totalcount", m[1], in_header=True)] if (m := RANGE.fullmatch(value)) else []
        elif not OTHER_HEADERS.search(header):
            words = re.split("[-/]", header)
            endings = [bare("".join(words[start:])) for start in range(len(words))]
            known = (names.ELSEWHERE, names.NEXT, names.TOKEN, names.MORE, names.PAGES, names.SIZE, names.NUMBER)
            meant = (e for e in endings if any(p.fullmatch(e) for p in known) or re.match("total", e))
            flag = {"true": True, "false": False}.get(str(value).lower(), value)
            yield Fact(header, next(meant, bare(header.removeprefix("x-"))), flag, in_header=True)


def _is_of_a_records_list(fact: Fact, items: list[Json]) -> bool:
    """That a post is truncated, or which chapter is the next, says nothing of the lists that they hold."""
    of_the_record = fact.name == "done" or (
        fact.name in ("next", "nextid", "nexthref", "nexturl") and "?" not in str(fact.value)
    )
    return bool(items) and isinstance(items[0], dict | list) and fact.near and not of_the_record


def _leads_on(fact: Fact, ask: Ask, paging: Paging) -> bool:
    if fact.value is True:
        return False
    if isinstance(fact.value, dict | list) and fact.value:  # a token only if it can be sent as it is
        whole = any(slot.schema.get("type") in ("object", "array") for slot in paging.having("cursor"))
        return (whole or fact.name.endswith("key")) and bool(
            names.NEXT.fullmatch(fact.name) or names.TOKEN.fullmatch(fact.name)
        )
    if names.NEXT.fullmatch(fact.name):
        return True
    own = [slot for slot in paging.having(*POSITIONS, "after", "token") if bare(slot.path[-1]) == fact.name]
    if any(str(fact.value) in (str(at(ask.arguments, slot.path)), "0", "1") for slot in own):
        return False  # it repeats where this page starts
    takers = paging.having("cursor", "after")
    return bool(own or names.TOKEN.fullmatch(fact.name) or (takers and names.MAYBE_TOKEN.fullmatch(fact.name)))


def _flags(facts: list[Fact]) -> list[tuple[Fact, bool]]:
    flags = []
    for fact in facts:
        said = {"true": True, "false": False, "1": True, "0": False}.get(str(fact.value).lower())
        if names.MORE.fullmatch(fact.name) and said is not None and (said is fact.value or "next" not in fact.name):
            # That nothing was cut short does not say that this page is the last.
            flags += [(fact, said)] if said or (fact.near and re.search("more|next", fact.name)) else []
        elif names.NO_MORE.fullmatch(fact.name) and isinstance(fact.value, bool) and fact.near:
            paged = fact.name != "done" or any(names.NEXT.fullmatch(other.name) for other in facts)
            flags += [(fact, not fact.value)] if paged else []
        elif names.REMAINING.fullmatch(fact.name) and fact.near and fact.name != "remaining" and _number(fact.value):
            flags.append((fact, True))
    return flags


def _totals(
    numbers: list[tuple[Fact, int]], value: Json, path: Path | None, items: list[Json], paging: Paging
) -> list[int | None]:
    """The likeliest first."""
    if path is None:
        return []
    of_records = bool(items) and isinstance(items[0], dict)
    about_the_list = of_records or is_named(path, paging.nouns) or holds_only(value, path, paging.nouns)
    # An order has a number, or a currency, beside its total.
    an_order = isinstance(value, dict) and any(OF_AN_ORDER.fullmatch(snake_case(key)) for key in value)
    totals = []
    for fact, number in numbers:
        if not names.counts_records(fact.name, nouns_in(*path[-1:])):
            continue
        unsure = fact.name in ("total", "count", "totalvalue", "totalsize") and not fact.in_header
        if unsure and (is_record(value) or (not paging.has_arguments and (an_order or not about_the_list))):
            continue
        if not (paging.has_arguments or fact.in_header) and number > len(items) and _adds_up(items, number):
            continue
        if number > len(items) or "total" in fact.name or "filtered" in fact.name:  # or it may count this page only
            totals.append(("filtered" in fact.name, not unsure, number))
    return [number for *_, number in sorted(totals, reverse=True)]


def _adds_up(items: list[Json], total: int) -> bool:
    """True of the total of a basket, or of counts by group."""
    if not (items and all(isinstance(item, dict) for item in items)):
        return False
    keys = [key for key in items[0] if bare(key) not in names.ID][:30]
    columns = [[item[key] for item in items] for key in keys if all(type(i.get(key)) in (int, float) for i in items)]
    products = ([a * b for a, b in zip(*pair, strict=True)] for pair in combinations(columns, 2))
    return any(abs(sum(column) - total) < 0.01 for column in (*columns, *products))


def _number(value: Json) -> int | None:
    return int(value) if type(value) in (int, str) and re.fullmatch("[0-9]{1,15}", str(value)) else None
