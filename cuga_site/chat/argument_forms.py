"""A form made from a flow's parameters. `flows.arguments` checks what comes back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from agent.values import Json
from cuga_site.chat.result_tables import as_text
from flows.language.parameters import Parameter

PREFIX = "argument."
HINTS = {"int": "a whole number", "float": "a number", "str": "text", "bool": "true or false"}


@dataclass(frozen=True)
class Field:
    parameter: Parameter
    text: str

    @property
    def name(self) -> str:
        return PREFIX + self.parameter.name

    @property
    def choices(self) -> list[str]:
        return ["true", "false"] if self.parameter.type == "bool" else list(map(as_text, self.parameter.choices))

    @property
    def hint(self) -> str:
        return HINTS.get(self.parameter.type, "a list, with commas between its items")

    @property
    def example(self) -> str:
        return _text(self.parameter.example)

    @property
    def multiline(self) -> bool:
        return "\n" in self.text


def fields_of(parameters: Sequence[Json], values: Mapping[str, Json]) -> list[Field]:
    loaded = map(Parameter.load, parameters)
    return [Field(parameter, _text(values.get(parameter.name, parameter.default))) for parameter in loaded]


def changed_arguments(fields: Sequence[Field], posted: Mapping[str, Json]) -> dict[str, Json]:
    """Only what was edited, so that a value which text cannot carry (a list item with a comma) stays as it is."""
    typed = ((field, posted.get(field.name, field.text).replace("\r\n", "\n")) for field in fields)
    return {field.parameter.name: text for field, text in typed if text != field.text}


def _text(value: Json) -> str:
    if isinstance(value, list):
        return ", ".join(map(as_text, value))
    return "" if value is None else as_text(value)
