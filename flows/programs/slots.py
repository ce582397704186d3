"""The parameters of a function that is being found, and the choices that its examples leave open."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise, product
from typing import TypeVar

from agent.values import Json
from flows.programs.conversions import VALUE, Conversion, Span, Words, same

MAX_ALIGNMENTS = 2000
Option = TypeVar("Option")


@dataclass(frozen=True)
class Slot:
    """A future parameter."""

    kind: str
    arguments: tuple[Json, ...]  # one for each example
    spans: tuple[tuple[Span, ...], ...] = field(compare=False)  # where each could stand; nowhere for a default
    default: Json = None
    twin: int = 0  # tells apart slots that have words of their own, and the same value in every example

    @property
    def spelled(self) -> list[str]:
        return [str(argument).casefold() for argument in self.arguments]


Source = tuple[Conversion, Slot]


@dataclass
class Slots:
    tasks: Sequence[Words]
    path: Sequence[int] = ()  # the option to take at each fork; beyond it, the first
    slots: list[Slot] = field(default_factory=list)
    names: dict[str, list[str]] = field(default_factory=dict)  # placeholder → what the code calls it where it is whole
    forks: dict[Hashable, int] = field(default_factory=dict)  # those that were met, with their number of options

    def pick(self, fork: Hashable, options: Sequence[Option]) -> Option:
        """One of several readings that fit all examples. Another pass, on another path, takes each of the others."""
        if len(options) == 1:
            return options[0]
        self.forks.setdefault((fork, len(options)), len(options))
        index = list(self.forks).index((fork, len(options)))
        return options[self.path[index] if index < len(self.path) else 0]

    def placeholder(self, slot: Slot) -> str:
        """The name that stands for a slot in code until parameters are named."""
        if slot not in self.slots:
            self.slots.append(slot)
        return f"_slot_{self.slots.index(slot)}_"

    def code(self, source: Source, name: str | None = None) -> str:
        if name is not None:
            self.names.setdefault(self.placeholder(source[1]), []).append(name)
        return source[0].code.replace(VALUE, self.placeholder(source[1]))

    def own(self, values: Sequence[Json], conversions: Sequence[Conversion], name: str) -> list[Source]:
        """Free words come before a slot that exists.

        What the code calls by another `name`, and the task says again, is another thing that happens to be equal.
        """
        known = self.known(values, conversions)
        namesakes = [each for each in known if name in self.names.get(self.placeholder(each[1]), [name])]
        return self.new(values, conversions, twin=not known or bool(name and not namesakes)) or namesakes or known

    def known(self, values: Sequence[Json], conversions: Sequence[Conversion]) -> list[Source]:
        """The slots that exist and that a conversion turns into the values."""
        return [
            (conversion, slot)
            for conversion in conversions
            for slot in self.slots
            if slot.kind == conversion.kind
            if all(map(same, map(Words.convert, self.tasks, [conversion] * len(values), slot.arguments), values))
        ]

    def new(self, values: Sequence[Json], conversions: Sequence[Conversion], twin: bool = False) -> list[Source]:
        """Slots that words which are still free would make. Only as a `twin` may one equal a slot that exists."""
        found = []
        for conversion in conversions:
            sources = [words.sources(conversion, value) for words, value in zip(self.tasks, values, strict=True)]
            if all(sources):
                slot = slot_of(conversion.kind, sources, values)
                equals = sum(each.spelled == slot.spelled for each in self.slots)
                if (twin or not equals) and self.has_room(slot):
                    found.append((conversion, replace(slot, twin=equals)))
        return found

    def has_room(self, slot: Slot) -> bool:
        """Whether every slot can have words of its own in every task."""
        for places in zip(*(each.spans for each in [*self.slots, slot]), strict=True):
            alignments = islice(product(*filter(None, places)), MAX_ALIGNMENTS)
            if not any(_disjoint(alignment) for alignment in alignments):
                return False
        return True

    def says(self, text: str) -> bool:
        """Whether every task holds a text in words that belong to no slot."""
        return all(
            any(not any(overlap(span, own) for slot in self.slots for own in slot.spans[index]) for span, _ in found)
            for index, found in enumerate(words.find(text) for words in self.tasks)
        )


def slot_of(kind: str, sources: list[list[tuple[Span, Json]]], values: Sequence[Json], default: Json = None) -> Slot:
    arguments = [found[0][1] if found else value for found, value in zip(sources, values, strict=True)]
    return Slot(kind, tuple(arguments), tuple(tuple(span for span, _ in found) for found in sources), default)


def overlap(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def _disjoint(spans: Sequence[Span]) -> bool:
    return all(left[1] <= right[0] for left, right in pairwise(sorted(spans)))
