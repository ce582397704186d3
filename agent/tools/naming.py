"""Python names for operations and arguments, and what a name says about reading and writing."""

import keyword
import re
import unicodedata
from collections.abc import Container

CHANGING = re.compile(
    "accept|activate|add|approve|archive|assign|ban|cancel|clear|close|confirm|create|deactivate|delete|destroy|disable"
    "|drop|edit|enable|execute|insert|invite|kick|kill|leave|lock|logout|mark|merge|move|pay|publish|purge|reboot|refund"
    "|reject|remove|rename|reset|restart|restore|revoke|rotate|save|send|set|shutdown|signout|start|stop|submit"
    "|subscribe|sync|terminate|toggle|transfer|trigger|unarchive|uninstall|unlink|unlock|unsubscribe|update|upload"
    "|upsert|wipe|write"
)
READING = re.compile("check|count|describe|download|fetch|filter|find|get|list|lookup|query|read|retrieve|search|show")


def snake_case(text: str) -> str:
    text = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    text = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z](?!s(?![a-z]))[a-z])", "_", text)
    text = "".join(letter if f"a{letter}".isidentifier() else "_" for letter in unicodedata.normalize("NFKC", text))
    return re.sub("_+", "_", text).strip("_").lower()


def identifier(text: str) -> str:
    """The text itself if Python accepts it as a name, or else the nearest that it does."""
    name = text if text.isidentifier() and text.isascii() else snake_case(text) or "value"
    name = name if name.isidentifier() else f"n{name}"
    return f"{name}_" if keyword.iskeyword(name) else name


def unused(name: str, taken: Container[str]) -> str:
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def names_a_change(name: str) -> bool:
    """True of auth_revoke and get_or_create_user, but not of get_archive, where the word is a noun."""
    reading = False
    words = snake_case(name).split("_")
    for before, word in zip(["", *words], words, strict=False):
        if CHANGING.fullmatch(word) and (not reading or before in ("and", "or")):
            return not (reading or words[-1] in ("list", "get", "info", "status")) or before in ("and", "or")
        reading = reading or bool(READING.fullmatch(word))
    return False


def names_a_read(name: str) -> bool:
    return any(READING.fullmatch(word) for word in snake_case(name).split("_")) and not names_a_change(name)


def names_an_id(name: str, required: bool) -> bool:
    """An optional owner_id is something that a record has, and does not say which record it is."""
    *before, last = snake_case(name).split("_")
    return last in ("id", "ids", "uuid") and (required or not before)


def names_a_key(name: str) -> bool:
    """Whether an argument takes an idempotency key."""
    return bool(re.search("idempoten(cy|ce|t)_?(key|token|id)$", snake_case(name)))
