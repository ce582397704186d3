"""What a flow tells the language layer about itself."""

from dataclasses import dataclass, field
from datetime import date

from agent.values import Json

TYPES = ("str", "int", "float", "bool", "list[str]", "list[int]", "list[float]")
NOTES = ("description", "example", "case", "refused")


@dataclass(frozen=True)
class Parameter:
    """A parameter of a flow's function."""

    name: str
    type: str  # one of TYPES
    required: bool = True
    default: Json = None
    choices: tuple[Json, ...] = ()  # of a Literal: no other value is valid
    description: str = field(default="", compare=False)
    example: Json = field(default=None, compare=False)
    case: str = field(default="", compare=False)  # "lower", "upper" or "title", in which its values go out
    refused: dict[str, str] = field(default_factory=dict, compare=False)  # what a value may not hold, and where

    @classmethod
    def load(cls, stored: dict[str, Json]) -> "Parameter":
        choices, notes = tuple(stored.get("choices", ())), {name: stored[name] for name in NOTES if name in stored}
        return cls(stored["name"], stored["type"], "default" not in stored, stored.get("default"), choices, **notes)

    def stored(self) -> dict[str, Json]:
        default = {} if self.required else {"default": self.default}
        choices = {"choices": list(self.choices)} if self.choices else {}
        notes = {name: value for name in NOTES if (value := getattr(self, name)) not in (None, "", {})}
        return {"name": self.name, "type": self.type, **default, **choices, **notes}


@dataclass(frozen=True)
class Example:
    """A task, and the arguments that it meant on the day it was given."""

    task: str
    arguments: dict[str, Json]
    today: date

    @classmethod
    def load(cls, stored: dict[str, Json]) -> "Example":
        return cls(stored["task"], stored["arguments"], date.fromisoformat(stored["today"]))

    def stored(self) -> dict[str, Json]:
        return {"task": self.task, "arguments": self.arguments, "today": self.today.isoformat()}
