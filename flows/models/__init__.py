from flows.models.charts import ChartChoice
from flows.models.files import FlowFile
from flows.models.flows import Allowance, FlowExample, FlowVersion, FormerName, SavedFlow, allowance_for
from flows.models.wordings import FlowChange, Paraphrase, Revision, Wording

__all__ = [
    "Allowance",
    "ChartChoice",
    "FlowChange",
    "FlowExample",
    "FlowFile",
    "FlowVersion",
    "FormerName",
    "Paraphrase",
    "Revision",
    "SavedFlow",
    "Wording",
    "allowance_for",
]
