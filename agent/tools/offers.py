"""What a server offers, before the operator's marks and a user's rights apply."""

import logging
import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace

from agent.tools.connections.secrets import Secrets, redact
from agent.tools.tool import CallContext, OutcomeUnknown, Tool, ToolError
from agent.values import Json

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Offer:
    name: str
    writes: bool  # as far as the description shows
    likely_read: bool  # a write whose name suggests that the operator may mark it a read
    build: Callable[[bool], Tool]  # takes whether it writes, since only reads are retried and paged


def guarded(tool: Tool, secrets: Secrets) -> Tool:
    """The tool, raising nothing but ToolError whatever a service or a library comes up with."""

    def perform(arguments: dict[str, Json], context: CallContext) -> Json:
        try:
            return tool.invoke(arguments, context)
        except ToolError:
            raise
        except Exception as error:
            log.warning("%s failed unexpectedly: %s", tool.name, redact(traceback.format_exc()))
            failure = OutcomeUnknown if tool.writes else ToolError
            raise failure(secrets.mask(f"{type(error).__name__}: {error}")) from None

    return replace(tool, perform=perform)
