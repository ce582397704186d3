import click

from cuga_site.accounts.models import ApiToken
from cuga_site.accounts.tokens import issue_token
from cuga_site.cli.preparation import user_named, user_option


@click.command()
@user_option
@click.option("--name", default="command line", help="What the token is for.")
@click.option("--days", type=click.IntRange(1, 36_500), help="After which it expires. Left out, it never does.")
@click.option("--mcp-only", is_flag=True, help="For an agent: it calls flows and memory, and cannot approve a write.")
@click.option("--memory-only", is_flag=True, help="It reaches memory and nothing else, so it may stand in an address.")
def token(username: str, name: str, days: int | None, mcp_only: bool, memory_only: bool) -> None:
    """Print a new API token. The user is made, not as staff, if needed."""
    reach = ApiToken.Reach.MEMORY if memory_only else ApiToken.Reach.MCP if mcp_only else ApiToken.Reach.ALL
    click.echo(issue_token(user_named(username), name[:80], reach, days))
