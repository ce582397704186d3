from agent.admin import runs, servers

__all__ = ["runs", "servers"]
