from flows.models.charts import ChartChoice
from flows.models.files import FlowFile
from flows.models.flows import Allowance, FlowExample, FlowVersion, SavedFlow
from flows.models.wordings import FlowChange, Revision, Wording

__all__ = [
    "Allowance",
    "ChartChoice",
    "FlowChange",
    "FlowExample",
    "FlowFile",
    "FlowVersion",
    "Revision",
    "SavedFlow",
    "Wording",
]
