import json

import click
from django.contrib.auth.models import User

from agent.tools.registry import notes, toolbox_for
from agent.tools.tool import Tool
from agent.values import Json, shorten
from cuga_site.cli.preparation import migrate
from cuga_site.demo.service import join_running_demo


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with parameters and return shapes.")
@click.option("--user", "username", help="Only the tools that this user may call.")
def tools(as_json: bool, username: str | None) -> None:
    """List the tools that the agent has. Servers that are unavailable are named on standard error."""
    migrate()
    join_running_demo()
    user = User.objects.filter(username=username).first() if username else User(is_superuser=True)
    if user is None:
        raise click.ClickException(f"There is no user {username}.")
    toolbox = toolbox_for(user)
    if as_json:
        click.echo(json.dumps([_described(tool) for tool in toolbox.tools.values()]))
    else:
        width = max(map(len, toolbox.tools))
        for tool in toolbox.tools.values():
            about = "".join(filter(str.isprintable, shorten(" ".join(tool.description.split()), 80)))
            click.echo(f"{tool.name:{width}}  {'write' if tool.writes else 'read ':5}  {about}".rstrip())
    for server, why in toolbox.outages.items():
        click.echo(f"No tools from {server}: {why}", err=True)
    for server, noted in notes().items():
        for note in noted:
            click.echo(f"Note on {server}: {note}.", err=True)


def _described(tool: Tool) -> dict[str, Json]:
    plain = ("name", "description", "writes", "server", "returns", "returns_learned")
    return {name: getattr(tool, name) for name in plain} | {"parameters": [vars(p) for p in tool.parameters]}
