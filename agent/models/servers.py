from django.contrib.auth.models import Group, User
from django.db import models
from django.utils import timezone

from agent.models.fields import ExactJSONField


class ToolServer(models.Model):
    """A server added in the admin, or the admin's rules for one that mcp_servers.yaml defines."""

    name = models.CharField(max_length=100, unique=True, help_text="Starts the name of each of its tools.")
    definition = models.TextField(blank=True)
    enabled = models.BooleanField(default=True)
    # Its own field, so that deleting a server's last group does not open the server to everyone.
    restricted = models.BooleanField(default=False, help_text="Only superusers and the groups below may use it.")
    read_groups = models.ManyToManyField(Group, blank=True, related_name="+", verbose_name="read-only groups")
    write_groups = models.ManyToManyField(Group, blank=True, related_name="+", verbose_name="read-write groups")
    marks = models.JSONField(default=dict, blank=True, editable=False)  # tool name → whether it writes
    declared = models.JSONField(default=dict, blank=True, editable=False)  # tool name → {paging, fails_when}

    def __str__(self) -> str:
        return self.name

    @property
    def holds_back(self) -> bool:
        """Whether a server of this name would be more open without these rules."""
        return self.restricted or not self.enabled or any(self.marks.values())

    @classmethod
    def rights_of(cls, user: User) -> dict[str, bool]:
        """The servers that the user's groups may use, and whether they may write there."""
        reads = cls.objects.filter(read_groups__user=user).values_list("name", models.Value(0))
        writes = cls.objects.filter(write_groups__user=user).values_list("name", models.Value(1))
        return {name: bool(level) for name, level in sorted(reads.union(writes))}


class Connection(models.Model):
    """A user's own credential for a server whose `auth` has `per_user`. Connecting again makes a new row."""

    user = models.ForeignKey(User, models.CASCADE, related_name="connections", db_index=False)
    server = models.CharField(max_length=100)
    audience = models.CharField(max_length=16, help_text="A digest of the addresses that it was given for.")
    encrypted = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["user", "server"], name="one_connection_per_server")]

    def __str__(self) -> str:
        return f"{self.user} at {self.server}"


class LearnedShape(models.Model):
    """The shape of a tool's real replies, where its description gives none."""

    server = models.CharField(max_length=100)
    tool = models.TextField()
    schema = ExactJSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["server", "tool"], name="one_shape_per_tool")]

    def __str__(self) -> str:
        return self.tool


class CallTurn(models.Model):
    """When a server with a limit on calls a second may next be called."""

    server = models.CharField(max_length=100, primary_key=True)
    next_at = models.FloatField(default=0)  # seconds since the epoch

    def __str__(self) -> str:
        return self.server
