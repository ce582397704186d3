"""Seeded programs give the same result in the sandbox as in CPython."""

import os
import random

import pytest

from agent.sandbox.coverage import noting_lines
from agent.sandbox.interpreter import Program, execute
from tests.agent.sandbox.test_interpreter import MOMENT

SEEDS = range(int(os.environ.get("SANDBOX_SEEDS", "2")))
IMPORTS = """import csv, itertools, json, math, re, statistics
from collections import Counter
from datetime import date, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
"""


def text(dice, letters="aabB1 ,\né"):
    return repr("".join(dice.choices(letters, k=dice.randint(0, 7))))


def number(dice):
    return f"({dice.choice([dice.randint(-20, 20), dice.randint(-9999, 9999) / 1000, dice.randint(1, 10**9) / 8])})"


def numbers(dice):
    return str([dice.randint(0, 5) for _ in range(dice.randint(0, 6))])


def regex(dice):
    atoms = ["a", "b", ",", ".", r"\d", r"\s", r"\w", "[^,]", "[$a]", r"\$", "(?:ab|1)"]
    parts = [dice.choice(atoms) + dice.choice(["", "", "*", "+", "?", "{1,2}"]) for _ in range(dice.randint(1, 3))]
    first = dice.choice(["", "", "", "^", r"\b", "(?<=a)", "(?i)", "(?m)^"])
    last = dice.choice(["", "", "$", "$", r"\b", "(?=,)", "(?:,|$)"])
    grouped = dice.random() < 0.5
    pattern = repr(first + (f"({parts.pop()})" if grouped else "") + "".join(parts) + last)
    flags = f"flags={dice.choice(['0', '0', 're.I', 're.M', 're.S | re.MULTILINE'])}"
    template = dice.choice(["''", "'-'", "'$1'", r"r'\g<0>\n'", "lambda m: m[0].upper()", *[r"r'\1_'"] * grouped])
    return "return " + dice.choice(
        [
            f"re.findall({pattern}, {text(dice)}, {flags})",
            f"re.split({pattern}, {text(dice)}, maxsplit={dice.randint(0, 2)}, {flags})",
            f"re.sub({pattern}, {template}, {text(dice)}, count={dice.randint(0, 2)}, {flags})",
            f"[(m.span(), m.groups()) for m in re.compile({pattern}, {flags}).finditer({text(dice)})]",
            f"(m := re.{dice.choice(['search', 'match', 'fullmatch'])}({pattern}, {text(dice)}, {flags})) and m.span()",
        ]
    )


def iterators(dice):
    made = dice.choice(
        ["(6 // n for n in ns)", "(n for n in ns if n not in seen)", "zip(ns, ns[1:])", "enumerate(ns, 1)",
         "reversed(ns)", "(n + m for n in ns for m in (1, 2))", "(pair for pair in enumerate(ns))", "map(abs, ns)"]
    )  # fmt: skip
    grow = "ns.append(1) if len(ns) < 8 and 'rev' not in source else 0"
    read = dice.choice(
        [
            f"return next({made}, None), any({made}), all({made})",
            f"it = {made}\nreturn next(it, None), list(itertools.islice(it, 2)), list(it), list(it)",
            f"it = {made}\nreturn list(zip(it, it))",
            f"for each in {made}:\n    seen.append(each)\n    {grow}\nreturn seen",
            f"it = {made}\nfor each in it:\n    seen.append(each)\nreturn seen",
            f"it = {made}\nfor each in it:\n    break\nreturn list(it)",
            f"seen.extend({made})\nreturn seen",
            f"return sorted({made})",
        ]
    )
    return f"ns, seen, source = {numbers(dice)}, [], {made!r}\n{read}"


def values(dice):
    a, b, s, t, ns = number(dice), number(dice), text(dice), text(dice, "a ,"), numbers(dice)
    spec = dice.choice([".2f", ",.0f", ">9.1f", "+.1%", "08.3f", "g", ".3e", ",", "^12"])
    method = dice.choice(["split", "rsplit", "strip", "partition", "count", "find", "removesuffix", "join"])
    day = f"(date(2024, 1, 1) + timedelta(days={dice.randint(-800, 800)}))"
    stamp = dice.choice(["2024-02-29T", "2024-02-29 "]) + dice.choice(["07", "07:05", "07:05:09", "07:05:09.1234567"])
    stamp = dice.choice([stamp + dice.choice(["", "Z", "+02", "-0530"]), "20240229", "20240229T070509Z", "1704412800"])
    return "return " + dice.choice(
        [
            f"round({a}, {dice.randint(-1, 3)}), round({a}), {a} // {b}, {a} % {b}, int({a}), math.ceil({a})",
            f"format({a}, {spec!r}), '%.2f|%5d' % ({a}, {b}), str({a} / {b})",
            f"{s}.{method}({t}), {s}.title(), {s}.splitlines(), {s}.split(), {s}[::-2], {s}.center(9)",
            f"sorted(enumerate({ns}), key=lambda p: p[1], reverse=True), Counter({ns}).most_common(2)",
            f"statistics.mean({ns}), statistics.median({ns}), statistics.mode({ns}), round(statistics.pstdev({ns}), 9)",
            f"json.dumps({{{s}: [{a}, None], 1: {t}}}, indent={dice.choice([None, 1])}), json.loads(json.dumps({s}))",
            f"str(Decimal(str({a})).quantize(Decimal('0.01'), ROUND_HALF_UP)), str(Decimal(str({a})) / 7)",
            "list(csv.reader({}.splitlines(True)))".format(text(dice, 'a,,"\n ')),
            f"{day}.strftime('%a %d %b %y %j %U %V'), {day}.weekday(), str({day}.replace(day=30))",
            f"datetime.fromisoformat({stamp!r}).isoformat()",
            f"str(datetime.strptime({dice.choice(['1/5/24', '1/5/2024', '31/4/2024'])!r}, '%d/%m/%Y'))",
        ]
    )


def program(bodies):
    functions = "".join(f"def f{n}():\n    " + body.replace("\n", "\n    ") + "\n" for n, body in enumerate(bodies))
    return f"""{IMPORTS}{functions}result = []
for f in [{", ".join(f"f{n}" for n in range(len(bodies)))}]:
    try:
        result.append(repr(f()))
    except (ValueError, ZeroDivisionError):
        result.append("an error")
"""


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", [regex, iterators, values])
def test_the_sandbox_gives_what_cpython_gives(kind, seed):
    dice = random.Random(seed)
    bodies = [kind(dice) for _ in range(100)]
    code, names = program(bodies), {}
    exec(code, names)
    outcome = execute(Program(code, MOMENT, traced=noting_lines(code) if seed % 2 else ""), print, ())
    assert outcome.error == ""
    assert [each for each in zip(bodies, names["result"], outcome.result, strict=True) if each[1] != each[2]] == []
