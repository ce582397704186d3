"""When a schedule is due."""

from datetime import UTC, datetime
from functools import lru_cache
from itertools import islice
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from agent.errors import Refused
from agent.values import preview

FORM = "Give minute, hour, day of the month, month and day of the week, as in 30 8 * * 1-5."


def next_times(cron: str, time_zone: str, after: datetime, count: int = 1) -> list[datetime]:
    """What runs every hour goes by elapsed time. All else goes by the wall clock, once for each time that it names."""
    if len(fields := cron.split()) != 5:
        raise Refused(f"The schedule {preview(cron, 80)} does not have five fields. {FORM}")
    if fields[1] not in ("*", "*/1"):  # a star would make cronsim go by elapsed time
        fields[:2] = fields[0].replace("*", "0-59"), fields[1].replace("*", "0-23")
    try:
        times = (time.astimezone(UTC) for time in CronSim(" ".join(fields), after.astimezone(ZoneInfo(time_zone))))
        # In the hour that the clock repeats, cronsim starts with a time of its first pass.
        found = list(islice((time for time in times if time > after), count))
    except (CronSimError, ValueError) as error:
        raise Refused(f"The schedule {preview(cron, 80)} cannot be read ({error}). {FORM}") from None
    if not found:
        raise Refused(f"The schedule {preview(cron, 80)} names no day that ever comes.")
    return found


@lru_cache(1024)
def in_words(cron: str) -> str:
    return CronSim(cron, datetime.now(UTC)).explain()
