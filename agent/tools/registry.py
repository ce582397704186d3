"""The tools that a user has: the built-in ones and those of each server."""

from django.contrib.auth.models import User

from agent.tools.personal import personal_tools
from agent.tools.tool import Toolbox


def toolbox_for(user: User) -> Toolbox:
    return Toolbox({tool.name: tool for tool in personal_tools(user)})
