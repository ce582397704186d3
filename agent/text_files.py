"""Text as people's editors save it."""

import codecs
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TextIO

MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
CHUNK = 2**16


def decode_text(data: bytes) -> str:
    """Decode a file, with any line ending read as a newline. Raises ValueError for what is not text."""
    text = data.decode(_encoding(data[:CHUNK], lambda: [data]))
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")


def open_text(path: Path) -> TextIO:
    """Like `decode_text`, in steady memory."""
    with path.open("rb") as file:
        start = file.read(CHUNK)
        file.seek(0)
        return path.open(encoding=_encoding(start, lambda: iter(partial(file.read, CHUNK), b"")))


def _encoding(start: bytes, chunks: Callable[[], Iterable[bytes]]) -> str:
    if marked := next((name for mark, name in MARKS if start.startswith(mark)), None):
        return marked
    if b"\0" in start:
        even, odd = start[::2].count(0), start[1::2].count(0)
        if max(even, odd) < len(start) / 4 or min(even, odd) > len(start) / 50:
            raise ValueError("it is not a text file")
        return "utf-16-le" if odd > even else "utf-16-be"
    try:
        for _ in codecs.iterdecode(chunks(), "utf-8"):
            pass
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8-sig"
