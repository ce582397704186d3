from memory.models.guidelines import Guideline, Use
from memory.models.index import Embedding, Erasure
from memory.models.namespaces import Namespace
from memory.models.trajectories import Outcome, Trajectory

__all__ = ["Embedding", "Erasure", "Guideline", "Namespace", "Outcome", "Trajectory", "Use"]
