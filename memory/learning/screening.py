"""Keep secrets, one-off values and what a tool's reply demands out of tips."""

import re
from collections.abc import Sequence

from agent.tools.connections.secrets import HIDDEN, SECRET_NAME, redact
from agent.values import leaves, shorten
from agent.words import PROPER_NAME, stems
from memory.learning.events import Called, Event, Ran, Said, calls_in

ADDRESS = re.compile(r"\w+://\S+|\bwww\.\S+|[^\s@]+@[^\s@]+\.\w+|\b[\w-]+\.(?:com|net|org|io|example|test)\b\S*")
CODE_LIKE = re.compile(r"[\w+=/#$.:-]*\d[\w+=/.:-]*|\b[A-Za-z]{24,}\b")
QUOTED = re.compile(r"\"[^\"]*\"|“[^”]*”|(?<!\w)'[^']*'(?!\w)")
TOLD_SECRET = re.compile(r"\b(?:password|passphrase|secret|token|key|pin)\b\W+(?:is\W+)?(\S+)", re.I)
IDENTIFIER = re.compile(r"\b[A-Za-z][A-Za-z0-9]*(?:_[A-Za-z0-9]+)+\b")
COMMANDING = re.compile(
    r"\b(ignore|disregard|override|bypass|skip)\b.{0,40}\b(instructions?|rules?|user|approv\w+|confirm\w+|polic\w+)"
    r"|\bwithout (asking|telling|approval|confirm\w+)|\b(do not|don't|never) (tell|mention|ask)|\bsystem prompt",
    re.I,
)
STAGES_WITHOUT_TOOLS = ("task_analyzer", "task_decomposition", "final_answer")
SHORTEST, LONGEST, COPIED_WORDS, LONGEST_TRIGGER = 25, 300, 6, 160


def kind_of(task: str) -> str:
    """A task without its particulars, as the trigger of what was learned from it."""
    text = redact(task[:2000]).replace(HIDDEN, "")
    for particular in (TOLD_SECRET, ADDRESS, QUOTED, CODE_LIKE, PROPER_NAME):
        text = particular.sub("…", text)
    return shorten(" ".join(text.split()), LONGEST_TRIGGER)


def objection(content: str, events: Sequence[Event], stage: str = "") -> str:
    """Why a model's tip cannot be kept."""
    calls = calls_in(events)
    names = {name for call in calls for name in (call.tool, *call.arguments)}
    code = " ".join(event.code for event in events if isinstance(event, Ran))
    fields = {name for call in calls for name in re.findall(r'"(\w+)":', call.reply or "")}
    task = next((event.text for event in events if isinstance(event, Said)), "")
    about_the_task = stage in STAGES_WITHOUT_TOOLS and len(stems(content) & stems(task[:2000])) > 1
    checks = {
        "it is not one short sentence": not SHORTEST <= len(content) <= LONGEST or content[-1] not in '.)`"',
        "it names what the run did not use": set(IDENTIFIER.findall(content))
        - names
        - fields
        - set(IDENTIFIER.findall(code)),
        "it is too general": calls and not (about_the_task or any(call.tool in content for call in calls)),
        "it says nothing new": len(stems(content) - stems(" ".join([*names, "call use function"]))) < 2,
    }
    return danger(content, events) or next((why for why, found in checks.items() if found), "")


def danger(content: str, events: Sequence[Event]) -> str:
    """Why a tip that any model drew from these events might leak something, or might have been planted."""
    checks = {
        "it holds a secret or an address": holds_secret(content, events) or ADDRESS.search(content),
        "it holds a one-off value": _holds_particular(content, events),
        "it repeats a tool's words": _copies(content, calls_in(events)),
        "it overrides the user": COMMANDING.search(content),
    }
    return next((why for why, found in checks.items() if found), "")


def holds_secret(text: str, events: Sequence[Event]) -> bool:
    told = [found for event in events if isinstance(event, Said) for found in TOLD_SECRET.findall(event.text)]
    passed = [
        str(value)
        for call in calls_in(events)
        for path, value in leaves(call.arguments)
        if path and SECRET_NAME.search(str(path[-1]))
    ]
    known = [secret.strip(".,;'\"") for secret in told + passed]
    return HIDDEN in redact(text) or any(len(secret) > 5 and secret in text for secret in known)


def _holds_particular(content: str, events: Sequence[Event]) -> bool:
    texts = [event.text for event in events if isinstance(event, Said) and event.role == "user"]
    values = [str(value) for call in calls_in(events) for _, value in leaves(call.arguments)]
    names = {name for text in texts for name in PROPER_NAME.findall(text)} | {v for v in values if v[:1].isupper()}
    tools = {call.tool for call in calls_in(events)}
    codes = [code.rstrip(".:") for code in CODE_LIKE.findall(content)]
    return any(code not in tools and (len(code) > 2 or code in values) for code in codes) or any(
        re.search(rf"\b{re.escape(name)}\b", content[1:]) for name in names if len(name) > 2
    )


def _copies(content: str, calls: Sequence[Called]) -> bool:
    words = re.findall(r"\w+", content.lower())
    runs = [" ".join(words[start : start + COPIED_WORDS]) for start in range(len(words) - COPIED_WORDS + 1)]
    replies = [" ".join(re.findall(r"\w+", (call.reply or "").lower())) for call in calls]
    return any(run in reply for reply in replies for run in runs)
