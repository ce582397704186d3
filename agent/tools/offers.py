"""What a server offers, and the tool that this becomes under the operator's rules, whatever the protocol."""

import logging
import re
import traceback
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

from agent.tools.connections.secrets import Secrets
from agent.tools.entries.keys import DeclaredPaging, Entry, Override
from agent.tools.failures import check_reply
from agent.tools.paging.pages import Answer, Ask
from agent.tools.paging.plan import Paging, paging_of
from agent.tools.paging.reader import check_whole, read_whole
from agent.tools.tool import CallContext, OutcomeUnknown, Parameter, Schema, Tool, ToolError
from agent.values import Json, shorten

log = logging.getLogger(__name__)

LONGEST_ERROR = 1000
Perform = Callable[[dict[str, Json], CallContext], Json]


@dataclass(frozen=True)
class Offer:
    name: str
    operation_id: str  # as the server and its entry spell it
    description: str
    parameters: tuple[Parameter, ...]
    returns: Schema
    writes: bool  # as far as the description shows
    likely_read: bool  # a write whose name suggests that the operator may mark it a read
    send: Callable[[Ask, bool, CallContext], Answer]  # takes whether it writes, since only reads are retried
    path: str = ""  # of an HTTP operation
    tags: tuple[str, ...] = ()
    takes_more: bool = False
    key_argument: str = ""  # the one that takes an idempotency key

    def paging(self, override: Override) -> Paging | None:
        if override.paging == "none":
            return None
        parameters = [each for each in self.parameters if not (each.identifies and each.required)]
        title, declared = f"{self.operation_id} {self.path.rpartition('/')[2]}", override.paging or DeclaredPaging()
        return paging_of(title, parameters, self.returns, declared, gives_data=bool(self.path))


def tool_of(offer: Offer, server: str, entry: Entry, override: Override, writes: bool, secrets: Secrets) -> Tool:
    paging_plan = cache(lambda: offer.paging(override))
    rule, about_errors = override.fails_when or entry.fails_when, bool(re.search("(?i)error|valid", offer.operation_id))
    dropped = {*override.drop_query_parameters, *override.drop_request_body_parameters}

    def fetch(ask: Ask, context: CallContext) -> Answer:
        answer = offer.send(ask, writes, context)
        try:
            check_reply(answer.value, writes, rule, about_errors)
        except ToolError as error:
            # Whatever an MCP tool says, it says after its handler has run.
            raise (OutcomeUnknown(str(error)) if writes and entry.is_mcp else error) from None
        return answer

    def perform(arguments: dict[str, Json], context: CallContext) -> Json:
        if refused := dropped & arguments.keys() - {each.name for each in offer.parameters}:
            raise ToolError(f"the operator does not allow {', '.join(sorted(refused))}")
        if (paging := paging_plan()) and not writes:
            return read_whole(paging, arguments, fetch, context, at_once=not entry.calls_per_second)
        if writes and offer.key_argument and arguments.get(offer.key_argument) is None:
            arguments = {**arguments, offer.key_argument: context.idempotency_key or str(uuid.uuid4())}
        answer = fetch(Ask(arguments), context)
        if paging:
            check_whole(paging, arguments, answer, offer.likely_read)
        return answer.text if context.shape == "text" and answer.text else answer.value

    paging = None if writes else paging_plan()
    hidden = paging.hidden if paging else {offer.key_argument} if writes else set()
    parameters = tuple(replace(each, paging=True) if each.name in hidden else each for each in offer.parameters)
    returns, guarded = paging.returns if paging else offer.returns, _guarded(perform, offer.name, writes, secrets)
    tool = Tool(offer.name, offer.description, parameters, returns, writes, guarded, server)
    return replace(tool, per_user=entry.per_user, takes_more=offer.takes_more, path=offer.path, tags=offer.tags)


def _guarded(perform: Perform, name: str, writes: bool, secrets: Secrets) -> Perform:
    """It gives no credential away, and raises nothing but ToolError whatever a service or a library comes up with."""

    def guarded(arguments: dict[str, Json], context: CallContext) -> Json:
        try:
            return secrets.mask(perform(arguments, context))
        except ToolError as error:
            failure = error
        except Exception as error:
            log.warning("%s failed unexpectedly: %s", name, secrets.mask_error(traceback.format_exc()))
            failure = (OutcomeUnknown if writes else ToolError)(f"{type(error).__name__}: {error}")
        failure.args = (shorten(" ".join(secrets.mask_error(str(failure)).split()), LONGEST_ERROR),)
        raise failure from None

    return guarded
