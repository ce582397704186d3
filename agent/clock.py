from dataclasses import dataclass, replace
from datetime import date, datetime
from zoneinfo import ZoneInfo


@dataclass(frozen=True)
class Moment:
    """All that code can observe besides its tools. With the same replies, the same moment gives the same run."""

    instant: datetime
    time_zone: str
    seed: int

    @property
    def local(self) -> datetime:
        return self.instant.astimezone(ZoneInfo(self.time_zone))

    @property
    def today(self) -> date:
        return self.local.date()

    def on(self, day: date) -> "Moment":
        """The same time of day on another day."""
        return replace(self, instant=datetime.combine(day, self.local.timetz()))
