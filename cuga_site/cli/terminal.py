import re

import click

CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def echo(text: str, err: bool = False) -> None:
    """Print text from users, tools or models, whose control characters must not steer the terminal."""
    click.echo(CONTROLS.sub("\ufffd", text), err=err)
