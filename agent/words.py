"""The words of a text, for searching and comparing."""

import re

FILLERS = set(
    """
    a add all an and any api are as at be by can create delete do find for from get has have how i id in is it list many
    me my new of on one or patch post put read remove search set show that the their this to two update what which who
    with you
    """.split()  # noqa: SIM905
)
PROPER_NAME = re.compile(r"(?<=[a-z] )[A-Z][\w&-]+(?: [A-Z][\w&-]+)*")


def stems(text: str) -> set[str]:
    """The telling words of a text or an identifier, singular and in lower case."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
    return {re.sub(r"(?<=\w\w)(?<!s)s$", "", re.sub(r"ies$", "y", word)) for word in words if word not in FILLERS}


def stands_in(value: object, text: str) -> bool:
    """Whether a text holds a value as whole words, in any case."""
    return bool(re.search(rf"(?<!\w){re.escape(str(value))}(?!\w)", text, re.IGNORECASE))
