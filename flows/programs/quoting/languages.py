"""What a value must not do where it lands in a longer text, judged by the text around it."""

import re
from dataclasses import dataclass

HOLE = "\ue000"  # stands for each value in a template
LINE_BREAKS = ("\n", "\r")
SQL = re.compile(r"(?is)\bselect\b.+\bfrom\b|\bupdate\b.+\bset\b|\binsert\s+into\b|\bdelete\s+from\b|\bsql(?:ite)?\b")
ODATA = re.compile(r"(?:\s(?:eq|ne|gt|ge|lt|le)\s+|\b(?:contains|startswith|endswith)\([\w/()]+,\s*)'[^']*$")
JSON = re.compile(
    r'\s*(?:\[\s*)*(?:\{\s*"|\["|(?:query|mutation)\b[^"]*\{|\{\s*\w+[^"]*\()'
)  # or GraphQL, quoted alike
MARKUP = re.compile(r"\s*<[?!A-Za-z][^<>]*(?:>|$)")
IN_URL = re.compile(r"[?&][\w.$\[\]-]+=[^\s&]*$")
AFTER_KEY = re.compile(r"(?:[A-Za-z_\]][:=<>~]+|[=<>]\s|\s(?:eq|ne|gt|ge|lt|le)\s)$")
COMMAND = re.compile(r"(?:^|_)(?:command|cmd|script|shell|args)(?:_|$)")
PROSE = re.compile(r"(?:^|_)(?:body|comment|description|message|note|reason|subject|summary|text|title)s?$")
OPTION = "-…"  # a dash at the start
OF_A_SHELL = (*"$`!;&|<>(){}*?~#", OPTION)
OF_A_QUERY = (*" \t'\"`\\()[]{}<>=!*%,;:|&^~#?/", "--")


@dataclass(frozen=True)
class Landing:
    place: str  # in words, such as "the quotes of a query"
    language: str = ""  # whose rule escapes the value; empty where none is known
    ending: tuple[str, ...] = ()  # what would end the value, unless it is escaped
    refused: tuple[str, ...] = ()  # what no escaping makes safe
    quoted: bool = False


def landing_between(before: str, after: str, name: str, context: str) -> Landing | None:
    """`name` is what the code calls the whole text, and `context` all that the code and its tools say besides."""
    quote, opened_at = _open_quote(before)
    is_sql = bool(SQL.search(before + after)) or bool(SQL.search(context) and re.search(r"(?i)[=(]|\blike\b", before))
    if MARKUP.match(before) and ">" in after:
        return Landing("an XML or HTML document", "xml", tuple("<>&\"'"), quoted=True)
    if quote == '"' and JSON.match(before):
        return Landing("the quotes of a JSON document", "json", ('"', "\\", *LINE_BREAKS), quoted=True)
    if quote and quote in after:
        return _within(quote, before, before[:opened_at], name, is_sql and not PROSE.search(name))
    if COMMAND.search(name):
        return Landing("a command", refused=(*OF_A_SHELL, *" \t'\"\\", *LINE_BREAKS))
    if IN_URL.search(before):
        return Landing("a URL", "url", tuple("&#+%"))
    if before.endswith(("/", "\\")) or after.startswith(("/", "\\")) or re.search(r"\w/\S*$", before):
        return Landing("a path", refused=(*"/\\?#", "..", *LINE_BREAKS))
    if PROSE.search(name):
        return None
    if is_sql or AFTER_KEY.search(before):
        return Landing("a query", refused=(*OF_A_QUERY, *LINE_BREAKS))
    beside = {before[-1:] if before[-2:-1].strip() else "", after[:1] if after[1:2].strip() else ""} & set(",;|\t")
    return Landing("a row of cells", refused=(*sorted(beside), '"', *LINE_BREAKS)) if beside else None


def holds(value: str, mark: str) -> bool:
    return value.startswith("-") if mark == OPTION else mark in value


def _within(quote: str, before: str, outside: str, name: str, is_sql: bool) -> Landing | None:
    ending = (quote, "\\", *LINE_BREAKS)
    if COMMAND.search(name):
        return Landing("the quotes of a command", refused=(*ending, *"$`!" * (quote != "'")), quoted=True)
    if quote == "'" and ODATA.search(before):
        return Landing("the quotes of a filter", "odata", (quote,), quoted=True)
    if quote == "'" and is_sql:
        # Some databases read a backslash as an escape and others do not, so no one spelling is right.
        wildcard = ("%",) if re.search(r"(?i)like\s*$", outside) else ()
        return Landing("the quotes of an SQL statement", "sql", (quote,), ("\\", *wildcard), quoted=True)
    if PROSE.search(name) and not re.search(r"(?:=\s*|[:(\[{])$|^\s*\w+: $", outside.rpartition("\n")[2]):
        return None
    return Landing("quotes", refused=ending, quoted=True)


def _open_quote(text: str) -> tuple[str, int]:
    """The quote that is open at the end of a text, and where it stands. An apostrophe in a word opens none."""
    quote, opened_at = "", 0
    for found in re.finditer(r"\\.|['\"`]", text, re.DOTALL):
        in_word = found[0] == "'" and re.match(rf"[\w{HOLE}]'[a-z]", text[max(found.start() - 1, 0) :])
        if found[0] == quote:
            quote = ""
        elif not quote and len(found[0]) == 1 and not in_word:
            quote, opened_at = found[0], found.start()
    return quote, opened_at
