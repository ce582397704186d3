from datetime import date

from flows.language.learn_patterns import patterns_from
from flows.language.matching import Budget
from flows.language.parameters import Example, Parameter
from flows.language.patterns import compile_patterns
from flows.language.tasks import Task

TODAY = date(2024, 1, 10)  # a Wednesday


def taught(examples, parameters=None, known=None):
    """The patterns that {task: arguments} teach."""
    examples = [Example(task, arguments, TODAY) for task, arguments in examples.items()]
    parameters = parameters or [Parameter(name, _type(value)) for name, value in examples[0].arguments.items()]
    return compile_patterns(parameters, examples, patterns_from(parameters, examples), known)


def sure(patterns, task):
    """The arguments that a task replays with, if it does."""
    found = patterns.fit(Task(task, TODAY), Budget())
    return found[1].arguments if found and not found[1].doubts else None


def doubt(patterns, task):
    return patterns.fit(Task(task, TODAY), Budget())[1].doubts[0].why


def _type(value):
    return f"list[{_type(value[0])}]" if isinstance(value, list) else type(value).__name__
