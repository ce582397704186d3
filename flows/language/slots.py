"""A slot: how a parameter's value is read from a task, as learned from the examples."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

from agent.values import Json, leaves
from flows.language.parameters import Parameter
from flows.language.values.numbers import CURRENCIES, plain
from flows.language.values.plausibility import Doubt, Setting, Shape, doubt_about, forms, shape_of
from flows.language.values.readers import CASES, Option, options, readers_for
from flows.language.values.readings import items, minutes_in, unquoted
from flows.language.words import fold

YEARS = range(1900, 2101)


@dataclass(frozen=True)
class Sample:
    """The words that stood for an argument in one example."""

    text: str
    value: Json
    today: date
    following: str  # the next word


@dataclass(frozen=True)
class Filling:
    text: str
    value: Json
    doubt: Doubt | None = None
    novel: tuple[str, ...] = ()  # the free words in it, for which only their meaning can still speak
    words: range = range(0)  # where it stands in its task

    def at(self, first: int, last: int) -> "Filling":
        return replace(self, words=range(first, last + 1))


@dataclass(frozen=True)
class Slot:
    parameter: Parameter
    samples: tuple[Sample, ...]
    readers: tuple[str, ...]  # those that explain the samples
    rivals: bool  # whether each of them explains all samples, so that the samples cannot tell them apart
    senses: Mapping[str, frozenset[str]]  # for each kind of ambiguity, what the samples leave possible
    shape: Shape
    taught: Mapping[str, str]  # by their folded text
    known: Mapping[str, Json]
    closed: bool

    @property
    def textual(self) -> bool:
        return self.parameter.type == "list[str]" or any(reader in CASES for reader in self.readers)

    @property
    def counts(self) -> bool:
        return self.parameter.type in ("int", "float") or (
            self.shape.formal and bool(self.shape.forms & {"9", "words"})
        )

    @property
    def unit(self) -> int:
        """In minutes, where its numbers were days, hours or the like."""
        units = {minutes_in(sample.following) for sample in self.samples}
        return units.pop() if self.counts and len(units) == 1 else 0

    def has_held(self, text: str) -> bool:
        return fold(text) in self.taught or fold(text) in self.known

    def read(self, text: str, today: date, setting: Setting, quoted: bool = False, unit: str = "") -> Filling | None:
        """Nothing if the text cannot be a value of this type at all. `unit` is the word that follows it."""
        text = text[1:] if self.counts and re.fullmatch(r"#\d+", text) and not quoted else text
        if self.unit and minutes_in(unit) not in (0, self.unit):
            amounts = options("number", text, replace(self.parameter, type="float"), today)
            converted = amounts and self.read(str(plain(amounts[0][0] * minutes_in(unit) / self.unit)), today, setting)
            return replace(converted, text=text) if converted else None
        found = [(reader, values) for reader in self.readers if (values := self._options(reader, text, today))]
        if not found:
            return None
        reader, value = found[0][0], found[0][1][0][0]
        if reader in CASES:
            filling = self._text(text, value, setting, quoted)
        elif self.parameter.type == "list[str]":
            filling = self._list(text, setting, quoted)
        else:
            filling = Filling(text, value, self._odd_value(text, value))
        rivals = [other for _, values in (found if self.rivals else found[:1]) for other, _ in values]
        if not filling.doubt and any(other != value for other in rivals):
            return replace(filling, doubt=Doubt("can be read in more than one way"))
        return filling

    def _options(self, reader: str, text: str, today: date) -> list[Option]:
        found = options(reader, text, self.parameter, today)
        return [option for option in found if self._possible(option[1])] or found

    def _possible(self, senses: str) -> bool:
        ambiguity, _, meanings = senses.partition(": ")
        return ambiguity not in self.senses or not self.senses[ambiguity].isdisjoint(meanings.split())

    def _text(self, text: str, value: str, setting: Setting, quoted: bool) -> Filling:
        folded = fold(text)
        if self.closed and (folded in self.known or folded not in self.taught or self.parameter.choices):
            doubt = None if folded in self.known else Doubt("is not one of the allowed values", grave=True)
            return Filling(text, self.known.get(folded, value), doubt)
        if quoted or any(sample.text == text for sample in self.samples):
            return Filling(text, value)
        doubt = doubt_about(text, self.shape, setting)
        if folded in self.taught or (
            folded in self.known and not (doubt and doubt.grave and self.known[folded] != text)
        ):
            respell = text.islower() and self.readers[:1] == ("text",)
            return Filling(text, {**self.known, **self.taught}[folded] if respell else value)
        return Filling(text, value, doubt, () if forms(text) & self.shape.forms else (text,))

    def _list(self, text: str, setting: Setting, quoted: bool) -> Filling:
        texts = [(text, True)] if quoted else [(unquoted(item), unquoted(item) != item) for item in items(text)]
        fillings = [self._text(item, item, setting, in_quotes) for item, in_quotes in texts]
        doubt = max((each.doubt for each in fillings if each.doubt), key=lambda doubt: doubt.grave, default=None)
        return Filling(text, [each.value for each in fillings], doubt, sum((each.novel for each in fillings), ()))

    def _odd_value(self, text: str, value: Json) -> Doubt | None:
        taught = [sample.value for sample in self.samples]
        each = (fold(str(plain(item) if isinstance(item, float) else item)) for _, item in leaves(value))
        if self.closed and value not in taught and not all(item in self.known for item in each):
            return Doubt("is not one of the allowed values", grave=True)
        if self.parameter.type not in ("int", "float") or fold(text) in self.taught:
            return None
        if value < 0 and all(known >= 0 for known in taught):
            return Doubt("is negative, unlike the taught values", grave=True)
        if text.startswith("+") and not any(known.startswith("+") for known in self.taught):
            return Doubt("may mean a change by that much")
        if value not in YEARS and len(set(taught)) > 1 and all(known in YEARS for known in taught):
            return Doubt("is not a year, unlike the taught values")
        symbols, seen = set(text) & set(CURRENCIES), set("".join(self.taught)) & set(CURRENCIES)
        large = any(abs(known) >= 100 for known in taught)
        if symbols and not symbols <= (seen or ({"$"} if large or self.parameter.type == "float" else set())):
            return Doubt("is an amount in a currency that was not taught", grave=bool(seen))
        if "number" in self.readers and re.search(r"\d[mb]$", text, re.I) and not symbols:
            return None if any(abs(known) >= 1000 for known in taught) else Doubt("may end in a unit")
        return None


def learn_slot(parameter: Parameter, samples: Sequence[Sample], known: Mapping[str, Json] | None = None) -> Slot:
    """`known` is {values, closed}: what the parameter's tools accept or have returned."""
    explaining = [_explanations(parameter, sample) for sample in samples]
    candidates = readers_for(parameter)
    readers = [reader for reader in candidates if samples and all(reader in found for found in explaining)]
    rivals = bool(readers)
    readers = readers or [reader for reader in candidates if any(reader in found for found in explaining)]
    readers = readers or ["text" if parameter.type == "str" else candidates[0]]
    cases = [reader for reader in readers if reader in CASES]
    readers = [reader for reader in readers if reader not in cases[1:]]
    senses: dict[str, frozenset[str]] = {}
    for found in explaining:
        for ambiguity, _, meanings in (sense.partition(": ") for sense in found.values() if sense):
            senses[ambiguity] = senses.get(ambiguity, frozenset(meanings.split())) & frozenset(meanings.split())
    texts = [sample.text for sample in samples]
    if parameter.type == "list[str]":
        texts = [unquoted(item) for text in texts for item in items(text)]
    values = parameter.choices or (known or {}).get("values", ())
    return Slot(
        parameter,
        tuple(samples),
        tuple(readers),
        rivals,
        senses,
        shape_of(texts),
        taught={fold(text): text for text in texts},
        known={fold(str(value)): value if parameter.choices else str(value) for value in values},
        closed=bool(parameter.choices or (values and (known or {}).get("closed"))),
    )


def _explanations(parameter: Parameter, sample: Sample) -> dict[str, str]:
    """The readers that give a sample's value, each with the senses in which it does."""
    return {
        reader: senses
        for reader in readers_for(parameter)
        for value, senses in options(reader, sample.text, parameter, sample.today)
        if value == sample.value
    }
