"""The ways from one page to the next that a description and a first page suggest, the likeliest first."""

import difflib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal
from urllib.parse import parse_qsl, urljoin, urlsplit

from agent.tools.paging import names
from agent.tools.paging.names import bare
from agent.tools.paging.pages import Ask, Fact, Page, is_blank
from agent.tools.paging.plan import POSITIONS, Paging, Slot
from agent.tools.paging.wrappers import at, with_value
from agent.values import Json

TOKEN_LIKE = re.compile(r"(?!\d{4}-\d\d-\d\d)(?=.*\d|.{12})\S{2,2000}")
MOST_GUESSES = 3
Pages = Sequence[Page]


@dataclass(frozen=True)
class Move:
    # given: by a link or token. overlap: by an offset that asks for the last record again. count: by an offset or a
    # page number. last: after the last record. earlier: before the first record.
    kind: Literal["given", "overlap", "count", "last", "earlier"]
    ask: Callable[[Pages], Ask | None]
    slot: Slot | None = None
    guess: bool = False
    by_position: bool = False  # records slip past it when one leaves an earlier page


def moves_from(first: Page, paging: Paging, id_field: str, overlap: bool) -> Iterator[Move]:
    offered = [fact for fact in first.onward if not is_blank(fact.value)]
    links = [fact for fact in offered if first.is_link(fact) and first.answer.url]
    tokens = [fact for fact in offered if fact not in links]
    counting = list(_counting(first, paging, overlap))
    if paging.declared.last:
        yield from (_after_last(slot, paging.declared.last) for slot in paging.having("cursor"))
        return
    if not offered or any(_only_counts(first, fact, paging) for fact in offered):
        yield from counting
        counting = []
    for fact in links[:2]:
        yield from _by_link(first, fact, paging)
    yield from (_by_token(fact, slot) for fact, slot in _pairs(tokens, paging)[:MOST_GUESSES])
    yield from counting
    yield from _by_last_record(first, paging, id_field)
    if not first.onward and not paging.announced:
        yield from list(_by_unknown_name(first, paging))[:MOST_GUESSES]


def numbered(slot: Slot, first_number: int, guess: bool = False) -> Move:
    return Move(
        "count", lambda pages: with_position(pages, slot, first_number + len(pages)), slot, guess, by_position=True
    )


def first_number(slot: Slot, page: Page | None = None) -> int | None:
    """That of the first page or record, where anything says it."""
    pattern = names.NUMBER if slot.role == "page" else names.OFFSET
    sent = at(page.ask.arguments, slot.path) if page else None
    echoed = [fact.value for fact in page.facts if fact.near and pattern.fullmatch(fact.name)] if page else []
    said = re.search(r"\b([01])-(based|indexed)", str(slot.schema.get("description")))
    numbers = (sent or None, *echoed, slot.schema.get("default"), slot.schema.get("minimum") or None, said and said[1])
    return next((int(str(number)) for number in numbers if str(number) in ("0", "1")), None)


def with_position(pages: Pages, slot: Slot, value: Json) -> Ask:
    as_text = slot.schema.get("type") in ("string", ["string", "null"]) and type(value) is int
    as_number = slot.is_number and isinstance(value, str) and value.isdecimal()
    value = str(value) if as_text else int(value) if as_number else value
    return Ask(with_value(pages[0].ask.arguments, slot.path, value))


def _counting(first: Page, paging: Paging, overlap: bool) -> Iterator[Move]:
    for slot in paging.having("offset", "page", "start"):
        base, guess = first_number(slot, first), slot.schema.get("type") == "string" or slot.role == "start"
        if slot.role == "page":
            yield from (numbered(slot, number, guess) for number in ([0, 1] if base is None else [base]))
        elif slot.role == "offset" or at(first.ask.arguments, slot.path) is None:
            if (overlap or slot.role == "start") and len(first.items) > 2:
                yield Move("overlap", _offset(slot, base or 0, 1), slot, guess)
            for number in ([0, 1] if base is None else [base]) if slot.role == "offset" else ():
                yield Move("count", _offset(slot, number, 0), slot, guess or number != (base or 0), by_position=True)


def _offset(slot: Slot, base: int, overlap: int) -> Callable[[Pages], Ask]:
    return lambda pages: with_position(pages, slot, base + sum(len(page.items) - overlap for page in pages))


def _only_counts(first: Page, fact: Fact, paging: Paging) -> bool:
    """Whether a link or token is no more than the next offset or page number, which we can tell ahead."""
    for slot in paging.having("offset", "page"):
        value = _in_link(first, fact.value, slot, paging) if first.is_link(fact) else fact.value
        expected = (1, 2) if slot.role == "page" else (len(first.items), len(first.items) + 1)
        if str(value) in map(str, expected) and not paging.declared.next:
            return True
    return False


def _query(url: str) -> dict[str, str]:
    return {bare(name): value for name, value in parse_qsl(urlsplit(url).query)}


