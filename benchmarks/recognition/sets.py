"""A set is flows to teach and tasks with the right decision: {flows: [{name, examples}], tasks: [...]}."""

import re
from collections import Counter
from datetime import date

from django.db import transaction

from flows.language.learn_patterns import check_patterns, patterns_from
from flows.language.parameters import Example, Parameter
from flows.models import FlowVersion, SavedFlow
from flows.recognition.recognise import recognise

TODAY = date(2024, 1, 10)
PARTS = ("development", "held-out")


def store(owner, name, examples, parameters=None, **fields):
    """A flow with all that recognising needs, and no code. `examples` maps tasks to their arguments."""
    taught = [Example(task, arguments, TODAY) for task, arguments in examples.items()]
    parameters = parameters or [Parameter(key, type(value).__name__) for key, value in taught[0].arguments.items()]
    patterns = patterns_from(parameters, taught)
    assert not (problems := check_patterns(parameters, taught, patterns)), problems
    with transaction.atomic():
        flow = SavedFlow.objects.create(owner=owner, name=name)
        flow.current = FlowVersion.objects.create(
            flow=flow,
            number=1,
            parameters=[parameter.stored() for parameter in parameters],
            patterns=patterns,
            taught=[example.stored() for example in taught],
            **fields,
        )
        flow.save()
    return flow


def part_of(data, part):
    """The first, third, fifth flow and so on are for development, with their tasks; the others are held out.

    Tasks that have no flow take turns in the same way. Both parts teach every flow, since flows compete for a task.
    """
    own = slice(PARTS.index(part), None, 2)
    names = {flow["name"] for flow in data["flows"][own]}
    flowless = [case for case in data["tasks"] if not case["flow"]]
    return data | {"tasks": [case for case in data["tasks"] if case["flow"] in names] + flowless[own]}


def judged(owner, data):
    """Teach a set, and return each task with its match and whether that is the right one."""
    for flow in data["flows"]:
        store(owner, flow["name"], {example["task"]: example["arguments"] for example in flow["examples"]})
    matches = [(case, recognise(owner, case["task"], TODAY)) for case in data["tasks"]]
    return [(case, match, _is_right(case, match)) for case, match in matches]


def tally(verdicts):
    """Counts by kind, by (kind, decision) for right matches, and by ("wrong", decision) for the others."""
    counts = Counter()
    for case, match, right in verdicts:
        counts.update([case["kind"], (case["kind"] if right else "wrong", match.decision)])
    return counts


def _is_right(case, match):
    found = [(use.flow, _plain(use.arguments)) for use in match.uses]
    return bool(case["flow"]) and found == [(case["flow"], _plain(case["arguments"]))]


def _plain(arguments):
    return {name: re.sub(r"(?<=\d)\.0+$|[^\w.-]|\.$", "", str(value).lower()) for name, value in arguments.items()}
