"""Text as people's editors save it."""

from pathlib import Path
from typing import TextIO

from charset_normalizer import CharsetMatch, from_bytes

# Left to choose among all encodings, the library misreads short files. Only the wide ones have zero bytes.
NARROW, WIDE = ["utf_8", "utf_16", "cp1252"], ["utf_16", "utf_32", "utf_16_le", "utf_16_be"]
SAMPLE = 2**16


def decode_text(data: bytes) -> str:
    """Decode a file, with any line ending read as a newline. Raises ValueError for what is not text."""
    return str(_reading(data)).replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")


def open_text(path: Path) -> TextIO:
    return path.open(encoding=_reading(path.read_bytes()).encoding.replace("utf_8", "utf_8_sig"))


def _reading(data: bytes) -> CharsetMatch:
    encodings = WIDE if b"\0" in data[:SAMPLE] else NARROW
    found = from_bytes(data, cp_isolation=encodings, threshold=99, preemptive_behaviour=False)
    best = min(found, key=lambda match: len(str(match).encode()), default=None)  # a misreading is longer
    if best is None or "\0" in str(best)[:SAMPLE]:
        raise ValueError("it is not a text file in UTF-8, UTF-16 or Windows-1252")
    return best
