"""What commands need before they can work: a migrated database and a user."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import click
from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from cuga_site.server.outages import DISK_FAILED, cause_of
from cuga_site.upkeep.upgrade import refuse_later_release, upgrading
from flows.models import SavedFlow

DEFAULT_USER = "api"
ADVISORY_LOCK = int.from_bytes(b"cuga")

user_option = click.option("--user", "username", default=DEFAULT_USER, show_default=True, help="Act as this user.")


@contextmanager
def alone() -> Iterator[None]:
    """Of the processes that start together on one database, one at a time is in here."""
    if connection.vendor != "postgresql":
        with FileLock(settings.CUGA_STATE / "migrate.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [ADVISORY_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [ADVISORY_LOCK])


@contextmanager
def explaining_failures(consequence: str) -> Iterator[None]:
    try:
        yield
    except (DatabaseError, OSError) as error:
        hint = f" {DISK_FAILED}" if cause_of(error) == DISK_FAILED else ""
        raise click.ClickException(f"{consequence}: {' '.join(str(error).split()).rstrip('.')}.{hint}") from None


def migrate(starts_a_server: bool = False) -> None:
    with explaining_failures("The database cannot be used"), alone():
        executor = MigrationExecutor(connection)
        refuse_later_release(executor.loader)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            with upgrading(starts_a_server) if executor.loader.applied_migrations else nullcontext():
                call_command("migrate", verbosity=0)


def migrate_after_loading() -> None:
    """Even with no migration left, since its signals build the index of the vectors."""
    with alone():
        call_command("migrate", verbosity=0)


def flow_named(user: User, name: str) -> SavedFlow:
    if not (flow := SavedFlow.objects.named(user, name)):
        raise click.ClickException(f"{user} has no flow {name!r}. See `cuga flows list`, and --user.")
    return flow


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
