import json
import re
from collections.abc import Mapping, Sequence

import click

from agent.values import Json

CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def echo(text: str, err: bool = False) -> None:
    """Print text from users, tools or models, whose control characters must not steer the terminal."""
    click.echo(CONTROLS.sub("\ufffd", text), err=err)


def echo_rows(rows: Sequence[Mapping[str, Json]], columns: Sequence[str], as_json: bool) -> None:
    """Some columns as a table, or else everything as JSON."""
    if as_json:
        click.echo(json.dumps(rows, default=str))
        return
    cells = [list(columns), *([" ".join(str(row[name] or "-").split()) for name in columns] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for line in cells if rows else ():
        echo("  ".join(map(str.ljust, line, widths)).rstrip())


def named_values(_context: click.Context, _option: click.Parameter, pairs: Sequence[str]) -> dict[str, Json]:
    """Read each NAME=TEXT or NAME:=JSON of an option that may be repeated."""
    values = {}
    for name, equals, text in (pair.partition("=") for pair in pairs):
        if not equals:
            raise click.BadParameter(f"Write {name!r} as NAME=VALUE.")
        try:
            values[name.removesuffix(":")] = json.loads(text) if name.endswith(":") else text
        except (ValueError, RecursionError):
            raise click.BadParameter(f"What follows {name}= is no JSON.") from None
    return values


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, as REST gives it.")
arguments_option = click.option(
    "--arg",
    "arguments",
    multiple=True,
    callback=named_values,
    metavar="NAME=VALUE",
    help="Or NAME:=JSON. May be repeated.",
)
