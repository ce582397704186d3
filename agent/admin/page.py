from typing import Any

from django.contrib.admin import ModelAdmin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render


def admin_page(admin: ModelAdmin, request: HttpRequest, template: str, title: str, **context: Any) -> HttpResponse:
    """A page of our own, from a template that extends admin/page.html."""
    context |= {"title": title, "opts": admin.opts}
    return render(request, f"admin/{template}", admin.admin_site.each_context(request) | context)