def _in_link(page: Page, link: str, slot: Slot, paging: Paging) -> str | None:
    """The argument's value in a link that changes nothing else of the request."""
    here, there = _query(page.answer.url), _query(link)
    own, size = bare(slot.name), bare(paging.size.name) if paging.size else ""
    others = {name for name, value in there.items() if name not in (own, size) and here.get(name) != value}
    return None if others else there.get(own)


def _by_link(first: Page, fact: Fact, paging: Paging, guess: bool = False) -> Iterator[Move]:
    def link_in(pages: Pages) -> str:
        link = pages[-1].fact(fact.place)
        return urljoin(pages[-1].answer.url, link) if link and isinstance(link, str) else ""

    def follow(pages: Pages) -> Ask | None:
        return Ask(first.ask.arguments, link) if (link := link_in(pages)) else None

    def through(slot: Slot) -> Callable[[Pages], Ask | None]:
        return lambda pages: (
            with_position(pages, slot, v) if (v := _query(link_in(pages)).get(bare(slot.name))) else follow(pages)
        )

    query = _query(fact.value)
    counts = any(
        value in map(str, (2, len(first.items))) for name, value in query.items() if not names.SIZE.fullmatch(name)
    )
    # An argument keeps the filters and the address, where a service behind a proxy gets its links wrong.
    for slot in paging.having(*POSITIONS):
        if _in_link(first, fact.value, slot, paging):
            yield Move("given", through(slot), slot, guess, counts)
    yield Move("given", follow, None, guess, counts)


def _pairs(tokens: list[Fact], paging: Paging) -> list[tuple[Fact, Slot]]:
    """Each token with each argument that may take it, by how alike their names are."""

    def likeness(pair: tuple[Fact, Slot]) -> float:
        fact, slot = pair
        given, taken = (name.replace("next", "") for name in (fact.name, bare(slot.path[-1])))
        ratio = difflib.SequenceMatcher(None, given, taken).ratio()
        return ratio + bool(names.NEXT.fullmatch(fact.name)) / 2 + (slot.role == "cursor") / 4

    pairs = [
        (fact, slot)
        for fact in tokens
        for slot in paging.having(*POSITIONS, "after", "token", "start", "before", "other")
        if slot.role not in ("before", "other") or bare(slot.path[-1]) in (fact.name, fact.name.replace("next", ""))
        if not slot.is_number or str(fact.value).isdecimal()
    ]
    return sorted(pairs, key=likeness, reverse=True)


def _by_token(fact: Fact, slot: Slot, guess: bool = False) -> Move:
    def ask(pages: Pages) -> Ask | None:
        token = pages[-1].fact(fact.place)
        return None if is_blank(token) else with_position(pages, slot, token)

    counts = str(fact.value).isdecimal() and len(str(fact.value)) < 5
    return Move("given", ask, slot, guess or slot.role not in (*POSITIONS, "after"), counts)


def _by_last_record(first: Page, paging: Paging, id_field: str) -> Iterator[Move]:
    last = first.items[-1] if first.items else None
    if not isinstance(last, dict):
        return
    suspected = first.more or first.looks_full or (first.total or 0) > len(first.items) or first.page_count
    fields = [field for field in ("cursor", id_field) if isinstance(last.get(field), str | int)]
    for slot in paging.having("after", "before", "cursor"):
        name = bare(slot.path[-1])
        meant = re.search("id$|^startingafter|^marker", name) or (slot.role != "cursor" and paging.size)
        for field in fields if meant or suspected else ():
            if slot.is_number and not str(last[field]).isdecimal():
                continue
            yield _after_last(slot, field, prove=len(first.items) > 1)
            if slot.role == "before":  # a history may give its latest records, the oldest of them first
                yield Move("earlier", _from_record(slot, field, lambda _: 0), slot, guess=True)


def _after_last(slot: Slot, field: str, prove: bool = False) -> Move:
    """To prove that the argument means this, the first request starts a record early and has to bring the last."""
    return Move("last", _from_record(slot, field, lambda pages: -2 if prove and len(pages) == 1 else -1), slot, prove)


def _from_record(slot: Slot, field: str, index: Callable[[Pages], int]) -> Callable[[Pages], Ask | None]:
    def ask(pages: Pages) -> Ask | None:
        value = at(pages[-1].items[index(pages)], tuple(field.split("."))) if pages[-1].items else None
        return None if value is None else with_position(pages, slot, value)

    return ask


def _by_unknown_name(first: Page, paging: Paging) -> Iterator[Move]:
    for fact in first.facts:
        if not isinstance(fact.value, str) or names.ELSEWHERE.fullmatch(fact.name):
            continue
        if first.leads_here(fact):
            yield from _by_link(first, fact, paging, guess=True)
        elif TOKEN_LIKE.fullmatch(fact.value) and not first.is_link(fact):
            alike = [slot for slot in paging.having("other", "token", "cursor") if bare(slot.path[-1]) in fact.name]
            for slot in (alike or ([] if fact.in_header else paging.having("cursor")))[:1]:
                if at(first.ask.arguments, slot.path) is None:
                    yield _by_token(fact, slot, guess=True)
