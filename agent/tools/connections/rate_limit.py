"""A server's limit on calls a second. Turns are handed out by the database, so all workers share it."""

import time

from django.db import DatabaseError, transaction

from agent.models import CallTurn
from agent.tools.tool import ToolUnavailable


def wait_for_turn(server: str, calls_per_second: float | None, patience: float) -> None:
    if not calls_per_second:
        return
    try:
        with transaction.atomic():
            turn, _ = CallTurn.objects.select_for_update().get_or_create(server=server)
            now = time.time()
            mine = max(turn.next_at, now)
            if mine - now > patience:
                raise ToolUnavailable(f"too many calls wait for {server}'s calls_per_second. Try again later", 429)
            CallTurn.objects.filter(server=server).update(next_at=mine + 1 / calls_per_second)
    except DatabaseError as error:
        raise ToolUnavailable(f"the database gave no turn to call {server}: {error}") from None
    time.sleep(max(0.0, mine - time.time()))
