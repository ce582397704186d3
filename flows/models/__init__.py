from flows.models.flows import Allowance, FlowExample, FlowVersion, SavedFlow

__all__ = ["Allowance", "FlowExample", "FlowVersion", "SavedFlow"]
