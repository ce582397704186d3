"""A run waits for its user to connect an account of their own."""

from collections.abc import Iterable

from agent.runs.interruptions import Declined
from agent.runs.journal import CONNECT, Journal
from agent.tools.connections.accounts import connect_url
from agent.tools.tool import Tool


def ask_to_connect(journal: Journal, server: str, refused: bool = False) -> None:
    """Returns for each such question that has been answered."""
    need = f"{server} no longer accepts your account" if refused else f"{server} needs your own account"
    question = {"text": f"{need}. Connect it, and the run goes on.", "server": server, "url": connect_url(server)}
    if not journal.ask(CONNECT, lambda: question).output["approve"]:
        raise Declined(f"You did not connect {server}, so the run stopped there.")


def await_connection(journal: Journal, server: str | None) -> None:
    """An answer alone connects nothing. A run that resumes with the connection does not come here."""
    while server and journal.lease:
        ask_to_connect(journal, server)


def whose_accounts(tools: Iterable[Tool]) -> dict[str, str]:
    return {tool.server: "own" if tool.per_user else "shared" for tool in tools if tool.server}
