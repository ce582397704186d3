from django.contrib import admin
from django.db.models import Model, QuerySet
from django.http import HttpRequest

from agent.models.deletion import delete_row, delete_rows


class BaseAdmin(admin.ModelAdmin):
    """Its rows can be deleted while workers add to them."""

    def delete_model(self, request: HttpRequest, obj: Model) -> None:
        delete_row(obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet) -> None:
        delete_rows(queryset)
