"""Finding the few templates that a task could concern, without looking at the others."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from collections.abc import Set as AbstractSet
from heapq import nlargest
from itertools import islice
from typing import Generic, TypeVar

from flows.language.lexicon import FUNCTION_WORDS, synonyms
from flows.language.templates import Template

Item = TypeVar("Item", bound=Hashable)

MAX_LOOKED_AT = 150  # templates scored in one search, however many there are
MAX_TASK_WORDS = 60


class Shelf(Generic[Item]):
    """Items, each with templates. Dictionaries stand for sets here, since they keep their order."""

    def __init__(self) -> None:
        self.stems: dict[Item, list[frozenset[str]]] = {}
        self._with: dict[str, dict[Item, None]] = {}
        self._filed: dict[str, dict[tuple[Item, frozenset[str]], None]] = defaultdict(dict)

    def add(self, item: Item, templates: Iterable[Template]) -> None:
        self.stems[item] = list(dict.fromkeys(template.stems for template in templates))
        for stems in self.stems[item]:
            rarest = min(sorted(stems), key=lambda stem: len(self._with.get(stem, ())), default="")
            self._filed[rarest][item, stems] = None
            for stem in stems:
                self._with.setdefault(stem, {})[item] = None

    def remove(self, item: Item) -> None:
        for stems in self.stems.pop(item):
            for stem in [*stems, ""]:
                self._filed.get(stem, {}).pop((item, stems), None)
                self._with.get(stem, {}).pop(item, None)

    def within(self, stems: AbstractSet[str]) -> list[Item]:
        """The items with a template whose fixed words are all among these."""
        return [item for stem in ("", *stems) for item, own in self._filed.get(stem, ()) if own <= stems]

    def near(self, stems: Sequence[str], limit: int) -> list[tuple[float, Item]]:
        """The items with the greatest share of a template's words among these or their synonyms, rare words first."""
        stems = list(dict.fromkeys(stems))[:MAX_TASK_WORDS]
        alike = {synonym for stem in stems for synonym in synonyms(stem)}
        weights: dict[str, float] = {}

        def share(own: frozenset[str]) -> float:
            for stem in own - weights.keys():
                rarity = math.log(2 + len(self.stems) / len(self._with[stem]))
                weights[stem] = rarity / 4 if stem in FUNCTION_WORDS else rarity
            shared = sum(weights[stem] for stem in own & alike)
            return shared / (sum(weights[stem] for stem in own) + 1)

        scored = ((max(map(share, self.stems[item]), default=0), item) for item in self._sharing(stems, alike))
        return nlargest(limit, scored, key=lambda found: found[0])

    def completing(self, stems: Sequence[str], prefix: str) -> list[Item]:
        """The items that have a word that starts with the prefix, or the rarest of these words."""
        begun = sorted(stem for stem in self._with if stem.startswith(prefix)) if prefix else []
        return self._sharing([*stems, *begun[:MAX_TASK_WORDS]], set())

    def _sharing(self, stems: Sequence[str], alike: AbstractSet[str]) -> list[Item]:
        if len(self.stems) <= MAX_LOOKED_AT:
            return list(self.stems)
        own = sorted((self._with[stem] for stem in stems if self._with.get(stem)), key=len)
        # Those with two of the rarest words come before those with one.
        pairs = (item for at, one in enumerate(own[:3]) for two in own[at + 1 : 4] for item in one if item in two)
        others = sorted((self._with[stem] for stem in sorted(alike) if stem in self._with), key=len)
        found = dict.fromkeys(islice(pairs, MAX_LOOKED_AT))
        singles = (item for items in (*own[:1], *others, *own[1:]) for item in items)
        return list(found | dict.fromkeys(islice(singles, MAX_LOOKED_AT - len(found))))
