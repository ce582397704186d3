"""`time_zone()` for code in the sandbox, which has no zone's rules and asks the host for an offset."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

DEFINITION = """
def time_zone(name, when=None):
    when = when or _dt.datetime.now().astimezone()
    return _dt.timezone(_dt.timedelta(seconds=_utc_offset(name, when.isoformat())))
"""


def utc_offset(zone: str, when: str) -> int:
    """In seconds. A time without an offset is read on that zone's own clocks."""
    try:
        rules, moment = ZoneInfo(zone), datetime.fromisoformat(when)
        local = moment.astimezone(rules) if moment.tzinfo else moment.replace(tzinfo=rules)
    except (KeyError, OSError, OverflowError, TypeError, ValueError):
        raise ValueError("time_zone() takes an IANA name such as 'Europe/Paris', and a date or datetime") from None
    return round((local.replace(tzinfo=UTC) - local.astimezone(UTC)).total_seconds())
