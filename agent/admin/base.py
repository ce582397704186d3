from typing import Any

from django.contrib import admin
from django.db.models import Model, QuerySet
from django.http import HttpRequest

from agent.models import Write
from agent.models.deletion import delete_row, delete_rows


class BaseAdmin(admin.ModelAdmin):
    """Its rows can be deleted while workers add to them."""

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Nobody deletes a write by itself, but writes go with their run."""
        listed, counts, lacking, protected = super().get_deleted_objects(objs, request)
        return listed, counts, lacking - {str(Write._meta.verbose_name)}, protected

    def delete_model(self, request: HttpRequest, obj: Model) -> None:
        delete_row(obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet) -> None:
        delete_rows(queryset)
