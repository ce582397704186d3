"""Epoch seconds and timestamps with an offset, as the time on the wall that they were worked out from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from agent.date_layouts import EPOCH, NEAR_DAYS, instant_of
from flows.programs.conversions import DATES, NUMBERS, VALUE, Words
from flows.programs.slots import Slots

TIMESTAMP = re.compile(r"(\d{4}-\d\d-\d\d([T ])\d\d:\d\d(:\d\d)?)(\.\d+)?(Z|[+-]\d\d:\d\d)?")
PARSED = f"{DATES}.datetime.fromisoformat({VALUE})"
EDGES_OF_A_DAY = ("00:00", "23:59")


@dataclass(frozen=True)
class Wall:
    piece: str  # of the literal
    time: str  # as 2026-06-10T09:00:00
    code: str  # turns such a time back into the piece
    in_utc: bool = False


def walls_at(rests: Sequence[str], tasks: Sequence[Words]) -> list[list[Wall]]:
    """For each way to read the instants with which the texts start, each example's time on the wall."""
    own = [{wall.code: wall for wall in _walls(rest, words)} for rest, words in zip(rests, tasks, strict=True)]
    rows = [[each[code] for each in own] for code in own[0] if all(code in each for each in own)]
    return [row for row in rows if all(map(_is_explained, row, tasks))] or rows[:1]


def from_now(walls: Sequence[Wall], slots: Slots) -> str | None:
    """Code for times that are now, or as far from now as the tasks say."""
    minutes = [_minutes_from_now(wall, words) for wall, words in zip(walls, slots.tasks, strict=True)]
    if any(map(_is_said, walls, slots.tasks)) or len({count < 0 for count in minutes}) > 1:
        return None
    lengths = [abs(count) for count in minutes]
    if not all(
        count in (0, *(value for _, value in words.read("duration")))
        for count, words in zip(lengths, slots.tasks, strict=True)
    ):
        return None
    length = str(lengths[0])
    if len(set(lengths)) > 1:
        if not (sources := slots.known(lengths, NUMBERS) or slots.new(lengths, NUMBERS[:1])):
            return None
        length = slots.code(sources[0])
    now = f"{DATES}.datetime.now({DATES}.timezone.utc)"  # local times do not add up across a clock change
    moved = f"({now} {'-' if minutes[0] < 0 else '+'} {DATES}.timedelta(minutes={length}))" if any(lengths) else now
    seconds = {wall.time[16:] for wall in walls}
    pattern = f"%Y-%m-%d{walls[0].time[10]}%H:%M{seconds.pop() if seconds <= {'', ':00'} else ':%S'}"
    return f"{moved}{'.astimezone()' * (not walls[0].in_utc)}.strftime({pattern!r})"


def _walls(text: str, words: Words) -> list[Wall]:
    zone = ZoneInfo(words.moment.time_zone)
    if epoch := EPOCH.match(text):
        instant, piece = instant_of(epoch[0]), epoch[0][:10]
        if abs((instant.date() - words.today).days) > NEAR_DAYS and not words.read("date"):
            return []
        local = Wall(piece, f"{instant.astimezone(zone):%FT%T}", f"str(int({PARSED}.timestamp()))")
        in_utc = f"str(int({PARSED}.replace(tzinfo={DATES}.timezone.utc).timestamp()))"
        return [local, Wall(piece, f"{instant:%FT%T}", in_utc, in_utc=True)]
    if not (found := TIMESTAMP.match(text)):
        return []
    try:
        instant = datetime.fromisoformat(found[0])
        local_time = instant.astimezone(zone)
    except (ValueError, OverflowError):
        return []
    if not found[5]:
        return [Wall(found[1], found[1], VALUE)]
    as_written, layout = (
        Wall(found[1], found[1], VALUE, not instant.utcoffset()),
        f"%Y-%m-%d{found[2]}%H:%M{':%S' * bool(found[3])}",
    )
    if not instant.utcoffset():
        in_utc = f"{PARSED}.astimezone({DATES}.timezone.utc).strftime({layout!r})"
        return [as_written, Wall(found[1], local_time.strftime(layout), in_utc)]
    if instant.utcoffset() != local_time.utcoffset():
        return [as_written]
    # The offset is the user's own, which changes with the seasons.
    code = f"{PARSED}.astimezone().strftime({layout + (found[4] or '') + '%:z'!r})"
    return [Wall(found[0], found[1], code)]


def _minutes_from_now(wall: Wall, words: Words) -> int:
    time = datetime.fromisoformat(wall.time).replace(second=0, tzinfo=UTC if wall.in_utc else words.moment.local.tzinfo)
    now = words.moment.instant.astimezone(UTC).replace(second=0, microsecond=0)
    return (time.astimezone(UTC) - now) // timedelta(minutes=1)


def _is_said(wall: Wall, words: Words) -> bool:
    return wall.time[11:16] in (*EDGES_OF_A_DAY, *(value for _, value in words.read("time")))


def _is_explained(wall: Wall, words: Words) -> bool:
    lengths = (0, *(value for _, value in words.read("duration")))
    return _is_said(wall, words) or abs(_minutes_from_now(wall, words)) in lengths
