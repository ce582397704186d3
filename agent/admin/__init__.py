from agent.admin import model_connection, runs, servers

__all__ = ["model_connection", "runs", "servers"]
