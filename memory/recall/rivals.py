"""Keep two guidelines that conflict out of one prompt."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from django.db.models import Q, QuerySet

from memory.backend_protocol import Hit
from memory.learning.duplicates import relation
from memory.models import Guideline, Namespace, Rivalry

FITS_BETTER = 0.2  # by this much, the other one was meant for another kind of task


def without_rivals(hits: Sequence[Hit]) -> list[Hit]:
    if len(hits) < 2:
        return list(hits)
    by_id = {hit.id: hit for hit in sorted(hits, key=lambda hit: hit.id)}
    rows = Rivalry.objects.filter(first__in=by_id, second__in=by_id).values_list("first", "second", "both_hold")
    both_hold = {(first, second): holds for first, second, holds in rows}
    unknown = (pair for pair in combinations(by_id, 2) if pair not in both_hold)
    new = [(a, b) for a, b in unknown if relation(by_id[a].content, by_id[b].content) in ("opposite", "rival")]
    Rivalry.note(new)
    beaten, displaced = set(), {}
    for pair in [*new, *(pair for pair, holds in both_hold.items() if not holds)]:
        winner, loser = _in_order(by_id[pair[0]], by_id[pair[1]])
        beaten.add(loser.id)
        displaced[winner.id] = loser.content
    return [replace(hit, in_place_of=displaced.get(hit.id, "")) for hit in hits if hit.id not in beaten]


def open_rivalries(own: QuerySet[Namespace], visible: QuerySet[Namespace]) -> QuerySet[Rivalry]:
    """Those that someone is asked about who may change the `own` namespaces."""
    active = Guideline.Status.ACTIVE
    rows = Rivalry.objects.filter(both_hold=False, first__status=active, second__status=active)
    rows = rows.filter(first__namespace__in=visible, second__namespace__in=visible)
    return rows.filter(Q(first__namespace__in=own) | Q(second__namespace__in=own))


def _in_order(one: Hit, other: Hit) -> list[Hit]:
    """A pinned one wins, then a person's, then the one that clearly fits the task better, then the newer."""
    best = max(one.score, other.score)

    def strength(hit: Hit) -> tuple[object, ...]:
        return hit.pinned, not hit.learned, hit.for_any_task or hit.score > best - FITS_BETTER, hit.worded_at

    return sorted((one, other), key=strength, reverse=True)
