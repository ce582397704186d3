from agent.models.runs import Conversation, Run, Step, Write
from agent.models.servers import CallTurn, LearnedShape, ToolServer

__all__ = ["CallTurn", "Conversation", "LearnedShape", "Run", "Step", "ToolServer", "Write"]
