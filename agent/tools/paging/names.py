"""What the names in paging usually mean. A name only suggests a way on; the next reply shows whether it is one."""

import re

from agent.tools.naming import snake_case

# Arguments
CURSOR = re.compile(
    "(page|paging|pagination|start|next|after)?cursor(mark)?|(next|nextpage|page|paging|pagination|skip|start)token"
    "|resum(e|ption)token|[a-z]*continuation(token|key)?|continue|marker|page(after|info)|bookmark|scrollid"
    "|exclusivestart[a-z]+|next(page|key|marker)?|searchafter|pagingstate|startingafter"
)
OFFSET = re.compile("(page|result|row)?offset|skip(count)?|start(at|index|row|position|record)|firstresult")
PAGE = re.compile("(current)?page(number|num|no|nr|index)?")
SIZE = re.compile(
    "(page|result|row)?limit|(results|items|records|hits|rows)?perpage|(page|batch)size|pagelen(gth)?"
    "|max(results|items|records|rows|count|keys|pagesize)|numresults"
)
MAYBE_SIZE = re.compile("size|count|top|take|first|rows|max|num|per")
AFTER = re.compile("(start)?after(id|key)?|since(id)?|(from|min|last|start|lastseen)(id|key)|id(gt|after)")
BEFORE = re.compile("(ending)?before(id)?|(max|until)id|id(lt|before)")

# Fields and headers of a reply
_PART = (
    "(page|paging|pagination|records?|results?|items?|batch|set|start|starting|continuation|url|uri|link|href|path"
    "|cursor|mark|marker|token|offset|key|id|index|number|num|no|after|position|max|at)"
)
NEXT = re.compile(f"{_PART}{{0,2}}next{_PART}{{0,3}}|scrollid|lastevaluated[a-z]+")
TOKEN = re.compile(
    "(end|after|last|page|paging|pagination)?cursor|continuation(token|key)?|continue(token)?|bookmark|searchafter"
    "|(page|paging|pagination|resume|resumption|skip)token|after(url|key)|pagingstate"
)
MAYBE_TOKEN = re.compile("after|marker|last(id|key)")
ELSEWHERE = re.compile(".*(prev|before|first|self|current|sync|delta|request|trace|etag).*|last(page)?(url|link|href)?")
MORE = re.compile(
    "(has|is)?(more|next)(page|pages|results|items|records|data|rows)?(available|exists?|incollection|remaining)?"
    "|(is|was|results?|rows|output)?(truncated|capped|cutoff|clipped)|(exceeded|reached)[a-z]*limit|limit(reached|exceeded)"
)
NO_MORE = re.compile("(is)?last(page)?|done|endof(stream|list|results)|nomore")
INCOMPLETE = re.compile("(is)?(incomplete|partial)(results?|search|data)?|timedout")
PAGES = re.compile("(total|num|nb|numberof|max)pages?(count)?|pages(count|total)?|pagecount|lastpage")
REMAINING = re.compile("(items|records|results)?remaining(count|items|itemcount|records|results)?")
NUMBER = re.compile(f"{PAGE.pattern}|number")
ITEMS = re.compile(
    "items|results?|data|records|values?|entry|entries|elements|content|rows|hits|list|objects|edges|nodes|docs"
)
ABOUT_PAGES = re.compile(
    "meta(data)?|.*pag(ing|ination|e|es|einfo|eable)|links?|[a-z]*(info|metadata)|cursors?|next|total"
)
ASIDE = re.compile("ok|success|status|code|msg|message|object|kind|sort|[a-z]*(errors?|warnings?)(messages)?|links")
ID = ("id", "uuid", "guid", "gid", "sha")


def bare(name: str) -> str:
    """In lower case, without punctuation or a namespace such as that of @odata.nextLink."""
    return re.sub("[^a-z]", "", re.sub(r"^@\w+\.|^\w+:", "", name).lower())


def nouns_in(*names: str) -> frozenset[str]:
    return frozenset(word.removesuffix("s") for name in names for word in snake_case(name).split("_") if word)


def counts_records(name: str, nouns: frozenset[str]) -> bool:
    """True of total_count and of total_orders beside a list of orders, but not of total_amount."""
    things = "|".join(["item|result|record|element|entrie|hit|row|object|matche|table", *map(re.escape, nouns)])
    words = f"total|count|num|nb|numberof|found|filtered|all|size|value|available|({things})s?"
    return bool(re.search("total|count|found|filtered|^(num|nb)(?!ber$).", name) and re.fullmatch(f"({words})+", name))
