"""The small words that give a sentence its structure. What any other word means is left to the embedding model."""

from functools import cache, lru_cache

import stop_words


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


NEGATIONS = _set("not no non never none nor neither without except excluding nobody nothing nowhere instead dont")
CONDITIONS = _set("if unless when whenever while until till only once whether otherwise but because")
QUANTIFIERS = _set(
    "all every each any some both either several many few everyone everybody everything everywhere anyone anybody "
    "anything someone somebody something other others another whoever whatever whichever"
)
PRONOUNS = _set(
    "i me my mine myself we us our you your he him his she her it its they them their this that these those there here"
)
JOINERS = _set("and or then also plus so")
QUESTIONS = _set("who whom whose which what where why how")
AUXILIARIES = _set("am is are was were be been being do does did has have had can could will would should must might")
PREPOSITIONS = _set(
    "about above across after against among around as at before behind below between by down during for from in inside "
    "into like near of off on onto out outside over per since than through to under up using via with within"
)
CLASSES = {  # as a reason calls them
    "a negation": NEGATIONS,
    "a condition": CONDITIONS,
    "a quantifier": QUANTIFIERS,
    "a pronoun": PRONOUNS,
    "a conjunction": JOINERS,
    "a clause": QUESTIONS | AUXILIARIES,
    "a qualifier": PREPOSITIONS | _set("called named titled entitled"),
    "a possessive": _set("'s"),
}
CLASS_OF = {word: name for name, members in CLASSES.items() for word in members}
FUNCTION_WORDS = frozenset({*CLASS_OF, "a", "an", "the"})
# Of the other prepositions one often stands for another, as in "in staging" and "on staging".
EXACT = PREPOSITIONS - _set("about as at by for from in into like of off on onto out to up using via with") | {"or"}
ASKING = _set("get show list display give tell find fetch see view look check know need want")  # no action of their own

# Embeddings put opposites as close together as synonyms.
_SCALES = (
    "top highest largest biggest best most maximum/bottom lowest smallest worst least minimum fewest,before/after,"
    "above over more greater higher/below under less fewer lower,first earliest oldest/last latest newest,on/off,"
    "next upcoming/last previous past,older/newer,ascending/descending,up/down,open/closed close,public/private,and/or,"
    "enable activate/disable deactivate,start/stop end,add/remove delete,import/export,upload/download,since/until,"
    "include/exclude,increase raise/decrease reduce,buy/sell,accept approve/reject,today/tomorrow yesterday,won/lost,"
    "from/to into,fastest/slowest,day/night,read/write"
)
POLES = [[_set(pole) for pole in scale.split("/")] for scale in _SCALES.split(",")]


def opposed(one: str, other: str) -> bool:
    shorter, longer = sorted((one, other), key=len)
    if len(shorter) > 2 and longer.removesuffix(shorter) in ("un", "dis", "de", "in", "non"):
        return True
    return any({one, other} & left and {one, other} & right and one != other for left, right in POLES)


@lru_cache(maxsize=512)
def foreign_function_words(said: frozenset[str]) -> frozenset[str]:
    """Those of each other language that some words are likelier to be in than in English."""
    english = len(FUNCTION_WORDS.intersection(said))
    return frozenset().union(*(own for own in _languages() if len(own.intersection(said)) > english))


@cache
def _languages() -> list[frozenset[str]]:
    return [frozenset(stop_words.get_stop_words(name)) for name in stop_words.AVAILABLE_LANGUAGES if name != "english"]
