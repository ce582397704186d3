from django.db import models

from flows.models.flows import SavedFlow


class FlowFile(models.Model):
    """What was last written to a flow's file. A file that differs from it was changed by hand."""

    flow = models.OneToOneField(SavedFlow, models.CASCADE, related_name="file")
    name = models.CharField(max_length=120)
    folded_name = models.CharField(max_length=120, unique=True, help_text="Some file systems ignore case.")
    digest = models.CharField(max_length=16, blank=True, help_text="Empty until the file is first written.")
    as_of = models.DateTimeField(null=True, help_text="The flow's last change that the file holds.")

    def __str__(self) -> str:
        return self.name
