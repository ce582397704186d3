from agent.models.caching import ChangeStamp
from agent.models.model_connection import ModelConnection
from agent.models.runs import Conversation, Run, Step
from agent.models.servers import CallTurn, Connection, LearnedShape, ToolServer
from agent.models.writes import Write

__all__ = [
    "CallTurn",
    "ChangeStamp",
    "Connection",
    "Conversation",
    "LearnedShape",
    "ModelConnection",
    "Run",
    "Step",
    "ToolServer",
    "Write",
]
