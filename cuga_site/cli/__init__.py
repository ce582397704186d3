"""The `cuga` command. Each command is the function of that name in the module of that name."""

import gc
import importlib
import os

import click
import django

from agent.errors import Refused
from cuga_site.home.folders import HomeError

COMMANDS = {
    "start": "Migrate and serve.",
    "worker": "Do the work of servers that have REDIS_URL.",
    "run": "Do a task or run a flow, and print the answer.",
    "doctor": "Check the model, the database, the queue and the tools.",
    "batch": "Run a flow over the rows of a table.",
    "flows": "List, move and delete saved flows.",
    "triggers": "Run flows on schedules and webhooks.",
    "notices": "Read notices, and choose where they are sent.",
    "connections": "Connect a user's own accounts.",
    "memory": "Import, export, search and reindex memory.",
    "backup": "Write the database and the home's files to one file.",
    "restore": "Fill a new home from a backup.",
    "move": "Move from SQLite to PostgreSQL.",
    "token": "Print a new API token.",
    "tools": "List the tools that the agent has.",
}


class Commands(click.Group):
    """Imports a command only when it is run, because its module needs Django and a home."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        os.environ["DJANGO_SETTINGS_MODULE"] = "cuga_site.settings"
        gc.set_threshold(20_000)  # by default, much of a start goes into searching fresh imports for garbage
        django.setup()
        gc.freeze()  # and much of an exit
        return getattr(importlib.import_module(f"{__name__}.{cmd_name}"), cmd_name)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except (HomeError, Refused) as error:
            raise click.ClickException(str(error)) from None
        except Exception as error:
            from cuga_site.server.outages import cause_of  # slow to import, so not for --help

            if cause := cause_of(error):
                raise click.ClickException(f"{cause} ({' '.join(str(error).split())})") from None
            raise


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="cuga-flows")
def main() -> None:
    """Teach an agent a task once, then replay it with no model call.

    Data and settings live in CUGA_HOME, by default the current folder.
    """
