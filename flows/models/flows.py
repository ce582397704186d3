"""A saved flow, its unchanging versions, and the examples that they were verified on."""

from collections.abc import Collection
from typing import Any

from django.conf import settings
from django.contrib.auth.models import Group, User
from django.db import models
from django.utils import timezone

from agent.clock import Moment
from agent.models.fields import ExactJSONField
from agent.values import shorten
from flows.language.parameters import Example, Parameter


class SavedFlowQuerySet(models.QuerySet["SavedFlow"]):
    def visible_to(self, user: User) -> "SavedFlowQuerySet":
        shared = SavedFlow.groups.through.objects.filter(group__user=user).values("savedflow_id")
        return self.filter(models.Q(owner=user) | models.Q(pk__in=shared))

    def known_as(self, names: Collection[str]) -> "SavedFlowQuerySet":
        """Those that have one of the names, or had it before a rename."""
        formerly = FormerName.objects.filter(name__in=names).values("flow")
        return self.filter(models.Q(name__in=names) | models.Q(pk__in=formerly))

    def all_names(self) -> set[str]:
        return {name for both in self.values_list("name", "former_names__name") for name in both if name}

    def named(self, user: User, name: str) -> "SavedFlow | None":
        """The flow that a user means by a name: their own before a shared one."""
        flows = self.visible_to(user).known_as([name]).select_related("current")
        return min(flows, key=lambda flow: flow.owner_id != user.pk, default=None)


class SavedFlow(models.Model):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="flows")
    name = models.CharField(max_length=80, db_index=True)
    description = models.TextField(blank=True)
    enabled = models.BooleanField(default=True)
    groups = models.ManyToManyField(Group, blank=True, related_name="flows", verbose_name="shared with")
    current = models.OneToOneField("FlowVersion", models.SET_NULL, null=True, blank=True, related_name="+")
    drift = models.TextField(blank=True, help_text="Why the current version is set aside until it is repaired.")

    first_planning_seconds = models.FloatField(null=True, blank=True)
    first_execution_seconds = models.FloatField(null=True, blank=True)
    first_tokens = models.PositiveIntegerField(null=True, blank=True)
    replays = models.PositiveBigIntegerField(default=0)
    replay_seconds = models.FloatField(default=0, help_text="The sum over all replays that succeeded.")
    failures = models.PositiveBigIntegerField(default=0)

    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(auto_now=True)

    objects = SavedFlowQuerySet.as_manager()

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["owner", "name"], name="one_flow_per_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def version(self) -> "FlowVersion":
        """The version in use. `current` is empty only inside the transaction that creates the flow."""
        assert self.current is not None
        return self.current

    @property
    def names(self) -> list[str]:
        """Its name, and then its former ones."""
        return [self.name, *self.former_names.values_list("name", flat=True)]

    @property
    def status(self) -> str:
        return "disabled" if not self.enabled else "set aside" if self.drift else "in use"

    @property
    def first_seconds(self) -> float | None:
        if self.first_planning_seconds is None or self.first_execution_seconds is None:
            return None
        return self.first_planning_seconds + self.first_execution_seconds


class FormerName(models.Model):
    """A name that a flow had before a rename, and that still leads to it."""

    flow = models.ForeignKey(SavedFlow, models.CASCADE, related_name="former_names", db_index=False)
    name = models.CharField(max_length=80, db_index=True)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["flow", "name"], name="each_former_name_once")]

    def __str__(self) -> str:
        return self.name


