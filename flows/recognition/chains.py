"""A task that is several saved tasks joined by "and then"."""

from collections.abc import Callable
from functools import cache

from agent.values import shorten
from flows.language.chains import MAX_PARTS, dependence, parts
from flows.language.tasks import Task
from flows.recognition.decision import Match


def as_chain(task: Task, match: Callable[[Task, bool], Match | None]) -> Match | None:
    """Nothing if the task is not a row of parts of which some are saved. `match` is told if it gets a single one."""
    spans = parts(task.text)
    if len(spans) < 2:
        return None
    if len(spans) > MAX_PARTS:
        return Match("none", f"The task has more than {MAX_PARTS} parts, which is the limit for a chain of flows.")

    @cache
    def stretch(first: int, last: int) -> Match | None:
        return match(Task(task.text[spans[first][0] : spans[last][1]], task.today), first == last)

    @cache
    def links_from(first: int) -> tuple[Match, ...] | None:
        """A link may span several parts, since a pattern can have an "and then" of its own."""
        if first == len(spans):
            return ()
        for last in range(first, len(spans) - (first == 0)):
            if (link := stretch(first, last)) and link.uses and (rest := links_from(last + 1)) is not None:
                return (link, *rest)
        return None

    if links := links_from(0):
        return _joined(links)
    alone = [stretch(at, at) for at in range(len(spans))]
    unsaved = [span for span, link in zip(spans, alone, strict=True) if not (link and link.uses)]
    if len(unsaved) == len(spans):
        return None
    part = shorten(task.text[slice(*unsaved[0])], 80)
    return Match("none", f"Part of the task is a saved flow, but none matches “{part}”.")


def _joined(links: tuple[Match, ...]) -> Match:
    uses = tuple(link.uses[0] for link in links)
    opening = f"The task is a chain of {', then '.join(use.flow for use in uses)}"
    if unsure := next((link for link in links if link.decision != "replay"), None):
        return Match("confirm", f"{opening}. {unsure.reason.replace('The task', 'One part', 1)}", uses)
    texts = [value for use in uses[:-1] for value in use.arguments.values() if isinstance(value, str)]
    if why := dependence([use.task for use in uses], texts):
        return Match("confirm", f"{opening}, but {why}.", uses)
    return Match("replay", f"{opening}, and each part matches a pattern in full.", uses)
