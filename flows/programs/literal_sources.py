"""Tie each literal to where it came from: the words of the task, or the clock."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from agent.date_layouts import START
from agent.values import Json
from flows.programs.conversions import NUMBERS, PARTS, TEXTS, VALUE, Conversion, conversions_to
from flows.programs.dates.instants import from_now, walls_at
from flows.programs.dates.places import Place
from flows.programs.dates.stamps import Tied, leading_stamps, tie_stamp
from flows.programs.pieces import leading_pieces
from flows.programs.slots import Slots, Source, slot_of
from flows.programs.syntax import expression

DATE_FIELDS = {"%Y": "year", "%m": "month", "%-m": "month", "%d": "day", "%-d": "day"}


@dataclass
class Ties(Slots):
    labels: dict[str, str] = field(default_factory=dict)  # placeholder → what a text that holds it calls it
    guesses: list[Tied] = field(default_factory=list)

    def own_words(self, values: Sequence[Json], place: Place, preferred: Sequence[Conversion] = ()) -> str | None:
        """Code for values that stand in the tasks as they are. These are tied first, so that none is derived."""
        stamps = leading_stamps([str(value) for value in values])
        if stamps and stamps[0].text == str(values[0]):
            is_field = {*DATE_FIELDS.values()} & {*place.name.split("_")} and self.tasks[0].read("date")
            is_day = isinstance(values[0], str) and any(each.day and each.unit == "day" for each in stamps[0].layouts)
            if (is_field or is_day) and (code := self._dated(values, place)):
                return code
        conversions = [each for each in [*preferred, *conversions_to(values[0])] if each.direct]
        plain = [each for each in conversions if each.code in (VALUE, f"str({VALUE})") or each.kind in ("text", "list")]
        sources = self.own(values, plain, place.name)
        # Of "10" and "10 percent" either may be this value, so the slot that could stand in both places is taken.
        sources = [each for each in sources if len(each[1].spans[0]) == max(len(slot.spans[0]) for _, slot in sources)]
        return self.code(self._one_of(values, sources), place.name) if sources else None

    def tie(self, values: Sequence[Json], place: Place, preferred: Sequence[Conversion] = ()) -> str | None:
        """Code that gives each example its value. Nothing if there is none, or if the value is a constant."""
        if len(set(map(repr, values))) == 1:
            return self._dated(values, place) or self._part_of_a_value(values)
        if scaled := self.own(values, [each for each in NUMBERS if each.direct], place.name):
            return self.code(self._one_of(values, scaled), place.name)
        if all(isinstance(value, str) for value in values):
            return self._text(values, place) or self._whole(values, [*preferred, *TEXTS])
        return (
            self._whole(values, conversions_to(values[0])) or self._with_default(values) or self._dated(values, place)
        )

    def _part_of_a_value(self, values: Sequence[Json]) -> str | None:
        """Two people may share a surname, and two titles may start with the word that is always their label."""
        if not (sources := self.known(values, PARTS)) or self.says(values[0]):
            return None
        code = self.pick(repr(values), [self.code(sources[0]), ""])
        self.guesses.append(Tied(list(values), code, guessed=True))
        return code or None

    def _dated(self, values: Sequence[Json], place: Place) -> str | None:
        if all(isinstance(value, str) for value in values):
            return self._text(values, place)
        if not all(type(value) in (int, float) and value > 0 and value % 1 == 0 for value in values):
            return None
        code = self._text([str(int(value)) for value in values], place, words=False)
        match code and expression(code):
            case ast.Call(func=ast.Attribute(value=day, attr="strftime"), args=[ast.Constant(value=str(pattern))]):
                if pattern in DATE_FIELDS:
                    return ast.unparse(ast.Attribute(day, DATE_FIELDS[pattern]))
            case ast.Call(func=ast.Name(id="str"), args=[number]):
                return ast.unparse(number)
        return code and f"int({code})"

    def _whole(self, values: Sequence[Json], conversions: Sequence[Conversion]) -> str | None:
        known, new = self.known(values, conversions), self.new(values, conversions)
        sources = [each for each in [*new, *known] if each[0].direct] or [*known, *new]
        return self.code(self._one_of(values, sources)) if sources else None

    def _one_of(self, values: Sequence[Json], sources: list[Source]) -> Source:
        """Of the conversions of the same words the likeliest counts. Other words are another reading."""
        first: dict[object, Source] = {}
        for conversion, slot in sources:
            starts = tuple(spans[0][0] if spans else None for spans in slot.spans)
            first.setdefault((starts, slot.twin), (conversion, slot))
        return self.pick(repr(values), list(first.values()))

    def _with_default(self, values: Sequence[Json]) -> str | None:
        """A number that some tasks leave unsaid, as in "top account"."""
        if conversions_to(values[0]) is not NUMBERS:
            return None
        for conversion in (each for each in NUMBERS if each.code == VALUE):
            sources = [words.sources(conversion, value) for words, value in zip(self.tasks, values, strict=True)]
            implied = {value for value, found in zip(values, sources, strict=True) if not found}
            if len(implied) == 1 and self.has_room(slot := slot_of(conversion.kind, sources, values, *implied)):
                return self.placeholder(slot)
        return None

    def _text(self, values: Sequence[str], place: Place, words: bool = True) -> str | None:
        """Read texts as fixed parts around values, such as "Update on <name>" or "<date> <time>:00"."""
        parts = self._parts(values, place, words, instants=True)
        if len(parts) == 1 and isinstance(parts[0], ast.FormattedValue):
            return ast.unparse(parts[0].value)
        return ast.unparse(ast.JoinedStr(parts)) if parts else None

    def _parts(self, values: Sequence[str], place: Place, words: bool, instants: bool) -> list[ast.expr]:
        """Empty unless the texts can be read so, and hold a value."""
        known, guessed, parts = len(self.slots), len(self.guesses), list[ast.expr]()
        rests, before = list(values), ""
        while any(rests):
            last = before[-1:]
            starts_word = not (last.isalnum() and last.isdigit() == rests[0][:1].isdigit())
            tied = self._value_at_start(rests, before, place, words, instants) if starts_word else None
            if tied is None and all(rest[:1] == rests[0][:1] for rest in rests):
                tied = Tied([rests[0][0]] * len(rests))
            if tied is None or not all(tied.pieces):
                del self.slots[known:], self.guesses[guessed:]
                return []
            if tied.code:
                parts.append(ast.FormattedValue(expression(tied.code), -1, None))
            elif parts and isinstance(parts[-1], ast.Constant):
                parts[-1] = ast.Constant(f"{parts[-1].value!s}{tied.pieces[0]}")
            else:
                parts.append(ast.Constant(tied.pieces[0]))
            rests = [rest[len(piece) :] for rest, piece in zip(rests, tied.pieces, strict=True)]
            before = (before + tied.pieces[0])[-80:]
        return parts if any(isinstance(part, ast.FormattedValue) for part in parts) else []

    def _value_at_start(self, rests: list[str], before: str, place: Place, words: bool, instants: bool) -> Tied | None:
        """Empty pieces mean that the texts cannot be read: a date that varies is never tied by halves."""
        stamps = leading_stamps(rests) if START.match(before[-2:] + rests[0][:12], len(before[-2:])) else []
        if stamps and instants and (tied := self._instant(rests, place.after(before))):
            return tied
        length = len(stamps[0].text) if stamps else 0
        is_dated = any(stamp.is_near(each.today) for stamp, each in zip(stamps, self.tasks, strict=False))
        is_day = any(layout.day and layout.unit == "day" for stamp in stamps for layout in stamp.layouts)
        if words and (tied := self._words(rests, before, place, length + is_day if is_dated or is_day else 0)):
            return tied
        if stamps and stamps[0].layouts[0].pattern != "%s" and (tied := tie_stamp(rests, place.after(before), self)):
            self.guesses += [tied] * tied.guessed
            return tied
        if is_dated and len({stamp.text for stamp in stamps}) > 1:
            return (words and self._words(rests, before, place, length)) or Tied([""] * len(rests))
        return None

    def _words(self, rests: list[str], before: str, place: Place, shortest: int) -> Tied | None:
        for pieces in leading_pieces(rests, before[-1:], self) if len(set(rests)) > 1 else ():
            if len(set(pieces)) > 1 and len(pieces[0]) >= shortest and (code := self._whole(pieces, TEXTS)):
                for name in re.findall(r"_slot_\d+_", code):
                    self.labels.setdefault(name, place.after(before).name if before else "")
                return Tied(pieces, code)
        return None

    def _instant(self, rests: list[str], place: Place) -> Tied | None:
        if not (readings := walls_at(rests, self.tasks)):
            return None
        walls = self.pick(("zone", *rests), readings if self.tasks[0].moment.time_zone != "UTC" else readings[:1])
        code = from_now(walls, self)
        if not code:
            parts = self._parts([wall.time for wall in walls], place, words=True, instants=False)
            if parts and walls[0].code == VALUE:
                return None  # nothing has to be worked out, so it reads as any other text
            code = " + ".join(
                ast.unparse(part.value if isinstance(part, ast.FormattedValue) else part) for part in parts
            )
        pieces = [wall.piece for wall in walls]
        if not code:
            return Tied(pieces if len(set(pieces)) == 1 else [""] * len(rests))
        return Tied(pieces, walls[0].code.replace(VALUE, code))
