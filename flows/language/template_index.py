"""Finding the few items that a task could concern by their words, without looking at the others."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable
from collections.abc import Set as AbstractSet
from itertools import islice
from typing import Generic, TypeVar

from flows.language.grammar import FUNCTION_WORDS
from flows.language.templates import Template

Item = TypeVar("Item", bound=Hashable)

MAX_LOOKED_AT = 150  # items scored in one search, however many there are


class Shelf(Generic[Item]):
    """Items, each with templates and other words. Dictionaries stand for sets here, since they keep their order."""

    def __init__(self) -> None:
        self.stems: dict[Item, frozenset[str]] = {}
        self._with: dict[str, dict[Item, None]] = {}
        self._filed: dict[str, dict[Item, list[frozenset[str]]]] = defaultdict(dict)

    def add(self, item: Item, templates: Iterable[Template], stems: frozenset[str]) -> None:
        """`stems` are all the words by which the item may be found, those of its templates among them."""
        self.stems[item] = stems
        for template in templates:
            rarest = min(sorted(template.subject), key=lambda stem: len(self._with.get(stem, ())), default="")
            self._filed[rarest].setdefault(item, []).append(template.subject)
        for stem in stems:
            self._with.setdefault(stem, {})[item] = None

    def remove(self, item: Item) -> None:
        for stem in [*self.stems.pop(item), ""]:
            self._filed.get(stem, {}).pop(item, None)
            self._with.get(stem, {}).pop(item, None)

    def within(self, stems: AbstractSet[str]) -> list[Item]:
        """The items with a template whose subject is all among these."""
        filed = (pair for stem in ("", *stems) for pair in self._filed.get(stem, {}).items())
        return [item for item, templates in filed if any(own <= stems for own in templates)]

    def near(self, stems: AbstractSet[str]) -> list[tuple[float, Item]]:
        """Items, each with the weight of the words that it shares. Rare words weigh most."""
        holders = sorted(((self._with[s], s) for s in sorted(stems) if self._with.get(s)), key=lambda one: len(one[0]))
        weights = {
            s: math.log(1 + len(self.stems) / len(own)) / (4 if s in FUNCTION_WORDS else 1) for own, s in holders
        }
        found = dict.fromkeys(self.stems if len(self.stems) <= MAX_LOOKED_AT else ())
        rarest = [own for own, _ in holders[:4]]
        for least in range(len(rarest), 0, -1):  # those with the most of the rarest words first
            sharing = (item for own in rarest[:2] for item in own if sum(item in other for other in rarest) >= least)
            found |= dict.fromkeys(islice(sharing, max(MAX_LOOKED_AT - len(found), 0)))
        return [(sum(weights[stem] for stem in self.stems[item] & weights.keys()), item) for item in found]

    def beginning(self, prefix: str) -> list[str]:
        return sorted(stem for stem in self._with if stem.startswith(prefix))[:MAX_LOOKED_AT]
