from django.conf import settings
from django.db import models

from agent.models.fields import ExactJSONField
from flows.models.flows import SavedFlow


class ChartChoice(models.Model):
    """How one user likes to see a flow's results."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    flow = models.ForeignKey(SavedFlow, models.CASCADE, related_name="chart_choices", db_index=False)
    charts = ExactJSONField(default=dict, help_text="{kind, label, number}, by the title of the result's part.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["flow", "user"], name="one_chart_choice_per_user")]

    def __str__(self) -> str:
        return f"{self.user}'s charts of {self.flow}"
