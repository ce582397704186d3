from agent.models.runs import Conversation, Run, Step

__all__ = ["Conversation", "Run", "Step"]
