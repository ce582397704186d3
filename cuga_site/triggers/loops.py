"""Tell a delivery that a triggered write has caused from one that merely came after it."""

import json
from datetime import timedelta

from agent.models import Write
from agent.runs.unattended import SCOPE
from agent.values import Json, leaves
from cuga_site.triggers.models import Event

ECHO_WITHIN = timedelta(minutes=2)
WRITES_LOOKED_AT = 50


def rounds_before(event: Event) -> int:
    """Across all the owner's triggers, since two can also set each other off."""
    lately = (event.created_at - ECHO_WITHIN, event.created_at)
    sent = Write.objects.filter(owner=event.trigger.owner_id, created_at__range=lately, scope__startswith=SCOPE)
    writes = sent.perhaps_made().defer("reads").order_by("-created_at")[:WRITES_LOOKED_AT]
    made_for = [(write, int(write.scope.rpartition(":")[2])) for write in writes]
    causes, payload = Event.objects.only("taken", "rounds").in_bulk({pk for _, pk in made_for}), _values(event.payload)
    echoed = (causes[pk] for write, pk in made_for if pk in causes and _echoes(event, payload, write, causes[pk]))
    return max((cause.rounds + 1 for cause in echoed), default=0)


def _echoes(event: Event, payload: set[str], write: Write, cause: Event) -> bool:
    """The payload repeats all that the write said, or the new run would get only what the write said or was told."""
    said, taken = _values(write.arguments), _values(event.taken)
    if said and said <= payload:
        return True
    # A reply's numbers can match by chance, so a write to its event's own record has to come back with that record.
    own_record = _values(cause.taken) & _values(json.loads(write.record or "{}"))
    return bool(taken) and own_record <= taken <= said | _values(write.reply)


def _values(value: Json) -> set[str]:
    return {str(leaf).strip() for _, leaf in leaves(value) if leaf not in (None, "")}
