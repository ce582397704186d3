"""Put into words how an argument's value was mended. Examples are made up, so that no real value reaches a tip."""

import json
import re
from collections.abc import Callable
from datetime import UTC, datetime

from agent.values import Json

SAMPLE_DAY = datetime(2001, 12, 31, tzinfo=UTC)
DAYS = ("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y", "%Y/%m/%d", "%Y%m%d")
MOMENTS = (*DAYS, "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M")
SPELLED = {"%Y": "YYYY", "%m": "MM", "%d": "DD", "%H": "hh", "%M": "mm", "%S": "ss"}
RESPELLINGS: dict[str, Callable[[str], str]] = {
    "in upper case": str.upper,
    "in lower case": str.lower,
    "with a first capital": str.title,
    "with underscores for spaces": lambda text: text.replace(" ", "_"),
    "with hyphens for spaces": lambda text: text.replace(" ", "-"),
    "in lower case with underscores": lambda text: text.lower().replace(" ", "_"),
    "in lower case with hyphens": lambda text: text.lower().replace(" ", "-"),
    "in upper case with underscores": lambda text: text.upper().replace(" ", "_"),
    "without spaces": lambda text: text.replace(" ", ""),
}
AFFIX = re.compile(r"[A-Za-z]{0,8}[-_:#/+]?|[-_.][A-Za-z]{1,8}")


def rule_for(name: str, wrong: Json, right: Json) -> str:
    """Such as `in upper case: for "abc" write code="ABC"`. Empty where no rule leads from one value to the other."""
    for rule in (_listed, _dated, _respelled, _affixed, _retyped, _scaled):
        if found := rule(wrong, right):
            how, before, after = found
            return f"{how}: for {literal(before)} write {name}={literal(after)}"
    return ""


def literal(value: Json) -> str:
    return repr(value) if value is None or isinstance(value, bool) else json.dumps(value)


def spelled(form: str) -> str:
    return re.sub("%.", lambda code: SPELLED[code[0]], form)


Rule = tuple[str, Json, Json] | None


def _listed(wrong: Json, right: Json) -> Rule:
    sample = "abc" if isinstance(wrong, str) else 123
    if right == [wrong]:
        return "as a list", sample, [sample]
    if isinstance(wrong, list) and isinstance(right, str) and right.replace(", ", ",") == ",".join(map(str, wrong)):
        return "as one text with commas", ["a", "b"], "a,b"
    return None


def _dated(wrong: Json, right: Json) -> Rule:
    before, after = _readings(wrong), _readings(right)
    forms = [(old, new) for old in before for new in after if old != new and before[old] == after[new]]
    if len({new for _, new in forms}) != 1:  # 05/05/2030 does not show whether the day or the month comes first
        return None
    old, new = forms[0]
    return f"as {spelled(new)}", SAMPLE_DAY.strftime(old), SAMPLE_DAY.strftime(new)


def _readings(value: Json) -> dict[str, object]:
    days: dict[str, object] = {}
    for form in MOMENTS if isinstance(value, str) and len(value) >= 8 else ():
        try:
            days[form] = datetime.strptime(value, form).replace(tzinfo=UTC).date()
        except ValueError:
            continue
    return days


def _respelled(wrong: Json, right: Json) -> Rule:
    if isinstance(wrong, str):
        for how, respell in RESPELLINGS.items():
            if respell(wrong) == right:
                sample = "Abc Def" if "space" in how or " with " in how else "Abc" if "lower" in how else "abc"
                return how, sample, respell(sample)
    return None


def _affixed(wrong: Json, right: Json) -> Rule:
    old, new = str(wrong), str(right)
    sample = "123" if old.isdigit() else "abc"
    shown = 123 if old.isdigit() else sample
    if not (isinstance(right, str) and isinstance(wrong, str | int) and old and old != new):
        return None
    if old.isdigit() and (padded := re.fullmatch(rf"(\D*)(0+{old})", new)) and AFFIX.fullmatch(padded[1]):
        width, prefix = len(padded[2]), padded[1] and f" after {literal(padded[1])}"
        return f"as {width} digits{prefix}", 7, padded[1] + "7".zfill(width)
    if new.endswith(old) and _is_prefix(prefix := new.removesuffix(old), old):
        return f"with the prefix {literal(prefix)}", shown, prefix + sample
    if new.startswith(old) and AFFIX.fullmatch(suffix := new.removeprefix(old)) and not suffix[0].isalpha():
        return f"with the ending {literal(suffix)}", shown, sample + suffix
    if new and old.endswith(new) and _is_prefix(prefix := old.removesuffix(new), new):
        return f"without {literal(prefix)}", f"{prefix}123", "123"
    return None


def _is_prefix(prefix: str, rest: str) -> bool:
    return bool(AFFIX.fullmatch(prefix)) and not (prefix[-1:].isalpha() and rest[0].isalpha())


def _retyped(wrong: Json, right: Json) -> Rule:
    if type(wrong) is bool and type(right) is not bool and str(right).lower() in ("0", "1", "true", "false"):
        return "not as a bool", True, 1 if type(right) is int else "1" if str(right).isdigit() else "true"
    if type(wrong) is type(right) or str(wrong) != str(right):
        return None
    return ("as a text", 123, "123") if isinstance(right, str) else ("as a number", "123", 123)


def _scaled(wrong: Json, right: Json) -> Rule:
    if type(wrong) in (int, float) and type(right) in (int, float) and 0 < abs(wrong) < 1e15 and abs(right) < 1e15:
        for factor in (60, 100, 1000):
            if abs(wrong * factor - right) < 1e-6:
                return f"multiplied by {factor}", 2.5, int(2.5 * factor)
            if abs(wrong / factor - right) < 1e-9:
                return f"divided by {factor}", 2 * factor, 2
    return None
