"""A flow's patterns, compiled: its templates, and slots that have learned from its examples."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from agent.values import Json
from flows.language.argument_spans import place, value_of
from flows.language.matching import Budget, Fit, match
from flows.language.parameters import Example, Parameter
from flows.language.slots import Filling, Sample, Slot, learn_slot
from flows.language.tasks import Task
from flows.language.templates import PatternError, Template, cut, parse
from flows.language.words import words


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
        """The pattern that accounts for the whole task with the least doubt, and then with the least that is new."""
        fits = ((each, match(each.template, self.slots, task, budget, each.strict)) for each in self.patterns)
        found = [(pattern, self.completed(pattern, fit)) for pattern, fit in fits if fit]

        def rank(pattern: Pattern, fit: Fit) -> tuple[int, ...]:
            return fit.cost, any(each.novel for each in fit.fillings.values()), -len(pattern.template.fixed)

        return min(found, key=lambda both: rank(*both), default=None)

    def completed(self, pattern: Pattern, fit: Fit) -> Fit:
        """With the arguments that the wording implies."""
        fillings = {name: Filling("", value) for name, value in pattern.implied.items()} | fit.fillings
        return Fit({name: fillings[name] for name in self.slots}, fit.objections)

    def kin(self, pattern: Pattern, paraphrases: Sequence[str] = ()) -> list[Template]:
        """The wordings that mean the same as one of them, which comes first."""
        others = [other for other in self.patterns if other is not pattern and other.implied == pattern.implied]
        written = [each for each in map(parse, paraphrases) if set(each.names) == set(pattern.template.names)]
        return [one.template for one in (pattern, *others)] + written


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
            Sample(example.task[start:end], value_of(parameter, example), example.today, _next(example.task[end:]))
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


def _next(text: str) -> str:
    return "".join(word.text for word in words(text[:20])[:1])
