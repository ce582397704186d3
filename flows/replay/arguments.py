"""Check a flow's arguments, whether they come as JSON, from a form or from a spreadsheet's cells."""

import math
import re
from collections.abc import Mapping
from datetime import date

from agent.errors import Refused
from agent.values import Json, leaves, preview, storable
from flows.language.parameters import Parameter
from flows.language.values.readings import readings
from flows.models import FlowVersion
from flows.programs.conversions import ISO_DATE
from flows.programs.quoting.languages import OPTION, holds

FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
TIME = re.compile(r"\d\d:\d\d")
ANY_DAY = date(2000, 1, 1)  # numbers read the same on every day
NAME_PARTICLES = frozenset({"of", "the", "de", "del", "della", "da", "di", "du", "la", "le", "van", "von", "der", "al"})
EXPECTED = {"int": "a whole number", "float": "a number", "bool": "true or false", "str": "text"}


def checked_arguments(
    version: FlowVersion, given: Mapping[str, Json], today: date, user_id: int | None
) -> dict[str, Json]:
    """The arguments in their parameters' types, and spelled as the flow's tools spell them."""
    arguments, known_values = typed_arguments(parameters := version.signature, given), version.known_to(user_id)
    for parameter, (name, value) in zip(parameters, arguments.items(), strict=True):
        taught = [example["arguments"].get(name) for example in version.taught]
        if isinstance(value, str) and all(isinstance(each, str) and ISO_DATE.fullmatch(each) for each in taught):
            arguments[name] = _date(name, value, today)
        elif isinstance(value, list):
            listed, items = known_values.get(name, {}).get("values", []), [each for _, each in leaves(taught)]
            arguments[name] = [_as_known(each, listed, items) if isinstance(each, str) else each for each in value]
        elif isinstance(value, str) and all(isinstance(each, str) and TIME.fullmatch(each) for each in taught):
            arguments[name] = _time(value)
        elif isinstance(value, str):
            known = known_values.get(name, {}).get("values", [])
            value = _as_known(value, known, taught)
            arguments[name] = value if value in known else _in_case(value, parameter.case)
        _refuse_marks(parameter, arguments[name])
    return arguments


def typed_arguments(parameters: list[Parameter], given: Mapping[str, Json]) -> dict[str, Json]:
    names = [parameter.name for parameter in parameters]
    if unknown := [name for name in given if name not in names]:
        raise Refused(f"There is no parameter {preview(unknown[0], 80)}. The flow takes: {', '.join(names) or 'none'}.")
    arguments = {}
    for parameter in parameters:
        value = given.get(parameter.name)
        if value is not None and not (value == "" and parameter.type != "str"):
            arguments[parameter.name] = _typed(parameter, value)
        elif parameter.required:
            raise Refused(f"The argument {parameter.name} is missing.")
        else:
            arguments[parameter.name] = parameter.default
    return arguments


def _typed(parameter: Parameter, value: Json) -> Json:
    name, kind = parameter.name, parameter.type
    if kind.startswith("list["):
        items = (
            [item.strip() for item in re.split(r"[,;\n]", value) if item.strip()] if isinstance(value, str) else value
        )
        return [_scalar(name, kind[5:-1], item) for item in (items if isinstance(items, list) else [items])]
    value = _scalar(name, kind, value)
    choices = {str(choice).casefold(): choice for choice in parameter.choices}
    if choices and str(value).casefold() not in choices:
        raise Refused(f"{name} is {preview(value, 80)}, but has to be one of: {', '.join(map(str, choices.values()))}.")
    return choices.get(str(value).casefold(), value)


def _scalar(name: str, kind: str, value: Json) -> Json:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if kind == "str" and (isinstance(value, str) or is_number):
        return storable(str(value))
    if kind == "bool" and str(value).strip().lower() in FLAGS:
        return FLAGS[str(value).strip().lower()]
    if kind in ("int", "float"):
        numbers = [value] if is_number else _whole_readings(value, "number", ANY_DAY) if isinstance(value, str) else []
        if len(numbers) == 1 and (isinstance(numbers[0], int) or math.isfinite(numbers[0])):
            if numbers[0] == int(numbers[0]):
                return int(numbers[0])
            if kind == "float":
                return numbers[0]
    raise Refused(f"{name} is {preview(value, 80)}, but has to be {EXPECTED[kind]}.")


def _date(name: str, text: str, today: date) -> str:
    days = _whole_readings(re.sub(r"[ T]00:00(?::00)?$", "", text), "date", today)
    if len(days) != 1:
        raise Refused(
            f"{name} is {preview(text, 80)}, which is {'ambiguous' if days else 'no date'}. Write YYYY-MM-DD."
        )
    return days[0]


def _time(text: str) -> str:
    """As 09:30 or 15:00, where the text leaves no doubt."""
    times = _whole_readings(text.zfill(5) if ":" in text else text, "time", ANY_DAY)
    return times[0] if len(times) == 1 else text


def _whole_readings(text: str, kind: str, today: date) -> list[Json]:
    text = text.strip()[:200]
    whole = (each for each in readings(text, today) if (each.kind, each.start, each.end) == (kind, 0, len(text)))
    return list(dict.fromkeys(each.value for each in whole))


def _refuse_marks(parameter: Parameter, value: Json) -> None:
    for mark, place in parameter.refused.items():
        if any(isinstance(text, str) and holds(text, mark) for _, text in leaves(value)):
            what = "start with a dash" if mark == OPTION else f"hold {mark!r}"
            raise Refused(f"{parameter.name} is {preview(value, 80)}, but may not {what}, since it goes into {place}.")


def _in_case(text: str, case: str) -> str:
    """Capitals that say something of their own stay, as in McKay or IBM among names."""
    words = text.split(" ")
    if case == "title" and text.islower() and len(words) <= 3 and re.fullmatch(r"[^\d_@/.]+", text):
        return " ".join(word if index and word in NAME_PARTICLES else word.title() for index, word in enumerate(words))
    if case == "lower" and re.fullmatch(r"[A-Z](?:[a-z_-]*|[A-Z_-]*)", text):
        return text.lower()
    return text.upper() if case == "upper" and len(words) == 1 and (text.islower() or re.search(r"\d", text)) else text


def _as_known(text: str, known: list[Json], taught: list[Json]) -> str:
    """Turn "utah" into "Utah", if the examples too were spelled exactly as a tool spells them."""
    if text in known or not all(value in known for value in taught):
        return text
    spellings = [value for value in known if isinstance(value, str) and value.casefold() == text.casefold()]
    return spellings[0] if len(spellings) == 1 else text
