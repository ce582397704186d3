"""What a tool gives that is not text becomes a file of its caller's."""

import hashlib
import mimetypes
import re

from django.contrib.auth.models import User

from agent.errors import Refused
from agent.tools.builtin.workspace import store_file
from agent.tools.tool import CallContext, OutcomeUnknown
from agent.values import Json


def as_file(data: bytes, content_type: str, name: str, context: CallContext) -> dict[str, Json]:
    """The name holds a digest, so that no download replaces another file and a repeated one takes no more room."""
    stem, dot, ending = re.sub(r"[^\w.-]+", "_", name.rpartition("/")[2]).strip("._")[-60:].rpartition(".")
    stem, suffix = (stem, dot + ending) if dot else (ending or "file", mimetypes.guess_extension(content_type) or "")
    path = f"downloads/{stem}-{hashlib.sha256(data).hexdigest()[:10]}{suffix}"
    try:
        if context.user_id is None:
            raise Refused("Only a user has files.")
        store_file(User(pk=context.user_id), path, [data])
    except Refused as error:
        raise OutcomeUnknown(f"its reply is a file that cannot be kept. {error}") from None
    return {"file": path, "content_type": content_type, "size": len(data)}