class FlowVersion(models.Model):
    class Origin(models.TextChoices):
        COMPARED = "compared", "Found by comparing programs"
        WRITTEN = "written", "Written by the model"
        GIVEN = "given", "Given as code"
        REPAIRED = "repaired", "Repaired after drift"

    flow = models.ForeignKey(SavedFlow, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    origin = models.CharField(max_length=10, choices=Origin)
    code = models.TextField()
    parameters = ExactJSONField(default=list, help_text="The signature, with notes on each parameter.")
    patterns = ExactJSONField(default=list, help_text='Such as "get top {n} accounts by revenue".')
    taught = ExactJSONField(default=list, help_text="[{task, arguments, today}], one for each example.")
    known_values = ExactJSONField(default=dict, help_text="For each parameter, {values, closed} from its tools.")
    plan = ExactJSONField(default=list)
    tools = ExactJSONField(default=dict, help_text="What the code relies on in each tool that it calls.")
    uses = models.ManyToManyField(SavedFlow, blank=True, related_name="used_by", help_text="Directly or not.")
    library = models.TextField(blank=True, help_text="The code of the flows that it uses, as it was verified.")
    fingerprint = models.CharField(max_length=16, db_index=True, help_text="Of the code without its names.")
    writes = models.BooleanField(default=False)
    checks = ExactJSONField(default=list, help_text="The checks that this version passed.")
    constants = ExactJSONField(default=list, help_text="Ids and dates that are meant to stay in the code.")
    sources = ExactJSONField(default=list, help_text="[{code, source}]: where each literal comes from.")
    untried = ExactJSONField(default=list, help_text="[{key, text, shown}]: the parts that no example reached.")
    model = models.CharField(max_length=200, blank=True, help_text="If it asks one, the model it was verified with.")
    examined = models.BooleanField(default=False, help_text="Whether it was searched for coincidences.")
    fault = models.TextField(blank=True, help_text="The coincidence that keeps it from being used.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["flow", "number"], name="one_version_per_number")]

    def __str__(self) -> str:
        return f"version {self.number}"

    def has_code_of(self, other: "FlowVersion") -> bool:
        """Whether the two differ only in what they are called and asked for by, so that an approval holds for both."""
        own, its = ([each.fingerprint, each.library, each.signature] for each in (self, other))
        return own == its

    def known_to(self, user_id: int | None) -> dict[str, Any]:
        """What the tools returned is the owner's data. Others get only the choices that the tools declare."""
        declared = {name: known for name, known in self.known_values.items() if known.get("closed")}
        return self.known_values if declared == self.known_values or user_id == self.flow.owner_id else declared

    @property
    def signature(self) -> list[Parameter]:
        return [Parameter.load(stored) for stored in self.parameters]

    @property
    def examples(self) -> list[Example]:
        return [Example.load(stored) for stored in self.taught]


class FlowExample(models.Model):
    """The evidence for a flow. It is its owner's data: neither sharing nor exporting includes the recording."""

    flow = models.ForeignKey(SavedFlow, models.CASCADE, related_name="examples")
    versions = models.ManyToManyField(FlowVersion, related_name="evidence", help_text="Those verified on it.")
    task = models.TextField()
    program = models.TextField(blank=True, help_text="The agent's successful path; empty for a given example.")
    recording = ExactJSONField(null=True, blank=True, help_text="{calls, result}")
    instant = models.DateTimeField()
    time_zone = models.CharField(max_length=64)
    seed = models.IntegerField()

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return shorten(self.task, 80)

    @property
    def moment(self) -> Moment:
        return Moment(self.instant, self.time_zone, self.seed)


class Allowance(models.Model):
    """A user's "Always allow" for the writes of a version, and of each other version that has its code."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="allowances")
    version = models.ForeignKey(FlowVersion, models.CASCADE, related_name="allowances")
    tried = ExactJSONField(default=list, help_text="The keys of the untried parts in which the user allowed a write.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "version"], name="one_allowance_per_version")]

    def __str__(self) -> str:
        return f"{self.user} allows {self.version.flow} {self.version}"


def allowance_for(user: User, version: FlowVersion) -> Allowance | None:
    alike = user.allowances.filter(version__flow=version.flow_id, version__fingerprint=version.fingerprint)
    return next((each for each in alike.select_related("version") if each.version.has_code_of(version)), None)
