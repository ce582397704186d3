"""A form made from a flow's parameters. `flows.replay.typed_values` reads what comes back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from agent.values import Json
from cuga_site.chat.results.readable import as_text
from flows.language.parameters import Parameter
from flows.programs.conversions import ISO_DATE

PREFIX = "argument."
HINTS = {"int": "a whole number", "float": "a number", "str": "text", "bool": "true or false"}


@dataclass(frozen=True)
class Field:
    parameter: Parameter
    text: str
    is_date: bool = False

    @property
    def name(self) -> str:
        return PREFIX + self.parameter.name

    @property
    def choices(self) -> list[str]:
        return ["true", "false"] if self.parameter.type == "bool" else list(map(as_text, self.parameter.choices))

    @property
    def hint(self) -> str:
        return "a date" if self.is_date else HINTS.get(self.parameter.type, "a list, with commas between its items")

    @property
    def example(self) -> str:
        return _text(self.parameter.example)

    @property
    def multiline(self) -> bool:
        return "\n" in self.text


def fields_of(parameters: Sequence[Json], values: Mapping[str, Json], taught: Sequence[Json] = ()) -> list[Field]:
    """A field is for a date if all values that it has or was taught are dates."""
    fields = []
    for parameter in map(Parameter.load, parameters):
        text = _text(values.get(parameter.name, parameter.default))
        seen = [*(_text(example["arguments"].get(parameter.name)) for example in taught), *filter(None, [text])]
        is_date = parameter.type == "str" and bool(seen) and all(map(ISO_DATE.fullmatch, seen))
        fields.append(Field(parameter, text, is_date))
    return fields


def changed_arguments(fields: Sequence[Field], posted: Mapping[str, Json]) -> dict[str, Json]:
    """Only what was edited, so that a value which text cannot carry (a list item with a comma) stays as it is."""
    typed = ((field, posted.get(field.name, field.text).replace("\r\n", "\n")) for field in fields)
    return {field.parameter.name: text for field, text in typed if text != field.text}


def _text(value: Json) -> str:
    if isinstance(value, list):
        return ", ".join(map(as_text, value))
    return "" if value is None else as_text(value)
