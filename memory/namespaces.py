"""Who may read and change which namespace."""

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet

from agent.errors import Refused
from agent.values import shorten, storable
from memory.models import Namespace
from memory.models.namespaces import PERSONAL


class NoSuchNamespace(Refused):
    def __init__(self, name: str) -> None:
        super().__init__(f"You have no namespace named {shorten(storable(name), 80)!r}.")


def is_operator(user: User) -> bool:
    return user.has_perm("memory.change_guideline")


def may_change(user: User, namespace: Namespace) -> bool:
    return is_operator(user) if namespace.shared else namespace.owner_id == user.pk


def check_may_change(user: User, namespace: Namespace) -> Namespace:
    if not may_change(user, namespace):
        raise Refused("Only an operator, who has the permission to change guidelines, can change a shared namespace.")
    return namespace


def personal(user: User) -> Namespace:
    return Namespace.objects.get_or_create(owner=user, name=PERSONAL)[0]


def visible_to(user: User) -> QuerySet[Namespace]:
    return Namespace.objects.filter(Q(owner=user) | (Q(owner=None) if user.is_superuser else _shared_with(user)))


def recalled_for(user: User) -> list[Namespace]:
    """Those that the user's tasks draw on."""
    found = Namespace.objects.filter(Q(owner=user.pk, name=PERSONAL) | Q(owner=None)).order_by()
    if any(namespace.shared and namespace.restricted for namespace in found):  # rare, and the query is slow to build
        found = found.filter(Q(owner=user) | _shared_with(user))
    return list(found)


def named(user: User, name: str, create: bool = False) -> Namespace:
    """The user's own namespace of that name, or else the shared one."""
    if name in ("", PERSONAL):
        return personal(user)
    if found := sorted(visible_to(user).filter(name=storable(name)), key=lambda namespace: namespace.shared):
        return found[0]
    if not create:
        raise NoSuchNamespace(name)
    return Namespace.objects.get_or_create(owner=user, name=checked_name(name))[0]


def shared(name: str) -> Namespace:
    if name == PERSONAL:
        raise Refused(f"A shared namespace cannot be named {PERSONAL}.")
    return Namespace.objects.get_or_create(owner=None, name=checked_name(name))[0]


def checked_name(name: str) -> str:
    try:
        return Namespace._meta.get_field("name").clean(name, None)
    except ValidationError as error:
        raise Refused(f"{shorten(name, 80)!r} cannot be a namespace's name. {error.messages[0]}") from None


def _shared_with(user: User) -> Q:
    of_groups = Namespace.groups.through.objects.filter(group__user=user).values("namespace")
    return Q(owner=None) & (Q(restricted=False) | Q(pk__in=of_groups))
