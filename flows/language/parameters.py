"""What a flow tells the language layer about itself."""

from dataclasses import dataclass
from datetime import date

from agent.values import Json

TYPES = ("str", "int", "float", "bool", "list[str]", "list[int]", "list[float]")


@dataclass(frozen=True)
class Parameter:
    """A parameter of a flow's function."""

    name: str
    type: str  # one of TYPES
    required: bool = True
    default: Json = None
    choices: tuple[Json, ...] = ()  # of a Literal: no other value is valid

    @classmethod
    def load(cls, stored: dict[str, Json]) -> "Parameter":
        choices = tuple(stored.get("choices", ()))
        return cls(stored["name"], stored["type"], "default" not in stored, stored.get("default"), choices)

    def stored(self) -> dict[str, Json]:
        default = {} if self.required else {"default": self.default}
        choices = {"choices": list(self.choices)} if self.choices else {}
        return {"name": self.name, "type": self.type, **default, **choices}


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
