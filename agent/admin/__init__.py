from agent.admin import servers

__all__ = ["servers"]
