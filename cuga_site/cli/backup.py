import os
from pathlib import Path

import click

from cuga_site.cli.preparation import explaining_failures
from cuga_site.upkeep.backup import write_backup


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Write the database, secret key, settings, workspace and uploads to a new zip file. Servers may go on running."""
    if file.exists():
        raise click.ClickException(f"{file} exists. Choose another name.")
    with explaining_failures("No backup was made"):
        write_backup(file)
    click.echo(f"{file} is written. It holds secrets and every user's data: keep it private.")
    if os.environ.get("CUGA_SECRET_KEY"):
        click.echo("CUGA_SECRET_KEY comes from the environment, and is not in it.")
