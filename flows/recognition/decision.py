"""Step 3: replay, offer or none, with the reason. Only a pattern that accounts for the whole task replays."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.contrib.auth.models import User

from flows.language.differences import Difference, contradictions, difference
from flows.language.tasks import Task
from flows.language.values.plausibility import is_name
from flows.recognition import meaning
from flows.recognition.candidates import obstacles
from flows.recognition.index import compiled
from flows.recognition.training import tagger_for
from flows.recognition.values import MAX_WORDS, Candidate
from flows.replay.replay import Use

LEAST_CONFIDENCE, LEAST_RESEMBLANCE = 0.1, 0.35
MANY_WORDINGS = 4  # with fewer, a flow's tagger knows no better than its patterns


@dataclass(frozen=True)
class Match:
    decision: str  # replay, confirm or none
    reason: str  # for the user
    uses: tuple[Use, ...] = ()


def without_doubt(user: User, task: Task, literal: Sequence[Candidate], complete: bool) -> Match | None:
    """Nothing unless a pattern fits so. `complete` tells whether every reading of the task was looked at."""
    fitting = sorted((one for one in literal if not one.fit.refused), key=lambda one: (one.fit.cost, -_size(one)))
    barred = obstacles([one.entry for one in fitting], task.text)
    usable = [one for one in fitting if one.entry not in barred]
    usable = [one for one in usable if one.entry.owner_id == user.pk] or usable
    if not usable or (best := usable[0]).fit.doubts:
        return None
    least = _size(best) + (not _leaves_its_vocabulary(best))
    rivals = [one for one in usable[1:] if not one.fit.doubts or _size(one) >= least]
    rivals += [one for one in fitting if one.entry in barred and _size(one) > _size(best)]
    if rivals or not complete:
        why = f"it also fits {rivals[0]}" if rivals else "not every other reading could be ruled out"
        return Match("confirm", f"The task matches {best}, but {why}.", (use_of(best, task),))
    if name := _disputed(best, task):
        return Match("confirm", f"The task matches {best}, but {name} may be other words.", (use_of(best, task),))
    return Match("replay", f"The whole task matches {best}.", (use_of(best, task),))


def at_most_an_offer(user: User, task: Task, candidates: Sequence[Candidate]) -> Match | None:
    """The nearest candidate decides, so that what one flow cannot do is not offered to one that resembles it."""
    if not candidates:
        return None
    barred = obstacles([one.entry for one in candidates], task.text)
    literal = [one for one in candidates if one.literal and not one.fit.refused and one.entry not in barred]
    if literal and len(literal[0].entry.patterns) < MANY_WORDINGS:
        candidates = literal
    readings = [(one.entry, one.fit.arguments) for one in candidates if one.literal]
    judged = [
        (one, *judge(one, task)) for one in candidates if one.literal or (one.entry, one.fit.arguments) not in readings
    ]
    judged = (
        [each for each in judged if not each[2]] if any(one.literal and not why for one, _, why in judged) else judged
    )
    best, _, why = min(judged, key=lambda j: (round(j[1], 3), j[0].entry in barred, j[0].entry.owner_id != user.pk))
    if why := why or barred.get(best.entry, ""):
        return Match(
            "none", f"The {'task is worded like' if best.literal else 'nearest wording is'} {best}, but {why}."
        )
    doubt = "".join(f", but {each.why}" for each in best.fit.doubts[:1])
    said = "matches" if best.literal else "looks like another wording of"
    return Match("confirm", f"The task {said} {best}{doubt}.", (use_of(best, task),))


def judge(one: Candidate, task: Task) -> tuple[float, str]:
    """How far a task is from what a flow was taught, and a clause that says why it is too far, if it is."""
    doubts, fillings = one.fit.doubts, one.fit.fillings
    objections = [each.why for each in doubts if each.grave]
    if len(task.words) > MAX_WORDS:
        return one.fit.cost, next(iter(objections), "")
    kin, said = (
        compiled(one.entry).kin(one.pattern, one.entry.paraphrases),
        task.apart_from(each.words for each in fillings.values()),
    )
    found = Difference() if one.literal else difference(said, kin, meaning.likeness)
    confidence, resemblance = (one.tagger or tagger_for(one.entry)).assess(
        task, meaning.in_context(task.text), fillings
    )
    if not one.literal:
        objections += [*contradictions(task, said, kin, one.pattern.strict), *[found.why] * (found.size > 1)]
    if not (
        one.literal and (one.pattern.template.subject or _size(one) > 1)
    ):  # few words speak for this flow, so the values have to
        odd = any(each.doubt and not (task.capitals_tell and is_name(each.text)) for each in fillings.values())
        objections += [doubts[0].why] if odd and found.shared < 3 else []
        unlike = confidence < LEAST_CONFIDENCE or (resemblance < LEAST_RESEMBLANCE and bool(meaning.model()))
        objections += ["its words are unlike those that were taught"] * unlike
    distance = min(found.size, 2) + bool(objections) + (-0.3 if one.literal else 1.3 * len(doubts))
    distance -= 7 * resemblance + 1.5 * confidence
    return distance, next(iter(objections), "")


def use_of(one: Candidate, task: Task) -> Use:
    said = {name: filling.text for name, filling in one.fit.fillings.items() if filling.text}
    return Use(one.entry.flow_id, one.entry.name, one.entry.version_id, task.text, one.fit.arguments, said)


def _leaves_its_vocabulary(one: Candidate) -> bool:
    """Whether it has a new value for a slot whose taught values repeat, as kinds do and names do not."""
    slots = compiled(one.entry).slots
    return any(
        len(slots[name].taught) < len(slots[name].samples) for name, each in one.fit.fillings.items() if each.novel
    )


def _disputed(one: Candidate, task: Task) -> str:
    """A parameter of free text for which the tagger would take other words than the pattern does."""
    fillings = one.fit.fillings
    if len(one.entry.patterns) < MANY_WORDINGS or not any(each.novel for each in fillings.values()):
        return ""
    if len(task.words) > MAX_WORDS or not meaning.model():
        return ""
    names = list(dict.fromkeys(one.pattern.template.names))
    tagged = tagger_for(one.entry).tag(task, meaning.in_context(task.text), names) or {}
    return next((name for name in tagged if fillings[name].novel and tagged[name].value != fillings[name].value), "")


def _size(one: Candidate) -> int:
    return len(one.pattern.template.fixed)
