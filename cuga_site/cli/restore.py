from pathlib import Path

import click

from cuga_site.cli.preparation import alone, explaining_failures, migrate_after_loading
from cuga_site.cli.terminal import echo
from cuga_site.upkeep.backup import restore_backup


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Fill a new home and an empty database from a backup. Work that was under way in it is stopped, not resumed."""
    with explaining_failures("The backup was not restored"):
        with alone():
            left = restore_backup(file)
        migrate_after_loading()
    for name in left:
        echo(f"This home's own {name} differs from the backup's, and was kept.", err=True)
    click.echo("The backup is restored.")
