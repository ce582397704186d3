import json
from typing import Any

from django.db import models


class ExactJSONField(models.JSONField):
    """JSON kept as text, so not searchable by key. PostgreSQL's jsonb reorders keys, which changes what code does."""

    def get_internal_type(self) -> str:
        return "TextField"

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> str:
        return json.dumps(value)
