"""Django would make all permissions anew after each test. Here only a test that grants one pays for that."""

from django.apps import apps
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Permission
from django.db.models.signals import post_migrate


def make_only_on_demand():
    assert post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")


def grant(user, codename=None):
    """That permission, or all of them."""
    for app in apps.get_app_configs():
        create_permissions(app, verbosity=0)
    user.user_permissions.add(*[Permission.objects.get(codename=codename)] if codename else Permission.objects.all())
