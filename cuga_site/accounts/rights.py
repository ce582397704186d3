"""Nobody grants what they do not hold, or takes over an account that holds more than theirs.

A group counts as held by its members only, since it may also open tool servers and shared flows.
"""

from django.contrib.auth.models import Group, Permission, User
from django.db.models import Q, QuerySet


def held_permissions(user: User) -> QuerySet[Permission]:
    """Also of a user who is deactivated, since that can be undone."""
    held = Permission.objects.filter(Q(user=user) | Q(group__user=user)).values("pk")
    return Permission.objects.all() if user.is_superuser else Permission.objects.filter(pk__in=held)


def held_groups(user: User) -> QuerySet[Group]:
    return Group.objects.all() if user.is_superuser else user.groups.all()


def may_manage(manager: User, user: User) -> bool:
    if manager.is_superuser or user.is_superuser:
        return manager.is_superuser
    more_groups = user.groups.exclude(pk__in=held_groups(manager))
    return not (more_groups.exists() or held_permissions(user).exclude(pk__in=held_permissions(manager)).exists())
