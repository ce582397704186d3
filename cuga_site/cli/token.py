import click

from cuga_site.accounts.tokens import issue_token
from cuga_site.cli.preparation import user_named, user_option


@click.command()
@user_option
@click.option("--mcp-only", is_flag=True, help="For an agent: it calls flows and memory, and cannot approve a write.")
def token(username: str, mcp_only: bool) -> None:
    """Print a new API token. The user is made, not as staff, if needed."""
    click.echo(issue_token(user_named(username), "command line", mcp_only))
