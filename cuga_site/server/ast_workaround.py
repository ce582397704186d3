"""Before Python 3.11.8, `ast.parse` fails now and then when two threads parse at once (CPython's gh-106905)."""

import ast
import sys
from functools import wraps
from typing import Any

TRIES = 5

_parse = ast.parse


def mend_parsing() -> None:
    """In `ast` itself, since `literal_eval` and libraries parse too."""
    if sys.version_info < (3, 11, 8):
        ast.parse = _parse_with_retries


@wraps(_parse)
def _parse_with_retries(*arguments: Any, **options: Any) -> Any:
    for _ in range(TRIES - 1):
        try:
            return _parse(*arguments, **options)
        except SystemError as error:
            if "recursion depth mismatch" not in str(error):
                raise
    return _parse(*arguments, **options)
