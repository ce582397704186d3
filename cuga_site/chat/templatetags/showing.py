"""Tags and filters that all pages share."""

import re
from typing import Any

from django import template
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from agent.models import Run, Step
from agent.tools.registry import per_user_entries
from agent.values import Json, duration, shorten
from cuga_site.chat import call_tables, markup
from cuga_site.chat.results import readable, tables
from cuga_site.notices.inbox import unread_after_seeing
from cuga_site.runs.conversations import conversations_of
from flows.models import FlowVersion

register = template.Library()

RECENT_CONVERSATIONS, WAITING_RUNS = 30, 5
SLOT = re.compile(r"\{(\w+)\}")
OUTCOMES: dict[str, str] = {
    Step.State.OPEN: "no reply yet",
    Step.State.DRY: "not sent",
    Step.State.REPEATED: "made earlier",
    Step.State.ASSUMED: "took effect, you said",
}

register.filter("markdown", markup.markdown)
register.filter("code", markup.code_block)
register.filter("duration", duration)
register.filter("previewed_table", tables.previewed_table)
register.filter("as_text", readable.as_text)
register.filter("without_stand_ins", readable.without_stand_ins)
register.filter("plain_error", readable.plain_error)
register.inclusion_tag("parts/calls.html", name="calls_table")(call_tables.calls_table)
register.simple_tag(markup.icon)


@register.filter
def times(ratio: float) -> str:
    return f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.1f}×"


@register.filter
def spaced(name: str) -> str:
    return name.replace("_", " ")


@register.filter
def outcome(call: Step) -> str:
    return OUTCOMES.get(call.state, call.state)


@register.filter
def answer_given(question: Step) -> str:
    said = vars(question)["said"]
    if not said:
        return "Not answered"
    if said.get("leave_out"):
        return f"Yes, with {len(said['leave_out']):,} left out"
    if said["text"]:
        return question.input.get("choices", {}).get(said["text"], said["text"])
    if said["approve"] and question.name == "examples":
        return "None"
    return "Always" if said.get("always") else "Yes" if said["approve"] else "No"


@register.filter
def pattern(text: str) -> SafeString:
    """A pattern with its slots marked."""
    pieces = SLOT.split(text)
    marked = (format_html("<var>{{{}}}</var>", piece) if index % 2 else piece for index, piece in enumerate(pieces))
    return format_html_join("", "{}", ((piece,) for piece in marked))


@register.filter
def pairs(record: dict[str, Json] | None) -> list[tuple[str, Json]]:
    """`record.items` in a template would find a key named "items" first."""
    return list((record or {}).items())


@register.filter
def arguments(given: dict[str, Json] | None) -> str:
    return shorten(", ".join(f"{name}={value!r}" for name, value in pairs(given)), 600)


@register.inclusion_tag("parts/menu_link.html", takes_context=True)
def menu_link(
    context: template.Context, page: str, symbol: str, label: str, within: bool = False, count: int = 0
) -> dict[str, Any]:
    """With `within`, the link is also the current one on the pages below its own."""
    address, here = reverse(page), context["request"].path
    current = here.startswith(address) if within else here == address
    return {"address": address, "symbol": symbol, "label": label, "current": current, "count": count}


@register.simple_tag(takes_context=True)
def unread_notices(context: template.Context) -> int:
    return unread_after_seeing(context["user"].pk, context["request"].path)


@register.inclusion_tag("account/used.html", takes_context=True)
def accounts_used(context: template.Context, version: FlowVersion | None) -> dict[str, Any]:
    servers = {relied["server"] for relied in version.tools.values()} - {""} if version else set()
    own = per_user_entries(context["user"])
    return {"accounts": [(server, "own" if server in own else "shared") for server in sorted(servers)]}


@register.inclusion_tag("parts/recent.html", takes_context=True)
def recent_conversations(context: template.Context) -> dict[str, Any]:
    user = context["user"]
    waiting = Run.objects.filter(owner=user, conversation=None, status=Run.Status.WAITING).only("task")
    return {
        "conversations": conversations_of(user)[:RECENT_CONVERSATIONS],
        "waiting": waiting[:WAITING_RUNS],
        "current": context.get("conversation"),
    }
