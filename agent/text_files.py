"""Text as people's editors save it."""

from charset_normalizer import from_bytes

ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def decoded(data: bytes) -> str:
    """Raises ValueError for what is not text."""
    # The first encoding that fits has to win. Left to judge how likely a text looks, the library misreads short ones.
    text = from_bytes(
        data, cp_isolation=ENCODINGS, steps=1, chunk_size=1, threshold=99, preemptive_behaviour=False
    ).best()
    if text is None:
        raise ValueError("it is not a text file in UTF-8, UTF-16 or Windows-1252")
    return str(text)


def decode_text(data: bytes) -> str:
    """A file's text, with any line ending read as a newline. Raises ValueError for what is not text."""
    if "\0" in (text := decoded(data)):
        raise ValueError("it is not a text file, since it holds zero bytes. Save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")
