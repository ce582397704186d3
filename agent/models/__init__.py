from agent.models.runs import Conversation, Run, Step
from agent.models.servers import CallTurn, Connection, LearnedShape, ToolServer
from agent.models.writes import Write

__all__ = ["CallTurn", "Connection", "Conversation", "LearnedShape", "Run", "Step", "ToolServer", "Write"]
