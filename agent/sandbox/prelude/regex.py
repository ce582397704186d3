"""`re` as in CPython, around Monty's engine. `import re` gives `_re`."""
# ruff: noqa: E731  (Monty has no staticmethod)

import re as _regex

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from agent.sandbox.prelude.core import _str

_patterns: "dict[Any, _Pattern]" = {}
_TOKEN = r"(?s)\\.|\[\^?\]?(?:\\.|[^\]])*\]|."
_ESCAPE = r"(?s)\\g<([^>]+)>|\\([1-9][0-9]?)|(\\.|.)"


class _Pattern:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern, self.flags, self.plain = pattern, flags, _regex.compile(pattern, flags)
        inline = "".join(_regex.findall(r"\A\(\?[a-z]+\)", pattern))
        tokens = _regex.findall(_TOKEN, pattern.removeprefix(inline))
        # Monty's `$` does not match before a final line break.
        body = "".join([r"(?:$|(?=\n\Z))" if token == "$" else token for token in tokens])
        self.for_lines = inline + body
        self.ahead = inline + "(?=" + body + ("\n)" if "x" in inline or flags & 64 else ")")
        bare = inline + "".join([token for token in tokens if token not in (r"\b", r"\B")])
        self.may_be_empty = _regex.search(r"\(\?<?[=!]", pattern) or _regex.search(bare, "", flags)
        self.ascii_only = ("a" in inline or flags & 256) and _regex.search(r"\\[wWdDsSbB]", pattern)

    def engine(self, string: "Any") -> "Any":
        if self.ascii_only and not string.isascii():
            raise NotImplementedError(r"re.ASCII has no effect here. Write [A-Za-z0-9_] for \w, and [0-9] for \d")
        ends_line = isinstance(string, _str) and string.endswith("\n") and self.for_lines != self.pattern
        return _regex.compile(self.for_lines, self.flags) if ends_line else self.plain

    def skipped(self, string: str) -> "list[Any]":
        """Monty skips an empty match that comes right after another match."""
        found = self.engine(string).finditer(string) if self.may_be_empty else []
        ends = {match.end() for match in found} - {match.start() for match in found}
        ahead = [*_regex.finditer(self.ahead, string, self.flags)] if ends else []
        if len(ahead) > len(string):  # one at every position, and asking each for its place is slow
            return [ahead[end] for end in ends]
        return [match for match in ahead if match.end() in ends]

    def search(self, string: str) -> "Any":
        return self.engine(string).search(string)

    def match(self, string: str) -> "Any":
        return self.engine(string).match(string)

    def fullmatch(self, string: str) -> "Any":
        return self.engine(string).fullmatch(string)

    def finditer(self, string: str) -> "list[Any]":
        found, skipped = [*self.engine(string).finditer(string)], self.skipped(string)
        return sorted(found + skipped, key=lambda match: match.span()) if skipped else found

    def findall(self, string: str) -> "list[Any]":
        if not self.skipped(string):
            return self.engine(string).findall(string)
        rows = [tuple([group or "" for group in match.groups()]) or (match[0],) for match in self.finditer(string)]
        return [row if row[1:] else row[0] for row in rows]

    def split(self, string: str, maxsplit: int = 0) -> "list[Any]":
        if not self.skipped(string):
            return self.engine(string).split(string, maxsplit)
        return self.pieces(string, maxsplit, lambda match: match.groups())

    def sub(self, repl: "Any", string: str, count: int = 0) -> str:
        if not isinstance(repl, _str):
            return "".join(self.pieces(string, count, lambda match: [repl(match) or ""]))
        # Monty's own `sub` misreads r"\1_" and r"\n", and takes seconds over a long text.
        if "\\" not in repl and len(string) < 10_000 and not self.skipped(string):
            return self.engine(string).sub(repl, string, count)
        escapes = {r"\n": "\n", r"\r": "\r", r"\t": "\t", r"\f": "\f", r"\v": "\v", r"\0": "\0", r"\\": "\\"}
        parts = [(name or number, escapes.get(other, other)) for name, number, other in _regex.findall(_ESCAPE, repl)]
        parts = [(int(group) if group.isdigit() else group, text) for group, text in parts]
        return "".join(self.pieces(string, count, lambda match: [text or match[group] or "" for group, text in parts]))

    def pieces(self, string: str, count: int, between: "Any") -> "list[Any]":
        pieces, end = [], 0
        for match in self.finditer(string)[: count if count > 0 else 0 if count else None]:
            pieces += [string[end : match.start()], *between(match)]
            end = match.end()
        return [*pieces, string[end:]]


def _compile(pattern: "Any", flags: int = 0) -> _Pattern:
    if not isinstance(pattern, _str) and not flags and hasattr(pattern, "for_lines"):
        return pattern
    if (pattern, flags) not in _patterns:
        _patterns[pattern, flags] = _Pattern(pattern, flags)
    return _patterns[pattern, flags]


class _re:
    NOFLAG = 0
    compile = _compile
    Pattern = _Pattern
    search = lambda pattern, string, flags=0: _compile(pattern, flags).search(string)
    match = lambda pattern, string, flags=0: _compile(pattern, flags).match(string)
    fullmatch = lambda pattern, string, flags=0: _compile(pattern, flags).fullmatch(string)
    finditer = lambda pattern, string, flags=0: _compile(pattern, flags).finditer(string)
    findall = lambda pattern, string, flags=0: _compile(pattern, flags).findall(string)
    split = lambda pattern, string, maxsplit=0, flags=0: _compile(pattern, flags).split(string, maxsplit)
    sub = lambda pattern, repl, string, count=0, flags=0: _compile(pattern, flags).sub(repl, string, count)


for _name in ("escape", "error", "PatternError", "Match"):
    setattr(_re, _name, getattr(_regex, _name))
for _name, _flag in {"IGNORECASE": 2, "MULTILINE": 8, "DOTALL": 16, "VERBOSE": 64, "ASCII": 256, "UNICODE": 0}.items():
    setattr(_re, _name, _flag)
    setattr(_re, {"DOTALL": "S", "VERBOSE": "X"}.get(_name, _name[0]), _flag)
