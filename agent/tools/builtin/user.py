"""The tools that concern the person who runs the task."""

from django.contrib.auth.models import User

from agent.tools.tool import Parameter, Tool, ToolError
from agent.values import Json

ASK_USER = "ask_user"
CURRENT_USER = "current_user"
TEXT = {"type": "string"}


def personal_tools(user: User) -> list[Tool]:
    identity = {"username": user.username, "name": user.get_full_name(), "email": user.email}
    shape = {"type": "object", "properties": dict.fromkeys(identity, TEXT), "required": list(identity)}
    question = (Parameter("question", TEXT, required=True),)
    return [
        Tool(CURRENT_USER, 'Who "I", "me" and "my" mean.', (), shape, False, lambda *_: identity),
        Tool(ASK_USER, "Ask the user for something that the task leaves out.", question, TEXT, False, _nobody_there),
    ]


def _nobody_there(*_: object) -> Json:
    """An execution puts the question to its user. This is reached in rehearsals only."""
    raise ToolError("nobody can be asked during a check")
