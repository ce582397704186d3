import uuid

from django.conf import settings
from django.contrib.auth.models import Group
from django.core.validators import RegexValidator
from django.db import models
from django.utils import timezone

PERSONAL = "personal"
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.@:-]*$"
NAME = RegexValidator(rf"{NAME_PATTERN}(?!\n)", "Use letters, digits and . _ - : @, and start with a letter or digit.")


class Namespace(models.Model):
    """Each user has one named `personal`, and may make more for other agents. One without an owner is shared."""

    name = models.CharField(max_length=150, validators=[NAME])
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="namespaces",
        help_text="Leave it empty for a shared namespace.",
    )
    restricted = models.BooleanField(default=False, help_text="Share it with the chosen groups only.")
    groups = models.ManyToManyField(Group, blank=True, related_name="namespaces")
    description = models.CharField(max_length=500, blank=True)
    key = models.UUIDField(default=uuid.uuid4, editable=False, help_text="Its name in Evolve and mem0.")
    kept_in = models.JSONField(default=list, editable=False, help_text="The outside stores that hold part of it.")
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        ordering = ["name", "pk"]
        constraints = [
            models.UniqueConstraint(fields=["owner", "name"], name="one_namespace_per_name"),
            models.UniqueConstraint(
                fields=["name"],
                condition=models.Q(owner=None),
                name="one_shared_namespace_per_name",
                violation_error_message="A shared namespace of that name exists.",
            ),
            models.CheckConstraint(
                condition=~models.Q(owner=None, name=PERSONAL),
                name="personal_is_not_shared",
                violation_error_message=f"A shared namespace cannot be named {PERSONAL}.",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.name} ({self.owner or 'shared'})"

    @property
    def shared(self) -> bool:
        return self.owner_id is None

    def note_store(self, store: str) -> None:
        """Call before anything goes to an outside store, so that deleting the namespace reaches it."""
        if store not in (stores := self.stores_of(self.pk)):
            self.kept_in = [*stores, store]
            self.save(update_fields=["kept_in"])

    @classmethod
    def stores_of(cls, pk: int) -> list[str]:
        """From the database, since a worker may have added one after a row was read."""
        return cls.objects.filter(pk=pk).values_list("kept_in", flat=True).first() or []
