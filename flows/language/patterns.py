"""A flow's patterns, compiled: its templates, and slots that have learned from its examples."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from agent.values import Json
from flows.language.argument_spans import place, value_of
from flows.language.matching import Budget, Fit, Task, match
from flows.language.parameters import Example, Parameter
from flows.language.slots import Sample, Slot, learn_slot
from flows.language.templates import PatternError, Template, cut, parse


@dataclass(frozen=True)
class Pattern:
    template: Template
    implied: dict[str, Json]  # the arguments that this wording gives by leaving them out
    strict: bool  # it leaves out a count, which only its singular then gives


@dataclass(frozen=True)
class Patterns:
    patterns: tuple[Pattern, ...]
    slots: Mapping[str, Slot]
    examples: tuple[Example, ...] = ()

    def fit(self, task: Task, budget: Budget) -> tuple[Pattern, Fit] | None:
        """The pattern that accounts for the whole task with the least doubt, and then with the most fixed words."""
        fits = []
        for pattern in self.patterns:
            possible = pattern.template.stems <= task.stems
            if possible and (fit := match(pattern.template, self.slots, task, budget, pattern.strict)):
                arguments = pattern.implied | fit.arguments
                fits.append((pattern, Fit({name: arguments[name] for name in self.slots}, fit.doubts)))
        return min(fits, key=lambda found: (found[1].cost, -len(found[0].template.fixed)), default=None)

    def kin(self, pattern: Pattern) -> list[Template]:
        """The wordings that mean the same as one of them, which comes first."""
        others = [other for other in self.patterns if other is not pattern and other.implied == pattern.implied]
        return [one.template for one in (pattern, *others)]


def compile_patterns(
    parameters: Sequence[Parameter],
    examples: Sequence[Example],
    patterns: Sequence[str],
    known_values: Mapping[str, Json] | None = None,
) -> Patterns:
    """Patterns that are unusable, as `check_patterns` would say, are left out."""
    placings = place(parameters, examples)
    slots = {}
    for parameter in parameters:
        samples = [
            Sample(example.task[start:end], value_of(parameter, example), example.today)
            for example, placing in zip(examples, placings, strict=True)
            for (start, end), name in placing
            if name == parameter.name
        ]
        slots[parameter.name] = learn_slot(parameter, samples, (known_values or {}).get(parameter.name))
    taught = {parse(cut(e.task, placing)).key: e for e, placing in zip(examples, placings, strict=True)}
    compiled = []
    for text in dict.fromkeys(patterns):
        with suppress(PatternError):
            compiled.append(compile_pattern(text, slots, examples, taught))
    return Patterns(tuple(compiled), slots, tuple(examples))


def compile_pattern(
    text: str, slots: Mapping[str, Slot], examples: Sequence[Example], taught: Mapping[str, Example]
) -> Pattern:
    template = parse(text)
    if unknown := [name for name in template.names if name not in slots]:
        known = ", ".join(slots) or "none"
        raise PatternError(f"“{text}” has the slot {{{unknown[0]}}}, but the flow's parameters are: {known}.")
    if not template.fixed and template.names:
        raise PatternError(
            f"“{text}” has no word of its own, so it would match any task. Add words that name the task."
        )
    missing = [slot for name, slot in slots.items() if name not in template.names]
    implied = {slot.parameter.name: _implied(template, slot, slots, examples, taught) for slot in missing}
    return Pattern(template, implied, strict=any(slot.counts for slot in missing))


def _implied(
    template: Template,
    slot: Slot,
    slots: Mapping[str, Slot],
    examples: Sequence[Example],
    taught: Mapping[str, Example],
) -> Json:
    parameter = slot.parameter
    if template.key in taught:
        return value_of(parameter, taught[template.key])
    for example in examples:
        fit = match(template, slots, Task(example.task, example.today), Budget(), strict=True)
        if fit and not fit.doubts and not any(sample.value == value_of(parameter, example) for sample in slot.samples):
            return value_of(parameter, example)
    if not parameter.required:
        return parameter.default
    if examples and not slot.samples and len({repr(value_of(parameter, example)) for example in examples}) == 1:
        return value_of(parameter, examples[0])
    raise PatternError(f"“{template.text}” lacks the slot {{{parameter.name}}}, which has no default.")
