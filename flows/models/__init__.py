from flows.models.charts import ChartChoice
from flows.models.files import FlowFile
from flows.models.flows import Allowance, FlowExample, FlowVersion, FormerName, SavedFlow, allowance_for
from flows.models.proposals import Proposal, Solution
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
    "Proposal",
    "Revision",
    "SavedFlow",
    "Solution",
    "Wording",
    "allowance_for",
]
