"""Which of WorkBench's task families memory was developed on, and which it is scored on."""

import hashlib
from dataclasses import dataclass

from benchmarks.workbench.__main__ import families_in, published

DEVELOPMENT, MET = 8, 16  # families. The others are never met.


@dataclass(frozen=True)
class Part:
    met: list[list[dict]]  # each family's tasks, in the data set's order
    unmet: list[list[dict]]


def parts_of(folder):
    """By a hash of each family's template. A task whose right answer is to do nothing would reward a failure."""
    families = families_in(folder)
    order = sorted(families, key=lambda template: hashlib.sha256(template.encode()).digest())
    tasks = [[row for row in families[template] if published(row)] for template in order]
    development, test = tasks[:DEVELOPMENT], tasks[DEVELOPMENT:]
    return {"development": Part(development[:5], development[5:]), "test": Part(test[:MET], test[MET:])}
