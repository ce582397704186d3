"""A server's limit on calls a second. Turns are handed out by the database, so all workers share it."""

import time
from contextvars import ContextVar
from dataclasses import dataclass

from django.db import DatabaseError, transaction

from agent.models import CallTurn
from agent.tools.tool import ToolUnavailable

TOO_MANY_REQUESTS = 429


@dataclass
class Slowdown:
    """Shared by runs that wait together once a service has told one of them to, such as a batch's rows."""

    until: float = 0  # on the monotonic clock


shared_slowdown: ContextVar[Slowdown | None] = ContextVar("shared_slowdown", default=None)


def slow_down(seconds: float) -> None:
    if slowdown := shared_slowdown.get():
        slowdown.until = max(slowdown.until, time.monotonic() + seconds)


def wait_for_turn(server: str, calls_per_second: float | None, patience: float) -> None:
    if (slowdown := shared_slowdown.get()) and (seconds := slowdown.until - time.monotonic()) > 0:
        if seconds >= patience:
            error = ToolUnavailable(f"{server} was not called, since fewer requests were asked for", TOO_MANY_REQUESTS)
            error.retry_after = seconds
            raise error
        time.sleep(seconds)
        patience -= seconds
    if not calls_per_second:
        return
    try:
        with transaction.atomic():
            turn, _ = CallTurn.objects.select_for_update().get_or_create(server=server)
            now = time.time()
            mine = max(turn.next_at, now)
            if mine - now > patience:
                raise ToolUnavailable(
                    f"too many calls wait for {server}'s calls_per_second. Try again later", TOO_MANY_REQUESTS
                )
            CallTurn.objects.filter(server=server).update(next_at=mine + 1 / calls_per_second)
    except DatabaseError as error:
        raise ToolUnavailable(f"the database gave no turn to call {server}: {error}") from None
    time.sleep(max(0.0, mine - time.time()))
