"""The flows that call a flow, and what becomes of them when their owners lose it."""

from collections.abc import Iterable

from django.contrib.auth.models import User
from django.db.models import QuerySet

from flows.models import SavedFlow


def callers_of(flow: SavedFlow) -> QuerySet[SavedFlow]:
    return SavedFlow.objects.filter(current__uses=flow).select_related("owner").order_by("owner__username", "name")


def described(callers: Iterable[SavedFlow], reader_id: int) -> list[str]:
    """The name of another user's flow tells what they work on."""
    said = (each.name if each.owner_id == reader_id else f"a flow of {each.owner}" for each in callers)
    return list(dict.fromkeys(said))


def settle_callers(flow: SavedFlow, deleted: bool = False) -> list[SavedFlow]:
    """Set aside the callers whose owners may no longer use the flow, and return them. The others go back to use."""
    readers = (
        set() if deleted else {flow.owner_id, *User.objects.filter(groups__flows=flow).values_list("pk", flat=True)}
    )
    unshared, cut_off = [f"It calls {name}, which is no longer shared with its owner." for name in flow.names], []
    for caller in callers_of(flow):
        if caller.owner_id in readers:
            drift = "" if caller.drift in unshared else caller.drift
        else:
            drift = f"It calls {flow.name}, which has been deleted." if deleted else caller.drift or unshared[0]
            cut_off += [caller] * (caller.drift not in unshared)
        if drift != caller.drift:
            caller.drift = drift
            caller.save(update_fields=["drift", "updated_at"])
    return cut_off


def who_is_affected(cut_off: Iterable[SavedFlow], reader_id: int) -> str:
    names = described(cut_off, reader_id)
    return f"Set aside, for calling it: {', '.join(names)}." if names else ""
