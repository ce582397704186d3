"""Classes of English words that change what a task means."""

import re
from functools import lru_cache

from flows.language.words import stem


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _groups(text: str) -> list[frozenset[str]]:
    return [frozenset(map(stem, group.split())) for group in text.split(",")]


NEGATIONS = _set(
    "not no never none nor neither without except excluding nobody nothing nowhere besides instead dont "
    "doesnt didnt isnt arent cant wont hasnt havent"
)
CONDITIONS = _set("if unless when whenever while until till only provided assuming once whether otherwise but because")
QUANTIFIERS = _set(
    "all every each any some both either several many few everyone everybody everything everywhere anyone anybody "
    "anything anywhere someone somebody something somewhere elsewhere other others another rest whole entire "
    "same various multiple whoever whatever whichever half else remaining different distinct unique similar "
    "additional numerous certain such"
)
PRONOUNS = _set(
    "i me my mine myself we us our ours you your yours he him his she her hers it its they them their theirs this "
    "that these those there here itself themselves yourself ourselves ones former latter"
)
JOINERS = _set("and or then also plus versus vs afterwards so")
QUESTIONS = _set("who whom whose which what where why how")
PREPOSITIONS = _set(
    "about above across after against along among around as at before behind below beneath between beyond by despite "
    "down during for from in including inside into like near of off on onto out outside over past per regarding since "
    "than through to toward towards under up upon using via with within"
)
# One of the others often stands for another, as in "in staging" and "on staging".
EXACT_PREPOSITIONS = PREPOSITIONS - _set("about as at for from in into like of off on onto out to up using via with")
AUXILIARIES = _set("am is are was were be been being do does did has have had can could will would should must might")
TIMES = _set(
    "today tomorrow yesterday tonight now early later soon earlier ago morning afternoon evening night noon midnight "
    "overnight weekend weekday minute hour day week month quarter year daily weekly monthly quarterly yearly hourly "
    "monday tuesday wednesday thursday friday saturday sunday january february march april june july august "
    "september october november december asap q1 q2 q3 q4"
)
RANKINGS = _set(
    "first second third last next previous latest earliest newest oldest recent current top bottom highest lowest "
    "largest smallest biggest most least more less fewer best worst"
)
TOTALS = _set("total overall average")
FREQUENCIES = _set("hourly daily weekly monthly quarterly yearly")
# These pick things out by how they are, where a name would say which is meant.
STATES = _set(
    "old new stale expired overdue late unread read failing failed broken missing duplicate empty idle unused active "
    "inactive open closed pending paid unpaid abnormal usual wrong correct affected relevant faulty slow stuck "
    "running stopped unhealthy existing following preceding mentioned selected random unassigned outstanding "
    "needed required requested agreed planned discussed"
)
MANNERS = _set("again twice too back away forever anyway alone together aloud maybe perhaps just even still yet well")

# What a value may hide, and how a reason calls it. The first five never belong to a plain value.
MARKERS = {
    "a negation": NEGATIONS,
    "a condition": CONDITIONS,
    "a quantifier": QUANTIFIERS,
    "a pronoun": PRONOUNS,
    "a conjunction": JOINERS,
    "a clause": QUESTIONS | AUXILIARIES,
    "a qualifier": PREPOSITIONS,
    "a time": TIMES,
    "a total": TOTALS,
    "a state": STATES,
    "a ranking": RANKINGS,
    "an adverb": MANNERS,
}
GRAVE = frozenset(list(MARKERS)[:5])
_CLASSES = {word: name for name, members in reversed(MARKERS.items()) for word in members}
FUNCTION_WORDS = (
    NEGATIONS | CONDITIONS | PRONOUNS | JOINERS | QUESTIONS | PREPOSITIONS | AUXILIARIES | _set("a an the 's all any")
)
BACK_REFERENCES = _set(
    "it its they them their theirs he him his she her those these ones same result results former latter above each "
    "that this there"
)

