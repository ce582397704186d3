from flows.models.flows import Allowance, FlowExample, FlowVersion, SavedFlow
from flows.models.wordings import FlowChange, Revision, Wording

__all__ = ["Allowance", "FlowChange", "FlowExample", "FlowVersion", "Revision", "SavedFlow", "Wording"]
