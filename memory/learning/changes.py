"""Show how an argument's value was mended, by the same change to a made-up value. No real value reaches a tip.

A value is read as pieces: runs of letters, and runs of digits. The change is where each piece went, how it is spelled
there, and what stands around it.
"""

import json
import math
import re
from collections.abc import Callable

from agent.values import Json, leaves

PIECE = re.compile(r"[^\W\d_]+|[0-9]*[1-9][0-9]*")
ISO_DAY = re.compile(r"(\d{4})-(\d\d)-(\d\d)")
WORDS = ("abc", "def", "ghi", "jkl", "mno", "pqr", "stu", "xyz")
YEAR, NUMBERS = "2001", ("12", "31", "23", "45", "56", "67", "89", "98")  # in this order they make a date and a time
LONGEST_VALUE, MOST_NEW_LETTERS = 100, 8
UNITS = (60, 100, 1000)

Example = tuple[Json, Json]


def rule_for(name: str, wrong: Json, right: Json) -> str:
    """Such as `in another form: for "abc" write code="ABC"`. Empty where one value is not the other, rewritten."""
    if not (example := _rescaled(wrong, right) or _rewritten(wrong, right)):
        return ""
    if layout := _date_layout(wrong, right):
        return date_rule(name, layout)
    return f"in another form: for {literal(example[0])} write {name}={literal(example[1])}"


def date_rule(name: str, layout: str) -> str:
    """From an example alone, a small model does not see how a date's parts move."""
    example = layout.replace("YYYY", "2001").replace("MM", "12").replace("DD", "31")
    return f'as {layout}: for "2001-12-31" write {name}={literal(example)}'


def literal(value: Json) -> str:
    return repr(value) if value is None or isinstance(value, bool) else json.dumps(value)


def _date_layout(wrong: Json, right: Json) -> str:
    if not (isinstance(right, str) and (day := ISO_DAY.fullmatch(str(wrong)))):
        return ""
    layout = right.replace(day[1], "YYYY", 1).replace(day[2], "MM", 1).replace(day[3], "DD", 1)
    return layout if all(part in layout for part in ("YYYY", "MM", "DD")) else ""


def _rescaled(wrong: Json, right: Json) -> Example | None:
    if type(wrong) is bool:
        return (wrong, right) if str(right).lower() in (str(wrong).lower(), str(int(wrong))) else None
    if {type(wrong), type(right)} <= {int, float} and 0 < abs(wrong) < 1e15 and abs(right) < 1e15:
        for factor in UNITS:
            if math.isclose(wrong * factor, right):
                return 2.5, int(2.5 * factor)
            if math.isclose(wrong / factor, right):
                return 2 * factor, 2
    return None


def _rewritten(wrong: Json, right: Json) -> Example | None:
    old, new = ([str(leaf) for _, leaf in leaves(value)] for value in (wrong, right))
    pieces = [piece.lower() for text in old for piece in PIECE.findall(text)]
    # 05/05/2030 does not show whether the day or the month comes first.
    if len(literal([wrong, right])) > 2 * LONGEST_VALUE or not len(set(pieces)) == len(pieces) <= len(WORDS):
        return None
    stand_ins = _stand_ins(pieces)
    added = [run for text in new for run in PIECE.findall(text) if not _carried(run, stand_ins)]
    if len(added) == sum(len(PIECE.findall(text)) for text in new) or (added and not _is_affix(added, old, new)):
        return None

    def made_up(text: str) -> str:
        return PIECE.sub(lambda run: _carried(run[0], stand_ins) or run[0], text)

    example = _mapped(wrong, made_up), _mapped(right, made_up)
    return example if literal(example[0]) != literal(example[1]) else None


def _stand_ins(pieces: list[str]) -> dict[str, str]:
    """Each as long as its piece, if that is a number, and with its leading zeros."""
    found = {piece: WORDS[place] for place, piece in enumerate(each for each in pieces if not each.isdigit())}
    numbers = [piece for piece in pieces if piece.isdigit()]
    if len(numbers) > 1 and (year := next((piece for piece in numbers if len(piece) == len(YEAR)), "")):
        found[year] = YEAR
    for place, piece in enumerate(each for each in numbers if each not in found):
        digits = len(piece.lstrip("0"))
        found[piece] = (str(8 - place) if digits == 1 else (NUMBERS[place] * digits)[:digits]).zfill(len(piece))
    return found


def _carried(run: str, stand_ins: dict[str, str]) -> str:
    """The stand-in for a run that is one piece with other zeros, or some pieces in any letter case."""
    if same := next((piece for piece in stand_ins if run.isdigit() and piece.lstrip("0") == run.lstrip("0")), ""):
        return stand_ins[same].lstrip("0").zfill(len(run))
    parts = re.findall("|".join(sorted(stand_ins, key=len, reverse=True)), run, re.IGNORECASE)
    if "".join(parts) != run or len({part.lower() for part in parts} & stand_ins.keys()) < len(parts):
        return ""
    spellings = (str.upper if part.isupper() else str.title if part.istitle() else str.lower for part in parts)
    return "".join(spell(stand_ins[part.lower()]) for spell, part in zip(spellings, parts, strict=True))


def _is_affix(added: list[str], old: list[str], new: list[str]) -> bool:
    """A few letters around the whole value. More would be another value, and not another form."""
    kept_whole = all(piece.lower() in "".join(new).lower() for text in old for piece in PIECE.findall(text))
    spaces = "".join(new).count(" ") > "".join(old).count(" ")
    return kept_whole and not spaces and "".join(added).isalpha() and len("".join(added)) <= MOST_NEW_LETTERS


def _mapped(value: Json, change: Callable[[str], str]) -> Json:
    if isinstance(value, dict):
        return {key: _mapped(each, change) for key, each in value.items()}
    if isinstance(value, list):
        return [_mapped(each, change) for each in value]
    if type(value) is int or (type(value) is float and "e" not in str(value) and math.isfinite(value)):
        return type(value)(change(str(value)))
    return change(value) if isinstance(value, str) else None
