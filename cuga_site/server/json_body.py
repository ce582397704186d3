"""Read a request's JSON within limits on its size, its number of values and its nesting."""

import json
import math

from agent.config import config
from agent.errors import Refused
from agent.values import MAX_DEPTH, Json, to_json

MAX_MARKS = 2_000_000  # two bytes of JSON can take seventy of memory


class TooLarge(Refused):
    pass


def largest_body() -> int:
    return config().limits.request_mb * 2**20


def parse_body(data: bytes) -> Json:
    if len(data) > largest_body():
        raise TooLarge(f"The request is larger than {config().limits.request_mb} MB (limits.request_mb).")
    if sum(map(data.count, b",[{")) > MAX_MARKS:
        raise TooLarge(f"The request holds more than {MAX_MARKS:,} commas and brackets. Send it in parts.")
    try:
        value = json.loads(data, parse_float=_finite, parse_constant=_finite)
        to_json(value)  # which refuses deep nesting
    except RecursionError:
        raise Refused(f"The body cannot be read: the value is nested more than {MAX_DEPTH} levels deep.") from None
    except ValueError as error:
        raise Refused(f"The body cannot be read as JSON: {error}.") from None
    return value


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:40]} is not a finite number")
    return number
