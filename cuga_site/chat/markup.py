"""Turn text into HTML that is safe in a page: Markdown and highlighted code. All else is escaped by templates."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from django.templatetags.static import static
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import DiffLexer, JsonLexer, PythonLexer

LEXERS = {"python": PythonLexer, "py": PythonLexer, "json": JsonLexer, "diff": DiffLexer}
LONGEST_HIGHLIGHTED = 20_000
LINK_SCHEMES = ("http://", "https://", "mailto:")


def icon(name: str) -> SafeString:
    return format_html('<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("icons.svg"), name)


@lru_cache(256)  # a card is rendered again at each of its steps
def code_block(code: str, language: str = "python") -> SafeString:
    if language in LEXERS and len(code) <= LONGEST_HIGHLIGHTED:
        inner = mark_safe(highlight(code, LEXERS[language](), HtmlFormatter(nowrap=True)).rstrip("\n"))
    else:
        inner = escape(code.rstrip("\n"))
    fit = "unwrapped" if LEXERS.get(language) is PythonLexer else "wrapped"  # there, indentation has a meaning
    button = format_html(
        '<button type="button" class="quiet square" data-copy aria-label="Copy">{}</button>', icon("copy")
    )
    return format_html('<div class="code {}"><pre tabindex="0"><code>{}</code></pre>{}</div>', fit, inner, button)


def markdown(text: str) -> SafeString:
    """HTML in the text stays text, and an image becomes a link, so that showing an answer fetches nothing."""
    return mark_safe(_parser.render(text))


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(LINK_SCHEMES)


def _fit_into_page(state: StateCore) -> None:
    for token in state.tokens:
        token.attrs.pop("style", None)  # a column's alignment, which the security policy forbids
        if token.type in ("heading_open", "heading_close"):
            token.tag = "h3"
        elif token.type == "table_open":
            token.attrSet("tabindex", 0)  # it may scroll
        for link in (child for child in token.children or () if child.type == "link_open"):
            link.attrs |= {"rel": "noopener noreferrer nofollow", "target": "_blank"}


def _fence(renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    return code_block(tokens[index].content, tokens[index].info.strip().lower())


_parser = _Parser("js-default", {"breaks": True, "maxNesting": 20}).disable("image")
_parser.core.ruler.push("fit_into_page", _fit_into_page)
_parser.add_render_rule("fence", _fence)
_parser.add_render_rule("code_block", _fence)
