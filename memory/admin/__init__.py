from memory.admin import guidelines, namespaces, trajectories

__all__ = ["guidelines", "namespaces", "trajectories"]
