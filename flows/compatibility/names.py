"""A flow's name. After a rename its former names still lead to it, so no other flow may take them."""

import ast
from collections.abc import Collection
from copy import copy

from django.contrib.auth.models import Group, User
from django.db import transaction

from agent.errors import Conflict, Refused
from agent.models import Run
from agent.models.deletion import still_there
from agent.tools.registry import toolbox_for
from agent.tools.tool import Toolbox
from flows.models import FlowFile, FormerName, SavedFlow
from flows.programs.function import named_as
from flows.programs.naming import RESERVED
from flows.programs.syntax import free_names


def rename(flow: SavedFlow, name: str) -> None:
    """No version is added: each one's function takes the name, and stays what it was."""
    if name == flow.name:
        return
    toolbox = toolbox_for(flow.owner)
    with transaction.atomic():
        still_there(User.objects.select_for_update().filter(pk=flow.owner_id).values("pk"))
        flow.name = old = still_there(SavedFlow.objects.select_for_update().filter(pk=flow.pk)).name
        check_new_name(flow, name, toolbox)
        for version in flow.versions.only("flow", "code"):
            flow.versions.filter(pk=version.pk).update(code=named_as(version.code, name))
        flow.former_names.filter(name=name).delete()
        FormerName.objects.get_or_create(flow=flow, name=old)
        FlowFile.objects.filter(flow=flow, name__in=[f"{old}.json", f"{old}-{flow.pk}.json"]).delete()
        flow.name = name
        for changed in (flow, *SavedFlow.objects.filter(current__uses=flow)):  # their files name it too
            changed.save(update_fields=["name", "updated_at"] if changed is flow else ["updated_at"])
    flow.version.refresh_from_db(fields=["code"])


def give_up_name(flow: SavedFlow, name: str) -> None:
    """Free a former name. What still uses it no longer finds the flow."""
    with transaction.atomic():
        if not flow.former_names.filter(name=name).delete()[0]:
            raise Refused(f"That is no former name of {flow.name}.")
        callers = SavedFlow.objects.filter(current__uses=flow).values_list("current__code", flat=True)
        if any(name in free_names(ast.parse(code)) for code in callers):
            raise Conflict(f"Another flow still calls it {name}. That flow's code has to be edited first.")
        Run.objects.filter(flow=name, flow_version_id__in=flow.versions.values("pk")).update(flow=flow.name)


def under_name(flow: SavedFlow, name: str) -> SavedFlow:
    """The flow as code sees it that calls it by a former name. It is not for storing."""
    if name == flow.name:
        return flow
    seen, version = copy(flow), copy(flow.version)
    seen.name, seen.current, version.code = name, version, named_as(version.code, name)
    return seen


def check_name(owner: User, name: str, toolbox: Toolbox, flow: SavedFlow | None = None) -> None:
    if not (name.isascii() and name.isidentifier()) or len(name) > 80 or name in {*RESERVED, *toolbox.tools, "match"}:
        raise Refused("A flow's name is a Python name of up to 80 characters, which no tool or built-in has already.")
    check_name_is_free(owner, name, flow)


def check_name_is_free(owner: User, name: str, flow: SavedFlow | None = None) -> None:
    other = owner.flows.known_as([name]).exclude(pk=flow.pk if flow else 0).first()
    if other and other.name == name:
        raise Conflict(f"You already have a flow named {name}. Choose another name, or edit that flow.")
    if other:
        raise Conflict(f"{name} is a former name of your flow {other.name}. Give it up in that flow's settings first.")


def check_new_name(flow: SavedFlow, name: str, toolbox: Toolbox) -> None:
    check_name(flow.owner, name, toolbox, flow)
    others, groups = SavedFlow.objects.known_as([name]).exclude(pk=flow.pk), list(flow.groups.all())
    if others.visible_to(flow.owner).exists() or others.filter(owner__groups__in=groups).exists():
        raise Conflict(f"You or a teammate already use another flow by the name {name}. Choose another name.")
    check_shared_names(flow, groups, [name])
    for code, library in flow.versions.values_list("code", "library"):
        defined = {node.name for node in ast.parse(library).body if isinstance(node, ast.FunctionDef)}
        if name in free_names(ast.parse(f"{library}\n{code}")) | defined:
            raise Refused(f"The flow's code uses {name} for something else. Choose another name.")


def check_shared_names(flow: SavedFlow, groups: Collection[Group], names: Collection[str]) -> None:
    """A shared name is unique whatever the groups, so that it stays so when people change groups."""
    shared = SavedFlow.objects.filter(groups__isnull=False).exclude(pk=flow.pk)
    for name in names if groups else ():
        if shared.known_as([name]).exists():
            remedy = "Rename this one, and give up that name in its settings." if name in flow.names else ""
            raise Conflict(f"Someone else shares a flow named {name}. {remedy or 'Choose another name.'}")
