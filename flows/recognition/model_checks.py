"""Checking what a model claims about a task against the task's own words."""

from agent.values import Json, preview, shorten
from flows.language.alignment import apart_from
from flows.language.argument_spans import occurrences
from flows.language.differences import contradiction, unexplained
from flows.language.matching import Task
from flows.language.parameters import Example, Parameter
from flows.language.patterns import Pattern, Patterns
from flows.language.values.plausibility import Setting


def contradicts(patterns: Patterns, task: Task) -> bool:
    """Whether a task cannot mean a flow, whatever the arguments."""
    said = [word for word in task.words if not word.quoted]
    return all(contradiction(said, task.text, pattern, patterns.kin(pattern)) for pattern in patterns.patterns)


def ungrounded(patterns: Patterns, task: Task, arguments: dict[str, Json]) -> str:
    """A clause that says why a task does not mean a flow with these arguments."""
    stretches, unsaid = [], []
    for name, slot in patterns.slots.items():
        spans = occurrences(slot.parameter, arguments[name], Example(task.text, {}, task.today))
        inside = [at for at, word in enumerate(task.words) if spans and spans[0][0] <= word.start < spans[0][1]]
        if not inside:
            unsaid.append(slot.parameter)
            continue
        stretches.append((inside[0], inside[-1]))
        text = task.text[slice(*spans[0])]
        filling = slot.read(text, task.today, Setting(), task.words[inside[0]].quoted)
        if filling and filling.doubt and filling.doubt.grave:
            return f"“{shorten(text, 60)}” as {name} {filling.doubt.why}"
    said, objections = apart_from(task, stretches), []
    for pattern in patterns.patterns:
        kin = patterns.kin(pattern)
        if invented := next((one.name for one in unsaid if not _implied(one, arguments[one.name], pattern)), ""):
            objections.append(f"the task does not say that {invented} is {preview(arguments[invented], 60)}")
        else:
            objections.append(contradiction(said, task.text, pattern, kin) or unexplained(said, task.text, kin))
    return objections[0] if objections and all(objections) else ""


def _implied(parameter: Parameter, value: Json, pattern: Pattern) -> bool:
    if parameter.name in pattern.implied:
        return value == pattern.implied[parameter.name]
    return value in parameter.choices or (not parameter.required and value == parameter.default)
