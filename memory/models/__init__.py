from memory.models.guidelines import Guideline, Rivalry, Use
from memory.models.index import Embedding, Erasure
from memory.models.namespaces import Namespace
from memory.models.remarks import Remark
from memory.models.trajectories import Outcome, Precedent, Trajectory

__all__ = [
    "Embedding",
    "Erasure",
    "Guideline",
    "Namespace",
    "Outcome",
    "Precedent",
    "Remark",
    "Rivalry",
    "Trajectory",
    "Use",
]