ASKING = _set("get show list display give tell find fetch see view look count check know need want pull retrieve")
ACTIONS = _groups(
    "delete remove cancel erase drop clear discard purge rid wipe, create add make schedule book reserve arrange, "
    "send email mail message text notify, forward, reply respond answer, move transfer reassign assign give hand, "
    "copy duplicate clone, rename, update change edit modify set put adjust, plot chart graph draw, "
    "buy purchase order, sell, enable activate, disable deactivate, start begin launch, stop halt end, "
    "restart reboot, pause suspend, resume, close resolve, reopen, archive, restore, approve accept, "
    "reject decline deny, merge, split, export, import, "
    "upload, download, lock, unlock, block ban, unblock, subscribe follow, unsubscribe unfollow, invite, refund, pay, "
    "increase raise, decrease reduce, publish post, share, print, translate, summarize summarise, revoke, grant, "
    "install, uninstall, upgrade, downgrade, reschedule postpone, deploy, reset, mute silence, unmute, upvote, downvote"
)
REMOVING = ACTIONS[0]
FILLERS = _set(
    "please kindly just like think sure let know go ahead help able got ones one so out up now many much time "
    "longer exist currently both"
)
COMMANDS = (
    frozenset().union(*ACTIONS)
    | ASKING
    | _set("call ask let put mark tag sort save write run open turn take remind ping text alert flag log attach cc")
)
SYNONYMS = [
    *ACTIONS,
    *_groups(
        "get show list display give tell find fetch see view retrieve pull, above over more greater exceeding, "
        "below under less fewer, top highest largest biggest best most greatest, bottom lowest smallest worst least, "
        "last latest recent newest past previous, first earliest, count many number, meeting event appointment, "
        "called titled named title name, higher more, lower less, create new, give grant, "
        "to into onto, about regarding, send transfer, "
        "% percent, kg kilogram kilo, km kilometre kilometer, lb pound, min minute, hr hour, repo repository, "
        "customer client, photo picture image, folder directory, ticket issue, due deadline, saying say, & and"
    ),
]
_OPPOSED = (
    "top highest largest biggest best most greatest maximum max/bottom lowest smallest worst least minimum min fewest,"
    "above over more greater higher/below under less fewer lower,before/after,first earliest oldest/last latest newest,"
    "next upcoming/last previous past,ascending/descending,on/off,up/down,open/closed close,public/private,"
    "include including/exclude excluding,won/lost,today/tomorrow,today/yesterday,tomorrow/yesterday,and/or,"
    "incoming/outgoing,sent/received,cheapest/expensive,positive/negative,true/false,start/end,since/until,in/out"
)
OPPOSITES = [tuple(_groups(pair.replace("/", ","))) for pair in _OPPOSED.split(",")]
REVERSING_PREFIXES = ("un", "dis", "de", "in", "non", "im", "ir")
ADVERB = re.compile(r"[a-z]{2,}(?:al|nt|te|ve|us|ul|ed|ari|ct|ng|[kthpwdrfcsm]|re|fe|ce|ne|si|bab|sib)ly")
NOT_ADVERBS = _set("anomaly waverly beverly kimberly carly butterfly dragonfly firefly friendly elderly timely")
SUPERLATIVE = re.compile(r"[a-z]{3,}est")
NOT_SUPERLATIVES = _set(
    "request interest forest harvest contest digest manifest protest invest suggest arrest conquest honest modest "
    "earnest ernest everest budapest bucharest midwest northwest southwest pinterest pytest unittest backtest ingest "
    "attest retest pentest forrest tempest priest"
)


@lru_cache(maxsize=16384)
def marker(word: str) -> str:
    """The class of a lower-case word, or nothing for one that may be part of any name."""
    if known := _CLASSES.get(word) or ("a time" if stem(word) in TIMES else ""):
        return known
    if ADVERB.fullmatch(word) and word not in NOT_ADVERBS:
        return "an adverb"
    return "a ranking" if SUPERLATIVE.fullmatch(word) and word not in NOT_SUPERLATIVES else ""


def is_plain(word: str) -> bool:
    """Whether a word is in none of these classes, which leaves mostly nouns."""
    return word.isalpha() and not marker(word) and word not in COMMANDS and not word.endswith(("ed", "ing"))


@lru_cache(maxsize=4096)
def synonyms(word: str) -> frozenset[str]:
    """The stems that can stand for a stem, itself among them."""
    return frozenset({word}).union(*(group for group in SYNONYMS if word in group))


def opposed(one: str, other: str) -> bool:
    if any(one == prefix + other or other == prefix + one for prefix in REVERSING_PREFIXES):
        return min(len(one), len(other)) > 2
    return any((one in left and other in right) or (one in right and other in left) for left, right in OPPOSITES)
