"""Read settings.toml and CUGA_<SECTION>__<KEY> variables into typed settings."""

import difflib
import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from agent.config import Config
from agent.text_files import decode_text
from cuga_site.home.folders import HomeError
from cuga_site.home.ibm_settings import is_ibm_only

KEYS = [f"{name}.{key}" for name, section in Config() for key in type(section).model_fields]
VARIABLE = re.compile(r"CUGA_([A-Z_]+?)__([A-Z0-9_]+)")


@dataclass(frozen=True)
class Configuration:
    config: Config
    ignored: list[str]  # keys that only IBM's CUGA knows


def read_configuration(home: Path, environment: Mapping[str, str]) -> Configuration:
    path = home / "settings.toml"
    given = {key: (value, path.name) for key, value in _read_file(path).items()}
    for name, text in environment.items():
        if found := VARIABLE.fullmatch(name):
            given[f"{found[1]}.{found[2]}".lower()] = text, name
    sections: dict[str, dict[str, Any]] = {}
    ignored, problems = [], []
    for key, (value, source) in given.items():
        if key in KEYS:
            section, name = key.split(".")
            sections.setdefault(section, {})[name] = value
        elif is_ibm_only(key):
            ignored.append(key)
        else:
            problems.append(f"{source}: unknown setting {key}.{_nearest_key(key)}")
    try:
        config = Config.model_validate(sections)
    except ValidationError as error:
        problems += [_wrong_value(details, given) for details in error.errors()]
    if problems:
        raise HomeError("\n".join(problems))
    if {config.advanced_features.enable_memory, config.evolve.enabled} == {True, False}:
        raise HomeError("advanced_features.enable_memory and evolve.enabled are one switch, but disagree. Remove one.")
    return Configuration(config, ignored)


def _read_file(path: Path) -> dict[str, Any]:
    try:
        document = tomllib.loads(decode_text(path.read_bytes()))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise HomeError(f"{path} cannot be read: {error}") from None
    flat: dict[str, Any] = {}
    for section, table in document.items():
        flat |= {f"{section}.{key}": table[key] for key in table} if isinstance(table, dict) else {section: table}
    return flat


def _nearest_key(key: str) -> str:
    by_name = {known.split(".")[1]: known for known in KEYS}
    name = key.split(".")[-1].lower()
    nearest = _nearest(key.lower(), KEYS, 0.9) or by_name.get(_nearest(name, by_name, 0.7) or "")
    nearest = nearest or _nearest(key.lower(), KEYS, 0.6)
    return f" Did you mean {nearest}?" if nearest else " The settings are listed in docs/settings.md."


def _wrong_value(details: ErrorDetails, given: Mapping[str, tuple[Any, str]]) -> str:
    key = ".".join(map(str, details["loc"][:2]))
    value, source = given[key]
    rule = details["msg"].removeprefix("Value error, ").removeprefix("Input ").removeprefix("String ")
    choices = re.findall(r"'(\w+)'", rule) if details["type"] == "literal_error" else []
    nearest = _nearest(str(value).lower(), choices, 0.6)
    return f"{source}: {key} is {value!r}, but {rule}." + (f" Did you mean {nearest!r}?" if nearest else "")


def _nearest(word: str, candidates: Iterable[str], cutoff: float) -> str | None:
    return next(iter(difflib.get_close_matches(word, list(candidates), 1, cutoff)), None)
