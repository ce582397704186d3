import click

from cuga_site.cli.preparation import alone, explaining_failures, migrate_after_loading
from cuga_site.upkeep.move_to_postgresql import move_to_postgresql


@click.command()
def move() -> None:
    """Copy this home's SQLite database into the empty PostgreSQL database at DATABASE_URL, and compare every row."""
    with explaining_failures("The move failed"):
        with alone():
            rows, old = move_to_postgresql()
        migrate_after_loading()
    click.echo(f"{rows:,} rows are in PostgreSQL. Keep DATABASE_URL set from now on. The old database is {old}.")
