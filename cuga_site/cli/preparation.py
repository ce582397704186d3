"""What commands need before they can work: a migrated database and a user."""

import click
from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

DEFAULT_USER = "api"

user_option = click.option("--user", "username", default=DEFAULT_USER, show_default=True, help="Act as this user.")


def migrate() -> None:
    try:
        with FileLock(settings.CUGA_STATE / "migrate.lock"):
            executor = MigrationExecutor(connection)
            if executor.migration_plan(executor.loader.graph.leaf_nodes()):
                call_command("migrate", verbosity=0)
    except DatabaseError as error:
        raise click.ClickException(f"The database cannot be used: {' '.join(str(error).split())}") from None


def user_named(username: str) -> User:
    """The user of that name, made (not staff, without a password) if there is none."""
    migrate()
    user = User.objects.filter(username=username).first()
    if user is None:
        try:
            User(username=username).clean_fields(exclude=["password"])
        except ValidationError as error:
            raise click.ClickException(f"{username!r} cannot be a user's name. {error.messages[0]}") from None
        user = User.objects.create_user(username)
    if not user.is_active:
        raise click.ClickException(f"The user {username} is deactivated.")
    return user
