from django.db import models

from agent.encryption import decrypt


class ModelConnection(models.Model):
    """The model that an admin has connected. There is one at most, and the environment's wins over it."""

    address = models.TextField()
    encrypted_key = models.TextField(editable=False)
    name = models.CharField(max_length=200)

    class Meta:
        verbose_name = verbose_name_plural = "model"
        default_permissions = ()

    def __str__(self) -> str:
        return self.name

    @property
    def key(self) -> str | None:
        """None if the home's secret key has changed since."""
        return decrypt(self.encrypted_key)
