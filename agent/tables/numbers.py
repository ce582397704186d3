"""Numbers in a table's text. A column is converted as a whole or not at all, and never by a guess."""

import re
from collections import Counter

from agent.values import Json

GROUPING = " '’\u00a0\u202f"


def _spelling(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"0|[1-9]\d{{0,14}}|[1-9]\d{{0,2}}(?:[{grouping}{GROUPING}]\d{{3}}){{1,4}}"
    return re.compile(rf"[-−]?(?:{whole})(?:[{decimal}]\d+)?(?:[eE][-+]\d\d?)?", re.ASCII)


POINT, COMMA = _spelling(".", ","), _spelling(",", ".")


def typed_column(cells: list[Json], decimal_comma: bool) -> list[Json]:
    """`decimal_comma` settles a column that reads both ways, such as 1,234. Codes such as 007 and +49 stay text."""
    cells = [None if cell == "" else cell for cell in cells]
    texts = [cell for cell in cells if isinstance(cell, str)]
    for spelling in (COMMA, POINT) if decimal_comma else (POINT, COMMA):
        if all(spelling.fullmatch(text) for text in texts):
            return [_number(cell, spelling is COMMA) if isinstance(cell, str) else cell for cell in cells]
    if all(text.lower() in ("true", "false") for text in texts):
        return [cell.lower() == "true" if isinstance(cell, str) else cell for cell in cells]
    return cells


class NumberColumn:
    """Reads a column that is meant to hold numbers, and too long to hold, in the spelling that most of it has."""

    def __init__(self, decimal_comma: bool) -> None:
        self._fits = Counter(dict.fromkeys((COMMA, POINT) if decimal_comma else (POINT, COMMA), 0))

    def see(self, cell: Json) -> None:
        self._fits.update(each for each in (POINT, COMMA) if isinstance(cell, str) and each.fullmatch(cell))

    def read(self, cell: Json) -> Json:
        spelling = self._fits.most_common(1)[0][0]
        return _number(cell, spelling is COMMA) if isinstance(cell, str) and spelling.fullmatch(cell) else cell


def _number(text: str, decimal_comma: bool) -> float:
    digits = re.sub(f"[{'.' if decimal_comma else ','}{GROUPING}]", "", text).replace(",", ".").replace("−", "-")
    return int(digits) if digits.lstrip("-").isdecimal() else float(digits)
