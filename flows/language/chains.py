"""Where a task may be several tasks in a row, and what makes one of them depend on another."""

import re

from flows.language.grammar import CONDITIONS, NEGATIONS, PRONOUNS
from flows.language.templates import Span
from flows.language.values.plausibility import shape_of
from flows.language.words import quotations, words

MAX_PARTS = 10
BACK_REFERENCES = PRONOUNS - {"i", "me", "my", "we", "us", "our", "you"} | {"ones", "same", "result", "results", "each"}
LINK = re.compile(
    r"(?:[,;.!?]?\s{1,9}and\s|[,;.!?]\s|\n)\s{0,9}(?:then|after that|afterwards|finally)\b,?\s{1,9}", re.I
)


def parts(task: str) -> list[Span]:
    """The stretches between each "and then" that is not quoted."""
    links, quoted = [link.span() for link in LINK.finditer(task)][:100], quotations(task)
    links = [link for link in links if not any(start < link[1] and link[0] + 1 < end for start, end in quoted)]
    opening = re.match(r"first,?\s+", task, re.I) if links else None
    edges = [opening.end() if opening else 0, *(edge for link in links for edge in link), len(task)]
    return list(zip(edges[::2], edges[1::2], strict=True))


def dependence(tasks: list[str], texts: list[str]) -> str:
    """Why these tasks, each clear alone, may mean something else in a row. `texts` are their arguments."""
    for task in tasks[:-1]:
        if any(task.endswith(text) and shape_of([text]).prose for text in texts):
            return "what follows “then” may belong to the text before it"
    for at, task in enumerate(tasks):
        for word in words(task):
            if word.quoted:
                continue
            if word.text in CONDITIONS or (word.text in NEGATIONS and at < len(tasks) - 1):
                return f"“{word.text}” may apply to the other parts too"
            if word.text in BACK_REFERENCES and at > 0:
                return f"“{word.text}” may refer to an earlier part"
    return ""
