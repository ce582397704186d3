"""Notice a server that drops the start of a prompt which is too long for it, and reports no error."""

import re
from collections.abc import Callable

from agent.llm.endpoint import Endpoint
from agent.values import Json

LEAST_TOKENS = 1000  # no server keeps fewer

_read_whole: dict[Endpoint, int] = {}  # the size of the largest prompt that each was seen to read


def was_truncated(endpoint: Endpoint, messages: list[Json], counted: int, count: Callable[[list[Json]], int]) -> bool:
    """It was, if words added to the first message do not change the server's count of tokens."""
    size = sum(len(re.findall(r"\w+|[^\w\s]+", message["content"] or "")) for message in messages)
    if endpoint.local or counted < LEAST_TOKENS or size <= _read_whole.get(endpoint, 0):
        return False
    if endpoint.base_url.startswith("https:") and counted > 0.8 * size:  # asking a hosted model again costs money
        return False
    first = next((message for message in messages if message["role"] == "user"), messages[0])
    longer = [{**each, "content": f"{each['content']} a b c"} if each is first else each for each in messages]
    if (recounted := count(longer)) not in (0, counted):
        _read_whole[endpoint] = size
    return recounted == counted
